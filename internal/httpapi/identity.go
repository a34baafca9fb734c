package httpapi

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// checkHost keeps out a web page that has pointed its own name at 127.0.0.1. To
// the browser its calls are then of one origin, and only their Host gives them away.
func (s *server) checkHost(c *call) error {
	if !s.OnLoopback || c.req.Host == "" {
		return nil
	}
	host := strings.TrimSuffix((&url.URL{Host: c.req.Host}).Hostname(), ".")
	listening, _, _ := net.SplitHostPort(s.Config.Service.Listen)
	matches := func(name string) bool { return name == "*" || strings.EqualFold(strings.TrimSuffix(name, "."), host) }
	if config.IsLoopback(host) || matches(listening) || slices.ContainsFunc(s.Config.Service.Auth.AllowedHosts, matches) {
		return nil
	}
	return fault.New(fault.Forbidden, "this service listens on loopback, and does not answer to the host %.255q; "+
		"call it as localhost, or add that name to clouddriver.auth.allowedHosts", host)
}

// authenticate runs for every route, so that a bad proof is never taken for none.
func (c *call) authenticate() (err error) {
	c.identity, err = c.server.Identities.Identify(c.req)
	return err
}

// user is empty if the caller was refused before it was known.
func (c *call) user() string { return c.identity.User }

// identify finds the caller's rights.
func (c *call) identify() (err error) {
	c.caller, err = c.server.Auth.Caller(c, c.identity)
	return err
}

// proofFields returns the keys and values that say in the log how the user was known.
func (c *call) proofFields() []any {
	logged := []any{"proof", c.identity.Proof.String(), "peer", c.req.RemoteAddr}
	if claimed := c.req.Header.Get(auth.UserHeader); claimed != "" && claimed != c.user() {
		logged = append(logged, "claimedUser", claimed)
	}
	return logged
}

// whoAmI also answers a caller who has no rights, since they most need to know why.
func (s *server) whoAmI(c *call) (any, error) {
	err := c.identify()
	if err != nil && !fault.Is(err, fault.Forbidden) && !fault.Is(err, fault.Unauthenticated) {
		return nil, err
	}
	answer := s.Auth.WhoAmI(c.identity, c.caller)
	if err != nil {
		answer.Denied = err.Error()
	}
	c.w.Header().Set("Cache-Control", "no-store")
	return answer, nil
}
