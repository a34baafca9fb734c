package outbound

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

const dialTimeout = 15 * time.Second

// Dial connects to a host and port. The address is judged after the socket is
// made and before it connects, so a name that changes its answer between two
// look-ups gains nothing.
func (r *Rules) Dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	if err := r.CheckHost(host); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return r.checkResolved(host, dialled.Addr())
	}}
	return dialer.DialContext(ctx, network, hostPort)
}

func (r *Rules) checkResolved(host string, addresses ...netip.Addr) error {
	own, err := ownAddresses()
	if err != nil && r.rejectLocalhost {
		return fmt.Errorf("list this machine's addresses: %w", err)
	}
	for _, addr := range addresses {
		if err := r.checkAddress(host, addr, own); err != nil {
			return err
		}
	}
	return nil
}

// NewTransport returns a transport with the timeouts that suit a source of
// files. It honours the proxy variables and applies no rules.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		ForceAttemptHTTP2:     true,
		TLSHandshakeTimeout:   dialTimeout,
		ResponseHeaderTimeout: 2 * time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConns:          16,
		MaxIdleConnsPerHost:   8,
	}
}

// guard applies the rules to every request, and so to every hop of a redirect.
// Each account has its own, so that none inherits another's connection.
type guard struct {
	rules           *Rules
	direct, proxied *http.Transport
}

func newGuard(rules *Rules) *guard {
	g := &guard{rules: rules, direct: NewTransport(), proxied: NewTransport()}
	g.direct.Proxy = nil
	g.direct.DialContext = rules.Dial
	return g
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := g.rules.CheckURL(req.URL); err != nil {
		return nil, err
	}
	proxy, err := g.proxied.Proxy(req)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return g.direct.RoundTrip(req)
	}
	if err := g.checkForProxy(req.Context(), req.URL); err != nil {
		return nil, err
	}
	return g.proxied.RoundTrip(req)
}

// checkForProxy does what it can when a proxy makes the connection: it judges
// our own look-up. Networks behind a proxy often resolve no outside name, and
// then only the name can be judged.
func (g *guard) checkForProxy(ctx context.Context, u *url.URL) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	if err != nil {
		return g.rules.checkName(canonical(u.Hostname()))
	}
	return g.rules.checkResolved(u.Hostname(), addresses...)
}
