package testbed

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

// Forwarder passes calls on to the API server of config, with the token that they came with.
//
// An API server ends an HTTP/2 connection on which it has rejected a login. So each forwarder
// has connections of its own, where client-go would share them, and can send a body again.
func Forwarder(config *rest.Config) (*httputil.ReverseProxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: resending{&http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, IdleConnTimeout: patience}},
		ErrorLog:  log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "the test's proxy: "+err.Error(), http.StatusBadGateway)
		},
	}, nil
}

// resending keeps a request's body, so that a call which the server did not take goes out on the next connection.
type resending struct{ next http.RoundTripper }

func (r resending) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return r.next.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return r.next.RoundTrip(req)
}
