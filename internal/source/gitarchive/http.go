package gitarchive

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
)

// go-git hides multi_ack_detailed, without which Azure DevOps serves no client. It has
// no other switch for that. Nothing else is affected, since download picks its own options.
func init() { transport.UnsupportedCapabilities = nil }

// OverHTTP speaks git's smart HTTP protocol. Only the repository's own origin sees the secret headers.
func OverHTTP(client *outbound.Client, repository *url.URL, secret http.Header) Remote {
	return func(context.Context) (session, error) {
		// go-git wants the path escaped, and would send any credentials in the URL by itself.
		endpoint, err := transport.NewEndpoint(strings.TrimRight(outbound.Display(repository), "/"))
		if err != nil {
			return nil, err
		}
		endpoint.Path = strings.TrimRight(repository.EscapedPath(), "/")
		s := &httpSession{client: client, secret: secret, endpoint: endpoint}
		s.git, err = githttp.NewClient(&http.Client{Transport: s}).NewUploadPackSession(endpoint, nil)
		return s, err
	}
}

// httpSession is go-git's session, and the transport beneath it. That hands each request to the
// outbound client, whose rules for redirects are stricter and whose errors quote no reply.
type httpSession struct {
	git      transport.UploadPackSession
	endpoint *transport.Endpoint
	client   *outbound.Client
	secret   http.Header
	// path is the repository's, with its escapes, once any redirects have ended.
	path string

	// reply and failure are the last request's. go-git's errors would lose the failure's code.
	reply   io.Closer
	failure error
}

func (s *httpSession) listRefs(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := s.git.AdvertisedReferencesContext(ctx)
	// go-git has dropped the escapes, and %2F cannot be told from a slash afterwards.
	s.endpoint.Path = s.path
	return refs, cmp.Or(s.failure, err)
}

func (s *httpSession) uploadPack(ctx context.Context, request *packp.UploadPackRequest) (io.Reader, error) {
	reply, err := s.git.UploadPack(ctx, request)
	return reply, cmp.Or(s.failure, err)
}

func (s *httpSession) Close() error {
	if s.reply == nil {
		return nil
	}
	return s.reply.Close()
}

func (s *httpSession) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.send(req)
	s.failure = err
	return resp, err
}

func (s *httpSession) send(req *http.Request) (*http.Response, error) {
	r := outbound.Request{Method: req.Method, URL: req.URL, Header: req.Header.Clone(), Secret: s.secret}
	// Some hosts serve the protocol only to an agent that calls itself git.
	r.Header.Set("User-Agent", "git/2.0 ("+outbound.UserAgent+")")
	if req.Body != nil {
		var err error
		if r.Body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	resp, err := s.client.Do(req.Context(), r)
	if err != nil {
		return nil, err
	}
	s.reply = resp.Body
	if req.Method != http.MethodGet {
		return resp, nil
	}

	// The request for the pack goes where this one ended, with credentials only if this still had them.
	s.path = strings.TrimSuffix(resp.Request.URL.EscapedPath(), "/info/refs")
	if resp.Request.Header.Get("Authorization") == "" {
		s.secret = nil
	}
	isRefs := strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-"+service+"-advertisement")
	if !isRefs {
		return nil, fault.New(fault.Invalid, "it does not answer as a git repository; it may be asking for a login")
	}
	resp.Body = limitRefs(resp.Body)
	return resp, nil
}
