package account

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/client-go/rest"
)

// withPlugin readies a config that has an exec plugin for use in a server.
func withPlugin(config *rest.Config) (*rest.Config, error) {
	config.ExecProvider = config.ExecProvider.DeepCopy()
	config.ExecProvider.StdinUnavailable, config.ExecProvider.StdinUnavailableMessage = true, "a server has nobody to ask"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	return &rest.Config{Host: server.String(), Transport: impatient{transport}}, err
}

// impatient ends a call when its context ends. By itself, client-go waits for a
// plugin for ever, so one that hangs would hold its tasks past every timeout.
type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(req *http.Request) (*http.Response, error) {
	type answer struct {
		resp *http.Response
		err  error
	}
	ctx, answered := req.Context(), make(chan answer)
	// client-go adds its header in place, which must not happen to a request that
	// has been handed back.
	own := req.Clone(ctx)
	go func() {
		resp, err := t.next.RoundTrip(own)
		select {
		case answered <- answer{resp, err}:
		case <-ctx.Done():
			if err == nil {
				_ = resp.Body.Close()
			}
		}
	}()
	select {
	case a := <-answered:
		return a.resp, a.err
	case <-ctx.Done():
		return nil, fmt.Errorf("no answer from the API server or the exec plugin: %w", context.Cause(ctx))
	}
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (t impatient) WrappedRoundTripper() http.RoundTripper { return t.next }
