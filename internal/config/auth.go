package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Auth says how callers prove who they are. With none of it, a header is believed.
type Auth struct {
	OIDC               []Issuer           `json:"oidc"`
	ClientCertificates ClientCertificates `json:"clientCertificates"`
	TrustedProxies     TrustedProxies     `json:"trustedProxies,omitzero"`
	// AccountManagers are the roles that may manage accounts while Fiat is off.
	AccountManagers []string `json:"accountManagers"`
	// AllowedHosts are further names by which a listener on loopback may be called.
	AllowedHosts []string `json:"allowedHosts"`
}

// Issuer is an OpenID Connect issuer whose tokens are accepted.
type Issuer struct {
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	// UserClaim defaults to sub. With email, an address that is marked unverified is refused.
	UserClaim string `json:"userClaim,omitempty"`
	// RoleClaims each hold a role or a list of them. A dot also steps into an object.
	RoleClaims []string `json:"roleClaims,omitempty"`
	// UserPrefix goes before the user and before each role.
	UserPrefix string `json:"userPrefix,omitempty"`
	// KeysURL, when set, is read in place of the issuer's discovery document.
	KeysURL string `json:"keysUrl,omitempty"`
	// CAFile replaces the system's authorities, and TokenFile holds a bearer token,
	// for calls to the issuer.
	CAFile    string `json:"caFile,omitempty"`
	TokenFile string `json:"tokenFile,omitempty"`
}

// ClientCertificates lets a certificate name the user, if UserField is set.
type ClientCertificates struct {
	UserField  string `json:"userField"`
	UserPrefix string `json:"userPrefix"`
}

// The fields of a certificate that can name its holder.
const (
	FieldCommonName = "commonName"
	FieldDNSName    = "dnsName"
	FieldEmail      = "email"
	FieldURI        = "uri"
)

var certificateFields = []string{FieldCommonName, FieldDNSName, FieldEmail, FieldURI}

// TrustedProxies are the peers that may name a user in a header.
type TrustedProxies struct {
	// Addresses are IP addresses or ranges.
	Addresses []string `json:"addresses"`
	// Certificates are names in ClientCertificates.UserField, or else common names.
	Certificates []string `json:"certificates"`
	// given says that either list is in the settings. If both are empty, no peer is trusted.
	given bool
}

// RequiresProof reports whether a caller must be a trusted proxy or prove who they are.
func (a Auth) RequiresProof() bool {
	proxies := a.TrustedProxies
	return proxies.given || len(proxies.Addresses)+len(proxies.Certificates) > 0 || a.ClientCertificates.UserField != ""
}

// ParseRange reads an IP range, or one address.
func ParseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

// IsLoopback reports whether a host with no port is this machine. It looks no name up.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (p *problems) auth(a Auth, tls TLS) {
	const root = "clouddriver.auth"
	for i, issuer := range a.OIDC {
		path := fmt.Sprintf("%s.oidc[%d]", root, i)
		p.issuerURL(path+".issuer", issuer.Issuer)
		if issuer.KeysURL != "" {
			p.issuerURL(path+".keysUrl", issuer.KeysURL)
		}
		p.require(issuer.Audience != "", path+".audience", "is missing; without it, a token meant for any other service would do")
		p.require(!slices.Contains(issuer.RoleClaims, ""), path+".roleClaims", "has an empty entry")
		repeated := slices.ContainsFunc(a.OIDC[:i], func(earlier Issuer) bool {
			return earlier.Issuer == issuer.Issuer && earlier.Audience == issuer.Audience
		})
		p.require(!repeated, path+".issuer", "an earlier entry has this issuer and audience")
	}

	const needsCA = "needs clouddriver.tls.clientCAFile"
	if certificates := a.ClientCertificates; certificates != (ClientCertificates{}) {
		p.oneOf(root+".clientCertificates.userField", certificates.UserField, certificateFields...)
		p.require(tls.ClientCAFile != "", root+".clientCertificates.userField", needsCA)
	}
	proxies := a.TrustedProxies
	p.require(len(proxies.Certificates) == 0 || tls.ClientCAFile != "", root+".trustedProxies.certificates", needsCA)
	p.require(!slices.Contains(proxies.Certificates, ""), root+".trustedProxies.certificates", "has an empty entry")
	for _, text := range proxies.Addresses {
		_, err := ParseRange(text)
		p.require(err == nil, root+".trustedProxies.addresses",
			fmt.Sprintf("%q is not an IP address, or a range such as 10.4.0.0/16", text))
	}
	for _, host := range a.AllowedHosts {
		bare := host == "*" || net.ParseIP(host) != nil || host != "" && !strings.ContainsAny(host, ":/* ")
		p.require(bare, root+".allowedHosts", fmt.Sprintf("%q is not a host's name with no port, or *", host))
	}
}

func (p *problems) issuerURL(path, text string) {
	u, err := url.Parse(text)
	secure := err == nil && u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
	p.require(secure && u.User == nil, path, "needs an https:// URL with no password; http:// is only for loopback")
}

func (l *loader) warnOfWeakAuth() {
	c := l.config
	a := c.Service.Auth
	if len(a.OIDC) > 0 && !a.RequiresProof() {
		c.Warnings = append(c.Warnings,
			"clouddriver.auth.trustedProxies is not set, so a caller who sends no token can still name any user in a header")
	}
	for i, issuer := range a.OIDC {
		for _, earlier := range a.OIDC[:i] {
			if earlier.Issuer != issuer.Issuer && strings.EqualFold(earlier.UserPrefix, issuer.UserPrefix) {
				c.Warnings = append(c.Warnings, fmt.Sprintf("the issuers %s and %s can name each other's users and roles; "+
					"give each a userPrefix of its own in clouddriver.auth.oidc", earlier.Issuer, issuer.Issuer))
			}
		}
	}
}
