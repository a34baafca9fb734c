package kube

import (
	"crypto/sha256"
	"fmt"
)

// Viewpoint returns a comparable value, equal for clients that are sure to be shown the same objects.
func (c *Client) Viewpoint() any { return c.viewpoint() }

func (c *Client) findViewpoint() any {
	cfg := c.config
	unknownLogin := cfg.WrapTransport != nil && c.opts.Login == "" || cfg.AuthProvider != nil
	if unknownLogin || cfg.Transport != nil || cfg.Dial != nil || cfg.Proxy != nil {
		return c
	}
	as := cfg.Impersonate
	parts := []any{
		c.opts.Login, cfg.Host, cfg.Username, cfg.Password, cfg.BearerToken, cfg.BearerTokenFile,
		as.UserName, as.UID, as.Groups, as.Extra,
		cfg.ServerName, fmt.Sprint(cfg.Insecure), cfg.CertFile, cfg.KeyFile, cfg.CAFile, cfg.CertData, cfg.KeyData, cfg.CAData,
	}
	if exec := cfg.ExecProvider; exec != nil {
		if exec.Config != nil {
			return c
		}
		parts = append(parts, exec.Command, exec.Args, exec.Env)
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", parts))
}
