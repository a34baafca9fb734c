package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// TokenSource gives bearer tokens.
type TokenSource interface {
	// Token returns the token for one request, or "" to send none.
	Token(context.Context) (string, error)
}

// TokenFile is a path that is read for each request, so a token that is renewed
// there outlasts a long wait. An empty file is an error.
type TokenFile string

// Token reads the file.
func (path TokenFile) Token(context.Context) (string, error) {
	data, err := os.ReadFile(string(path))
	if err != nil {
		// The path is left out because it may be a token that was given in its place.
		return "", fmt.Errorf("read the token's file: %w", errors.Unwrap(err))
	}
	return oneToken(data, string(path))
}

type fixedToken string

func (t fixedToken) Token(context.Context) (string, error) { return string(t), nil }

// TokenFromEnvironment returns the token in CLOUDDRIVER_TOKEN, or the one in the file
// that CLOUDDRIVER_TOKEN_FILE names, or nil if neither is set. One that is set and
// empty is an error, so that a login which failed does not go on as nobody.
func TokenFromEnvironment() (TokenSource, error) {
	text, hasText := os.LookupEnv("CLOUDDRIVER_TOKEN")
	path, hasPath := os.LookupEnv("CLOUDDRIVER_TOKEN_FILE")
	switch {
	case hasText && hasPath:
		return nil, errors.New("both CLOUDDRIVER_TOKEN and CLOUDDRIVER_TOKEN_FILE are set")
	case hasPath && path == "":
		return nil, errors.New("CLOUDDRIVER_TOKEN_FILE is empty")
	case hasPath:
		return TokenFile(path), nil
	case !hasText:
		return nil, nil
	}
	token, err := oneToken([]byte(text), "CLOUDDRIVER_TOKEN")
	if err != nil {
		return nil, err
	}
	return fixedToken(token), nil
}

func oneToken(data []byte, where string) (string, error) {
	text, err := textfile.Decode(where, data)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(text))
	if token == "" {
		return "", fmt.Errorf("%s is empty, and should hold a token", where)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		return "", fmt.Errorf("%s should hold one token and nothing else", where)
	}
	return token, nil
}

// tokenError is a failure to get a token, so nothing was sent.
type tokenError struct{ error }

func (e tokenError) Unwrap() error { return e.error }

// identify says in a request who sends it, and returns the client to send it with.
func (c *Client) identify(req *http.Request) (*http.Client, error) {
	if c.user != "" {
		req.Header.Set("X-SPINNAKER-USER", c.user)
	}
	if c.token == nil {
		return c.http, nil
	}
	token, err := c.token.Token(req.Context())
	switch {
	case err != nil:
		return nil, tokenError{err}
	case token == "":
		return c.http, nil
	case c.user != "":
		return nil, tokenError{fmt.Errorf("a token names its own user, so it cannot be sent as user %s", c.user)}
	}
	req.Header.Set("Authorization", "Bearer "+token)
	// Go would pass the token on to a subdomain, another port, or plain HTTP.
	staying := *c.http
	staying.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &staying, nil
}

// WhoAmI returns who the service takes the caller for, and what they may do.
func (c *Client) WhoAmI(ctx context.Context) (apiv1.WhoAmI, error) {
	return get[apiv1.WhoAmI](ctx, c, "/v1/whoami", nil)
}
