package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/oauth2"

	"github.com/clouddriver/clouddriver/internal/poll"
)

const (
	longestAnswer = 1 << 20
	secondTry     = 250 * time.Millisecond
	// unstatedLife is for a credential that does not say when it ends.
	unstatedLife = 15 * time.Minute
)

// exchange is the transport of one try at a token. It follows no redirect, which would
// take a secret along, and words each failure itself, since libraries quote the answer.
type exchange struct {
	// ctx is added to each request, since some libraries leave it out.
	ctx       context.Context
	next      http.RoundTripper
	failure   error
	temporary bool
}

func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := x.next.RoundTrip(req.WithContext(x.ctx))
	if err != nil {
		x.failure = fmt.Errorf("%s did not answer: %w", req.URL.Host, err)
		x.temporary = true
		return nil, x.failure
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, longestAnswer))
	x.failure = fmt.Errorf("%s answered %d%s", req.URL.Host, resp.StatusCode, errorCodes(body))
	x.temporary = resp.StatusCode/100 == 5 || resp.StatusCode == http.StatusTooManyRequests
	return nil, x.failure
}

var codePattern = regexp.MustCompile(`^[A-Za-z_.]{1,48}$`)

// errorCodes returns those of an OAuth 2.0, Entra or Google API error, each after a space.
func errorCodes(body []byte) (text string) {
	var oauth struct {
		Error string
		Entra []int `json:"error_codes"`
	}
	var google struct{ Error struct{ Status string } }
	// It has one of these forms at most.
	_ = json.Unmarshal(body, &oauth)
	_ = json.Unmarshal(body, &google)
	if code := cmp.Or(oauth.Error, google.Error.Status); codePattern.MatchString(code) {
		text = " " + code
	}
	if len(oauth.Entra) > 0 {
		text += fmt.Sprint(" AADSTS", oauth.Entra[0])
	}
	return text
}

// tokenRequest must use the client, which its context holds too, for the oauth2 package.
type tokenRequest func(context.Context, *http.Client) (*oauth2.Token, error)

// requestToken tries a second time after an outage.
func requestToken(ctx context.Context, through http.RoundTripper, request tokenRequest) (expiring[string], error) {
	var none expiring[string]
	for first := true; ; first = false {
		x := &exchange{ctx: ctx, next: through}
		client := &http.Client{Transport: x}
		token, err := request(context.WithValue(ctx, oauth2.HTTPClient, client), client)
		if err == nil && token.AccessToken != "" {
			return expiring[string]{token.AccessToken, cmp.Or(token.Expiry, time.Now().Add(unstatedLife))}, nil
		}
		if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
			return none, unreadable
		}
		if x.failure == nil {
			return none, errors.New("its credentials are malformed, or the answer holds no token")
		}
		if !first || !x.temporary || poll.Sleep(ctx, secondTry) != nil {
			return none, x.failure
		}
	}
}

func decodeAnswer(client *http.Client, req *http.Request, answer any) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	return json.NewDecoder(io.LimitReader(resp.Body, longestAnswer)).Decode(answer)
}
