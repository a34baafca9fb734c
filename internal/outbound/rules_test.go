package outbound

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// The tests in this file judge text. They resolve nothing and dial nothing.

func restricted(t *testing.T, c config.URLRestrictions) *Rules {
	t.Helper()
	r, err := Restricted(c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// wantVerdict takes an empty reason to mean that the subject is allowed.
func wantVerdict(t *testing.T, subject string, err error, reason string) {
	t.Helper()
	if reason == "" && err != nil || reason != "" && (!fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), reason)) {
		t.Errorf("%s: got %v, want %q", subject, err, reason)
	}
}

func wantURLs(t *testing.T, r *Rules, reasons map[string]string) {
	t.Helper()
	for text, reason := range reasons {
		u, err := Parse(text)
		if err == nil {
			err = r.CheckURL(u)
		}
		wantVerdict(t, text, err, reason)
	}
}

func wantAddresses(t *testing.T, r *Rules, host string, reasons map[string]string) {
	t.Helper()
	own := []netip.Addr{netip.MustParseAddr("10.1.2.3")}
	for text, reason := range reasons {
		wantVerdict(t, host+" at "+text, r.checkAddress(host, netip.MustParseAddr(text), own), reason)
	}
}

func TestDefaultRulesForNames(t *testing.T) {
	wantURLs(t, restricted(t, config.URLRestrictions{}), map[string]string{
		"https://files.example/web.yml":           "",
		"HTTP://Files.Example.:8080":              "",
		"https://my_files.example":                "",
		"https://files.notinternal":               "",
		"https://internal.example":                "",
		"ftp://files.example":                     "scheme",
		"files.example/web.yml":                   "absolute",
		"http:///web.yml":                         "absolute",
		`http://files.example\@gate.spinnaker`:    "absolute",
		"http://front50:8080":                     "allowedHostnamesRegex",
		"http://front50.":                         "allowedHostnamesRegex",
		"http://gate.spinnaker":                   "excluded",
		"http://gate.SPINNAKER.":                  "excluded",
		"http://a_b.shop.svc.cluster.local":       "excluded",
		"http://files.example@db.corp.internal":   "excluded",
		"http://db.corp.internal#@files.example/": "excluded",
		"http://db.corp.ｉnternal":                 "plain",
		"http://db.corp.internal..":               "plain",
		"http://192.0.2.1":                        "literal",
		"http://[2001:db8::1]":                    "literal",
		"http://[::ffff:127.0.0.1]":               "literal",
		"http://[fe80::1%25eth0]":                 "plain",
		"http://127.0.0.1.":                       "plain",
		"http://127.1":                            "plain",
		"http://0177.0.0.1":                       "plain",
		"http://0x7f.0X1":                         "plain",
		"http://2130706433":                       "plain",
	})
}

func TestDefaultRulesForAddresses(t *testing.T) {
	const machine, link = "this machine", "link-local"
	wantAddresses(t, restricted(t, config.URLRestrictions{}), "files.example", map[string]string{
		"192.0.2.1": "", "10.9.9.9": "", "2001:db8::1": "", "64:ff9b::192.0.2.1": "",
		"127.0.0.1": machine, "127.9.9.9": machine, "0.0.0.0": machine, "::": machine, "::1": machine,
		"::ffff:127.0.0.1": machine, "::127.0.0.1": machine, "64:ff9b::127.0.0.1": machine, "2002:7f00:1::": machine,
		"10.1.2.3": machine, "::ffff:10.1.2.3": machine,
		"169.254.169.254": link, "::ffff:169.254.169.254": link, "64:ff9b::169.254.169.254": link,
		"fe80::1%eth0": link, "fd00:ec2::254": link, "100.100.100.200": link,
	})
}

func TestAllowedDomainsMatchWholeHosts(t *testing.T) {
	r := restricted(t, config.URLRestrictions{
		AllowedSchemes: []string{"https"},
		AllowedDomains: []string{`.*\.files\.example`, "a.example|b.example", "git.corp.internal", "nexus", `.*\.corp\.internal`},
	})
	wantURLs(t, r, map[string]string{
		"https://eu.files.example": "", "https://b.example": "", "https://GIT.corp.internal": "", "https://nexus": "",
		"http://eu.files.example":        "scheme",
		"https://eu.files.example.other": "allowedDomains",
		"https://a.example.other":        "allowedDomains",
		"https://db.corp.internal":       "excluded",
	})
	wantAddresses(t, r, "nexus", map[string]string{"10.9.9.9": "", "127.0.0.1": "this machine"})
}

func TestExclusionsCanBeReplacedAndExtended(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "delivery")
	r := restricted(t, config.URLRestrictions{
		ExcludedDomains: []string{}, ExcludedDomainsFromEnvironment: []string{"POD_NAMESPACE", "NOT_SET"},
		ExtraExcludedPatterns: []string{`admin\..*`},
		RejectVerbatimIPs:     new(false), RejectedIPs: []string{"10.0.0.0/16", "192.0.2.7", "::ffff:198.51.100.0/120"},
	})
	wantURLs(t, r, map[string]string{
		"http://db.internal": "", "http://192.0.2.8": "", "http://[2001:db8::1]": "",
		"http://gate.delivery": "excluded", "http://admin.example": "excluded",
		"http://192.0.2.7": "rejectedIps", "http://[::1]": "this machine",
	})
	wantAddresses(t, r, "files.example", map[string]string{"::ffff:10.0.3.4": "rejectedIps", "198.51.100.9": "rejectedIps", "10.9.9.9": ""})
}

func TestAllowingLocalhostSparesOnlyLocalNames(t *testing.T) {
	r := restricted(t, config.URLRestrictions{RejectLocalhost: new(false)})
	wantURLs(t, r, map[string]string{"http://sidecar": ""})
	wantAddresses(t, r, "sidecar", map[string]string{"127.0.0.1": "", "10.9.9.9": "allowedHostnamesRegex", "169.254.0.1": "link-local"})
	wantAddresses(t, r, "gate.spinnaker", map[string]string{"10.9.9.9": "excluded"})
}

func TestWithinAdmitsHostsAndTheirSubdomains(t *testing.T) {
	wantURLs(t, Within("Git.example"), map[string]string{
		"https://git.example": "", "https://eu.git.example": "",
		"https://notgit.example": "allowedHosts", "https://git.example.other": "allowedHosts",
	})
	wantURLs(t, Within(), map[string]string{"http://front50:8080": "", "http://10.9.9.9": "", "http://169.254.169.254": "link-local"})
	wantAddresses(t, Within(), "charts.svc.cluster.local", map[string]string{"10.9.9.9": "", "169.254.169.254": "link-local"})
}

func TestOriginsDifferInSchemeHostOrPort(t *testing.T) {
	home, _ := Parse("https://files.example/a")
	for text, want := range map[string]bool{
		"https://FILES.example:443/b": true, "http://files.example:443": false,
		"https://files.example:8443": false, "https://eu.files.example": false,
	} {
		if other, _ := Parse(text); SameOrigin(home, other) != want {
			t.Errorf("SameOrigin(%s) is not %t", text, want)
		}
	}
}
