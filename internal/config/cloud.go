package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// CloudLogin lets stored accounts log in to some clusters with the service's own cloud identity.
type CloudLogin struct {
	// Cloud is eks, gke or aks.
	Cloud string `json:"cloud"`
	// Hosts are as in Arcade.AllowedHosts.
	Hosts []string `json:"hosts"`
	// Roles are patterns of what the identity must be turned into. With none, it must be used as it is.
	Roles []string `json:"roles,omitempty"`
}

func (p *problems) cloudLogins(rules []CloudLogin) {
	for i, rule := range rules {
		at := fmt.Sprintf("clouddriver.accounts.cloudLogins[%d]", i)
		p.oneOf(at+".cloud", rule.Cloud, "eks", "gke", "aks")
		notAHost := func(host string) bool {
			name := strings.TrimPrefix(host, "*.")
			return name == "" || strings.ContainsAny(name, "/* ")
		}
		p.require(len(rule.Hosts) > 0 && !slices.ContainsFunc(rule.Hosts, notAHost), at+".hosts",
			"must list hosts, each as host, host:port or *.domain")
		for _, role := range rule.Roles {
			_, err := path.Match(role, "")
			p.require(err == nil && role != "", at+".roles", "must list names, in which * stands for any text without a slash")
		}
	}
}
