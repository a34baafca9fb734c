package outbound

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// Rules say where one account may connect. A name is judged before it is
// resolved, and an address again at the moment when it is dialled.
type Rules struct {
	schemes []string
	// within, when not empty, admits only these hosts and their subdomains.
	within []string

	hostnames        *regexp.Regexp
	allowedDomains   []string
	allowedPatterns  []*regexp.Regexp
	excludedSuffixes []string
	excludedPatterns []*regexp.Regexp

	rejectLocalhost, rejectLinkLocal, rejectLiterals bool
	rejectedRanges                                   []netip.Prefix
}

// Within returns the rules of an account that has no urlRestrictions. It may
// reach the given hosts and their subdomains, or any host if none is given, but
// never a link-local address.
func Within(hosts ...string) *Rules {
	r := &Rules{schemes: []string{"http", "https"}, rejectLinkLocal: true}
	for _, host := range hosts {
		r.within = append(r.within, canonical(host))
	}
	return r
}

// Restricted returns the rules that Spinnaker's urlRestrictions describe.
func Restricted(c config.URLRestrictions) (*Rules, error) {
	onByDefault := func(b *bool) bool { return b == nil || *b }
	r := &Rules{
		schemes:         []string{"http", "https"},
		allowedDomains:  c.AllowedDomains,
		rejectLocalhost: onByDefault(c.RejectLocalhost),
		rejectLinkLocal: onByDefault(c.RejectLinkLocal),
		rejectLiterals:  onByDefault(c.RejectVerbatimIPs),
	}
	if len(c.AllowedSchemes) > 0 {
		r.schemes = c.AllowedSchemes
	}

	suffixes := slices.Clone(c.ExcludedDomains)
	if suffixes == nil {
		suffixes = []string{"spinnaker", "local", "localdomain", "internal"}
	}
	for _, variable := range c.ExcludedDomainsFromEnvironment {
		suffixes = append(suffixes, os.Getenv(variable))
	}
	for _, suffix := range suffixes {
		if suffix = canonical(strings.TrimPrefix(suffix, ".")); suffix != "" {
			r.excludedSuffixes = append(r.excludedSuffixes, suffix)
		}
	}

	hostnames, err := compile("allowedHostnamesRegex", cmp.Or(c.AllowedHostnamesRegex, `.+\..+`))
	if err != nil {
		return nil, err
	}
	r.hostnames = hostnames[0]
	if r.allowedPatterns, err = compile("allowedDomains", c.AllowedDomains...); err != nil {
		return nil, err
	}
	if r.excludedPatterns, err = compile("extraExcludedPatterns", c.ExtraExcludedPatterns...); err != nil {
		return nil, err
	}
	for _, text := range c.RejectedIPs {
		rejected, err := parseRange(text)
		if err != nil {
			return nil, fmt.Errorf("urlRestrictions.rejectedIps: %w", err)
		}
		r.rejectedRanges = append(r.rejectedRanges, rejected)
	}
	return r, nil
}

func compile(setting string, patterns ...string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		// Compiled bare first, so that "a)|(b" cannot undo the anchors.
		_, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("urlRestrictions.%s: %w", setting, err)
		}
		whole, err := regexp.Compile(`(?i)^(?:` + pattern + `)$`)
		if err != nil {
			return nil, fmt.Errorf("urlRestrictions.%s: %w", setting, err)
		}
		compiled = append(compiled, whole)
	}
	return compiled, nil
}

// CheckURL judges what can be judged without resolving the host.
func (r *Rules) CheckURL(u *url.URL) error {
	if !slices.ContainsFunc(r.schemes, func(s string) bool { return strings.EqualFold(s, u.Scheme) }) {
		return fault.New(fault.Invalid, "the scheme %q is not allowed; use %s", u.Scheme, strings.Join(r.schemes, " or "))
	}
	return r.CheckHost(u.Hostname())
}

var (
	// Only ASCII passes, since net/http would map other letters to a name that
	// the rules never saw.
	wellFormed = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_][A-Za-z0-9_-]*)*\.?$`)
	// Some resolvers read 127.1, 0x7f000001 and the like as addresses.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// CheckHost judges a host name or a literal address, without resolving it.
func (r *Rules) CheckHost(given string) error {
	host := canonical(given)
	literal, err := netip.ParseAddr(given)
	isName := err != nil
	switch {
	case isName && (!wellFormed.MatchString(given) || endsInNumber.MatchString(host)), literal.Zone() != "":
		return refuse(given, "it is not a plain host name or address")
	case !isName && r.rejectLiterals:
		return refuse(host, "it is a literal address (urlRestrictions.rejectVerbatimIps)")
	case len(r.within) > 0 && !underAny(host, r.within):
		return refuse(host, "it is not among the account's allowedHosts")
	case len(r.allowedPatterns) > 0 && !matchesAny(host, r.allowedPatterns):
		return refuse(host, "it is not among the account's urlRestrictions.allowedDomains")
	case !isName:
		return r.checkAddress(host, literal, nil)
	case r.rejectLocalhost && r.rejectLinkLocal:
		return r.checkName(host)
	}
	// The name may yet turn out to be a local one, which the patterns spare.
	return nil
}

// checkAddress judges an address that host resolved to. own holds the
// addresses of this machine.
func (r *Rules) checkAddress(host string, addr netip.Addr, own []netip.Addr) error {
	var nearby bool
	for _, form := range forms(addr) {
		local, link := isLocalhost(form) || slices.Contains(own, form), isLinkLocal(form)
		switch {
		case local && r.rejectLocalhost:
			return refuse(host, "it leads to this machine (urlRestrictions.rejectLocalhost)")
		case link && r.rejectLinkLocal:
			return refuse(host, "it leads to a link-local or cloud metadata address")
		case inAny(form, r.rejectedRanges):
			return refuse(host, "it leads to one of the account's urlRestrictions.rejectedIps")
		}
		nearby = nearby || local || link
	}
	if _, err := netip.ParseAddr(host); nearby || err == nil {
		return nil
	}
	return r.checkName(canonical(host))
}

func (r *Rules) checkName(host string) error {
	const remedy = "; name it in urlRestrictions.allowedDomains to allow it"
	switch {
	case slices.ContainsFunc(r.allowedDomains, func(entry string) bool { return canonical(entry) == host }):
		return nil
	case r.hostnames != nil && !r.hostnames.MatchString(host):
		return refuse(host, "it does not match urlRestrictions.allowedHostnamesRegex"+remedy)
	case underAny(host, r.excludedSuffixes), matchesAny(host, r.excludedPatterns):
		return refuse(host, "it is in an excluded domain"+remedy)
	}
	return nil
}

func refuse(host, reason string) error {
	return fault.New(fault.Invalid, "the host %q is not allowed: %s", host, reason)
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func underAny(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		return host == domain || strings.HasSuffix(host, "."+domain)
	})
}

func matchesAny(host string, patterns []*regexp.Regexp) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(host) })
}
