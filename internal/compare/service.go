package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
)

// maxAnswer bounds one reply, in bytes.
const maxAnswer = 64 << 20

// Service is a Clouddriver that is sent GETs, and nothing else.
type Service struct {
	url  *url.URL
	user string
	http *http.Client
	// giveUp is when retries end, counted from the first fault of any read.
	giveUp func() time.Time
}

// NewService returns a service that is called as user, which may be empty. It
// follows no redirect, which could carry that user or a certificate elsewhere.
func NewService(address, user string, transport http.RoundTripper, retryFor time.Duration) (*Service, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || strings.ContainsAny(address, "?#") {
		// The text is left out because it may hold a password.
		return nil, errors.New("it must be a URL such as http://spin-clouddriver:7002")
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Service{
		url: parsed, user: user, http: &http.Client{Transport: transport, CheckRedirect: stay, Timeout: 2 * time.Minute},
		giveUp: sync.OnceValue(func() time.Time { return time.Now().Add(retryFor) }),
	}, nil
}

// String returns the address without its password.
func (s *Service) String() string { return s.url.Redacted() }

// Is reports whether two addresses are spellings of one. It looks no name up.
func (s *Service) Is(other *Service) bool { return s.place() == other.place() }

func (s *Service) place() string {
	host := strings.TrimSuffix(strings.ToLower(s.url.Hostname()), ".")
	if host == "localhost" {
		host = "127.0.0.1"
	}
	usualPort := "80"
	if s.url.Scheme == "https" {
		usualPort = "443"
	}
	return net.JoinHostPort(host, cmp.Or(s.url.Port(), usualPort)) + s.url.Path
}

// get returns any answer, after waiting out those that say to try again.
func (s *Service) get(ctx context.Context, path string) (status int, body []byte, err error) {
	const pause = time.Second
	for {
		status, body, err = s.getOnce(ctx, path)
		busy := status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
		if !busy || time.Until(s.giveUp()) < pause {
			return status, body, err
		}
		if err := poll.Sleep(ctx, pause); err != nil {
			return 0, nil, err
		}
	}
}

func (s *Service) getOnce(ctx context.Context, path string) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url.String()+path, nil)
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Accept", "application/json")
	if s.user != "" {
		req.Header.Set("X-SPINNAKER-USER", s.user)
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	if len(body) > maxAnswer {
		return 0, nil, fmt.Errorf("the answer is larger than %d MiB", maxAnswer>>20)
	}
	return resp.StatusCode, body, err
}

// read is one question, and how to take its answer.
type read struct {
	name, path string
	facts      func(body []byte) (facts, error)
	// mayBeAbsent makes a 404 an answer. For a list it means that the route is missing.
	mayBeAbsent bool
	// secret keeps the text of a refusal out of the report.
	secret bool
}

func (s *Service) ask(ctx context.Context, r read) (facts, error) {
	status, body, err := s.get(ctx, r.path)
	switch {
	case err != nil:
		return nil, err
	case status == http.StatusOK:
		return r.facts(body)
	case status == http.StatusNotFound && r.mayBeAbsent:
		return facts{}, nil
	}
	refusal, _ := decode[struct{ Message string }](body)
	if r.secret || refusal.Message == "" {
		return nil, fmt.Errorf("%d %s", status, http.StatusText(status))
	}
	return nil, fmt.Errorf("%d %s: %.300s", status, http.StatusText(status), refusal.Message)
}
