package auth

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// The headers by which Spinnaker's services name a user, and the accounts that
// Gate found them able to write.
const (
	UserHeader     = "X-Spinnaker-User"
	accountsHeader = "X-Spinnaker-Accounts"
)

// longestName is what the store keeps of a user's name.
const longestName = 255

// Identity is who sent a request, before anything is known of their rights.
type Identity struct {
	User  string
	Proof apiv1.Proof
	// roles are those of a proved user, in lower case. The user's name is one.
	roles []string
	// claimed are the accounts that Gate found the user able to write.
	claimed []string
	// unproved says that a proof is required, and none was given.
	unproved bool
}

func (id Identity) proved() bool {
	return id.Proof.Method == apiv1.ProofToken || id.Proof.Method == apiv1.ProofCertificate
}

// MayBeAnonymous reports whether the caller names no user, and need not.
func (id Identity) MayBeAnonymous() bool { return id.User == Anonymous && !id.unproved }

// Authenticator finds out who sent a request. It is safe for concurrent use.
type Authenticator struct {
	settings config.Auth
	issuers  []*issuer
	proxies  []netip.Prefix
	// prefixes are those of all issuers and of certificates, in lower case.
	prefixes []string
}

// NewAuthenticator checks the files that the settings name. It contacts nothing.
func NewAuthenticator(settings config.Auth, log *slog.Logger) (*Authenticator, error) {
	a := &Authenticator{settings: settings, prefixes: []string{strings.ToLower(settings.ClientCertificates.UserPrefix)}}
	for i, entry := range settings.OIDC {
		if _, err := issuerClient(entry); err != nil {
			return nil, fmt.Errorf("clouddriver.auth.oidc[%d].%w", i, err)
		}
		a.issuers = append(a.issuers, &issuer{entry, newKeySet(entry, log)})
		a.prefixes = append(a.prefixes, strings.ToLower(entry.UserPrefix))
	}
	for _, text := range settings.TrustedProxies.Addresses {
		addresses, err := config.ParseRange(text)
		if err != nil {
			return nil, fmt.Errorf("clouddriver.auth.trustedProxies.addresses: %w", err)
		}
		a.proxies = append(a.proxies, addresses)
	}
	return a, nil
}

// Identify takes a token first, then the header of a peer that may send one, and
// then a certificate. What fails to prove its user never falls back on the next.
func (a *Authenticator) Identify(req *http.Request) (Identity, error) {
	if values := req.Header.Values("Authorization"); len(values) > 0 && len(a.issuers) > 0 {
		return a.identifyToken(req.Context(), values)
	}
	id := Identity{User: Anonymous, Proof: apiv1.Proof{Method: apiv1.ProofNone}}
	var names []string
	if req.TLS != nil && len(req.TLS.VerifiedChains) > 0 {
		certificate := req.TLS.VerifiedChains[0][0]
		names = namesIn(certificate, a.settings.ClientCertificates.UserField)
		id.Proof.Issuer = certificate.Issuer.String()
		id.Proof.Subject = certificate.Subject.String()
		if id.Proof.Subject == "" && len(names) > 0 {
			id.Proof.Subject = names[0]
		}
	}
	// An address that cannot be read is in no range.
	peer, _ := netip.ParseAddrPort(req.RemoteAddr)
	address := peer.Addr().Unmap().WithZone("")
	user, accounts := req.Header.Get(UserHeader), req.Header.Get(accountsHeader)

	if !a.settings.RequiresProof() {
		return id.withHeaders(user, accounts), nil
	}
	if a.trusts(address, names) {
		id.Proof.Address = address.String()
		return id.withHeaders(user, accounts), nil
	}
	if certificates := a.settings.ClientCertificates; certificates.UserField != "" && len(names) > 0 {
		id.Proof.Method = apiv1.ProofCertificate
		if err := a.name(&id, certificates.UserPrefix, names[0], nil); err != nil {
			return Identity{}, fault.New(fault.Unauthenticated, "the client certificate is refused: %w", err)
		}
	}
	if user != "" && user != id.User || accounts != "" {
		return Identity{}, fault.New(fault.Unauthenticated, "only a trusted proxy may send X-SPINNAKER-USER or X-SPINNAKER-ACCOUNTS, "+
			"and %s at %s is not one (clouddriver.auth.trustedProxies)", id.User, address)
	}
	id.unproved = !id.proved()
	return id, nil
}

func (a *Authenticator) trusts(address netip.Addr, names []string) bool {
	return slices.ContainsFunc(a.proxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) }) ||
		slices.ContainsFunc(names, func(name string) bool {
			return slices.Contains(a.settings.TrustedProxies.Certificates, name)
		})
}

func (id Identity) withHeaders(user, accounts string) Identity {
	if user != "" {
		id.User = user
		id.Proof.Method = apiv1.ProofHeader
	}
	for name := range strings.SplitSeq(strings.ToLower(accounts), ",") {
		id.claimed = append(id.claimed, strings.TrimSpace(name))
	}
	return id
}

func namesIn(certificate *x509.Certificate, field string) (names []string) {
	switch cmp.Or(field, config.FieldCommonName) {
	case config.FieldCommonName:
		if name := certificate.Subject.CommonName; name != "" {
			names = []string{name}
		}
	case config.FieldDNSName:
		names = certificate.DNSNames
	case config.FieldEmail:
		names = certificate.EmailAddresses
	case config.FieldURI:
		for _, uri := range certificate.URIs {
			names = append(names, uri.String())
		}
	}
	return names
}

// name gives an identity the user and roles that a source with that prefix vouches for.
func (a *Authenticator) name(id *Identity, prefix, user string, roles []string) error {
	id.User = prefix + user
	switch {
	case user == "" || strings.TrimSpace(user) != user || strings.ContainsFunc(user, unicode.IsControl):
		return fmt.Errorf("%.100q cannot be the name of a user", user)
	case len(id.User) > longestName:
		return fmt.Errorf("its user's name is longer than %d bytes", longestName)
	case strings.ToLower(id.User) == Anonymous || !a.owns(prefix, id.User):
		return fmt.Errorf("the name %s is not its issuer's to give", id.User)
	}
	for _, role := range append(roles, user) {
		if role != "" && a.owns(prefix, prefix+role) {
			id.roles = append(id.roles, strings.ToLower(prefix+role))
		}
	}
	slices.Sort(id.roles)
	id.roles = slices.Compact(id.roles)
	return nil
}

// owns gives each name to the longest prefix that it has, so that a source with a
// short prefix, or none, cannot spell out another's. Fiat ignores case, so this does.
func (a *Authenticator) owns(prefix, name string) bool {
	prefix, name = strings.ToLower(prefix), strings.ToLower(name)
	return !slices.ContainsFunc(a.prefixes, func(other string) bool {
		return len(other) > len(prefix) && strings.HasPrefix(name, other)
	})
}
