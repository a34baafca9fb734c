// Package bucket downloads objects from S3 and Google Cloud Storage, for artifacts and for
// secrets in the settings. Making a client contacts nothing and reads no file. An error
// has a fault code, and holds no credential and none of a server's message.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

const (
	gcsScope     = "https://www.googleapis.com/auth/devstorage.read_only"
	tokenTimeout = 30 * time.Second
)

// GCS makes the one call of Cloud Storage's JSON API that a download needs,
// which spares the binary Google's SDK.
type GCS struct {
	keyFile string
	buckets *url.URL
	client  *outbound.Client

	mu sync.Mutex
	// tokens was built from key, and is replaced when the file changes.
	tokens oauth2.TokenSource
	key    string
}

// NewGCS fails if the endpoint is not a URL. An empty endpoint is Google's, and
// an empty keyFile means Google's default credentials.
func NewGCS(endpoint, keyFile string) (*GCS, error) {
	api, err := outbound.ParseServer(cmp.Or(endpoint, "https://storage.googleapis.com"))
	if err != nil {
		return nil, err
	}
	client := outbound.NewClient(outbound.Within())
	return &GCS{keyFile: keyFile, buckets: api.JoinPath("download/storage/v1/b"), client: client}, nil
}

// Open returns an object, and its size if the server gives one. An empty generation is the latest.
func (g *GCS) Open(ctx context.Context, bucket, object, generation string) (io.ReadCloser, int64, error) {
	target, err := outbound.JoinSegments(g.buckets, bucket, "o", object)
	if err != nil {
		return nil, 0, err
	}
	query := url.Values{"alt": {"media"}}
	if generation != "" {
		query.Set("generation", generation)
	}
	target.RawQuery = query.Encode()

	token, err := g.token()
	if err != nil {
		return nil, 0, err
	}
	resp, err := g.client.Do(ctx, outbound.Request{URL: target, Secret: outbound.Authorization("Bearer", token)})
	if err != nil {
		return nil, 0, err
	}
	return resp.Body, resp.ContentLength, nil
}

func (g *GCS) token() (string, error) {
	tokens, err := g.tokenSource()
	if err != nil {
		return "", err
	}
	token, err := tokens.Token()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := fault.Forbidden
		if outbound.CodeOf(refused.Response.StatusCode) == fault.Unavailable {
			code = fault.Unavailable
		}
		return "", fault.New(code, "Google answered %d to the credentials", refused.Response.StatusCode)
	}
	if err != nil {
		return "", outbound.Unreachable(err)
	}
	return token.AccessToken, nil
}

func (g *GCS) tokenSource() (oauth2.TokenSource, error) {
	var key []byte
	var err error
	if g.keyFile != "" {
		if key, err = textfile.ReadFile(g.keyFile); err != nil {
			return nil, fault.New(fault.Unavailable, "read the account's credentials: %w", err)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tokens != nil && g.key == string(key) {
		return g.tokens, nil
	}

	// The token source keeps this context for every renewal, so it cannot be that of a request.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})
	var tokens oauth2.TokenSource
	if g.keyFile == "" {
		if tokens, err = google.DefaultTokenSource(ctx, gcsScope); err != nil {
			return nil, fault.Wrap(fault.Unavailable, err)
		}
	} else if tokens, err = outbound.GoogleTokens(ctx, key, gcsScope); err != nil {
		return nil, fault.New(fault.Invalid, "jsonPath does not hold Google credentials: %w", err)
	}
	g.tokens = oauth2.ReuseTokenSource(nil, tokens)
	g.key = string(key)
	return g.tokens, nil
}
