package auth

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

const (
	// keysFreshFor is how long a withdrawn key can go on working, and keysUsableFor
	// how long it can while its issuer is down.
	keysFreshFor, keysUsableFor = 5 * time.Minute, time.Hour
	// Callers can cause fetchBurst fetches at once, and then one each fetchEvery.
	fetchBurst, fetchEvery = 3, 10 * time.Second
	fetchTimeout           = 5 * time.Second
	largestDocument        = 1 << 20
)

// keySet holds one issuer's keys. The library's own asks the issuer for every token
// that it cannot verify, keeps withdrawn keys until then, and hides an outage.
type keySet struct {
	issuer   config.Issuer
	log      *slog.Logger
	now      func() time.Time
	allowed  *rate.Limiter
	fetching safe.Flight[*fetched]
	last     atomic.Pointer[fetched]
}

// fetched is the last good answer of an issuer.
type fetched struct {
	keys []jose.JSONWebKey
	at   time.Time
	// failing says that a later fetch has failed.
	failing bool
}

func newKeySet(issuer config.Issuer, log *slog.Logger) *keySet {
	s := &keySet{issuer: issuer, log: log, now: time.Now, allowed: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	s.last.Store(&fetched{})
	return s
}

// signerOf returns the issuer's key that made a signature. It fails with a
// fault.Unavailable if only the issuer could tell, and does not.
func (s *keySet) signerOf(ctx context.Context, signed *jose.JSONWebSignature) (crypto.PublicKey, error) {
	last := s.last.Load()
	key, named := last.find(signed)
	switch age := s.now().Sub(last.at); {
	case key == nil && !named, age > keysUsableFor, age > keysFreshFor && !last.failing:
		var err error
		if last, err = s.fetching.Do(ctx, "", s.refresh); err != nil {
			return nil, fault.Wrap(fault.Unavailable, err)
		}
		key, named = last.find(signed)
	case age > keysFreshFor:
		// Nobody waits for an issuer that is known to be down. It logs its own failure.
		safe.Go(func() { _, _ = s.fetching.Do(ctx, "", s.refresh) })
	}
	switch {
	case s.now().Sub(last.at) > keysUsableFor, key == nil && !named && last.failing:
		return nil, fault.New(fault.Unavailable, "the token cannot be checked until its issuer, %s, gives its keys; the service's log says why", s.issuer.Issuer)
	case key == nil:
		return nil, errors.New("its signature is not by a key of its issuer")
	}
	return key, nil
}

// find returns the key that made a signature, if any did, and whether a key has the
// id that the signature names.
func (f *fetched) find(signed *jose.JSONWebSignature) (_ crypto.PublicKey, named bool) {
	header := signed.Signatures[0].Header
	for _, key := range f.keys {
		if header.KeyID != "" && header.KeyID != key.KeyID {
			continue
		}
		named = header.KeyID != ""
		if key.Algorithm != "" && key.Algorithm != header.Algorithm {
			continue
		}
		if _, err := signed.Verify(key.Key); err == nil {
			return key.Key, named
		}
	}
	return nil, named
}

// refresh fetches the keys, unless that has been done too often, and returns what is then known.
func (s *keySet) refresh(ctx context.Context) (*fetched, error) {
	last := s.last.Load()
	if !s.allowed.AllowN(s.now(), 1) {
		return last, nil
	}
	next := &fetched{at: s.now()}
	var err error
	if next.keys, err = fetchKeys(ctx, s.issuer); err != nil {
		s.log.Warn("cannot fetch an issuer's keys", "issuer", s.issuer.Issuer, "error", fmt.Sprintf("%.500s", err))
		next = &fetched{keys: last.keys, at: last.at, failing: true}
	}
	s.last.Store(next)
	return next, nil
}

func fetchKeys(ctx context.Context, issuer config.Issuer) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	client, err := issuerClient(issuer)
	if err != nil {
		return nil, err
	}
	discovered := struct {
		KeysURL string `json:"jwks_uri"`
	}{issuer.KeysURL}
	if issuer.KeysURL == "" {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), issuer.Issuer)
		if err == nil {
			err = provider.Claims(&discovered)
		}
		if err != nil {
			return nil, fmt.Errorf("discovery: %w", err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.KeysURL, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", req.URL.Redacted(), resp.Status)
	}
	var document struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(resp.Body).Decode(&document); err != nil {
		return nil, fmt.Errorf("read %s: %w", req.URL.Redacted(), err)
	}
	if document.Keys == nil {
		return nil, fmt.Errorf("%s is not a set of keys", req.URL.Redacted())
	}
	var keys []jose.JSONWebKey
	for _, raw := range document.Keys {
		// One key of an unknown kind must not spoil the rest.
		var key jose.JSONWebKey
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// issuerClient reads the files afresh, since a kubelet renews both. It follows no
// redirect. Its errors start with the setting that they are about.
func issuerClient(issuer config.Issuer) (*http.Client, error) {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.DisableKeepAlives = true
	isPlain := func(address string) bool { return strings.HasPrefix(strings.ToLower(address), "http:") }
	transport := &issuerTransport{base: base, allowPlain: slices.ContainsFunc([]string{issuer.Issuer, issuer.KeysURL}, isPlain)}
	if issuer.CAFile != "" {
		authorities, err := textfile.ReadFile(issuer.CAFile)
		if err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		base.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !base.TLSClientConfig.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("caFile: %s holds no PEM certificate", issuer.CAFile)
		}
	}
	if issuer.TokenFile != "" {
		token, err := textfile.ReadFile(issuer.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("tokenFile: %w", err)
		}
		transport.token = strings.TrimSpace(string(token))
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}, nil
}

// issuerTransport also guards the address that a discovery document names.
type issuerTransport struct {
	base       http.RoundTripper
	token      string
	allowPlain bool
}

func (t *issuerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && !(t.allowPlain && config.IsLoopback(req.URL.Hostname())) {
		return nil, errors.New("keys must come over https, unless their issuer is plain HTTP on loopback")
	}
	if t.token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.base.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, largestDocument)
	}
	return resp, err
}
