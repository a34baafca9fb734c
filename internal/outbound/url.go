package outbound

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// Parse reads an absolute URL. Its error does not quote the text, which may
// hold a password.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return nil, fault.New(fault.Invalid, "not a URL, since a %% in it starts no valid escape; write %%25 for the sign itself")
	}
	if err != nil || u.Scheme == "" || u.Hostname() == "" {
		return nil, fault.New(fault.Invalid, "not an absolute URL")
	}
	// People type spaces in queries, and net/http would send them as they are.
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	// After one such character in a path, net/url would forget its escapes, and
	// send GitLab's %2F as a slash.
	u.RawPath = strings.ReplaceAll((&url.URL{Path: u.RawPath}).EscapedPath(), "%25", "%")
	return u, nil
}

// ParseServer reads the address of a server that paths will be added to.
func ParseServer(text string) (*url.URL, error) {
	u, err := Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.New(fault.Invalid, "not an http or https URL")
	}
	u.Path = cmp.Or(u.Path, "/")
	return u, nil
}

// Display returns u without the parts that may be secret.
func Display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// SameOrigin reports whether two URLs agree in scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// JoinSegments returns base with segments added to its path, each as one segment
// whatever it holds. Servers differ in what they decode before they resolve
// dots, so a segment is refused if any reading of it could lead out of base.
func JoinSegments(base *url.URL, segments ...string) (*url.URL, error) {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		if segment == "" || HasDotSegment(segment) {
			return nil, fault.New(fault.Invalid, "%q cannot be part of a path", segment)
		}
		escaped[i] = url.PathEscape(segment)
	}
	return base.JoinPath(escaped...), nil
}

// HasDotSegment reports whether any server could read a "." or ".." in a part of a path.
func HasDotSegment(segment string) bool {
	for part := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r == '/' || r == '\\' }) {
		// Java's servers drop what follows a semicolon.
		if part, _, _ = strings.Cut(part, ";"); part == "." || part == ".." {
			return true
		}
	}
	decoded, err := url.PathUnescape(segment)
	return err == nil && decoded != segment && HasDotSegment(decoded)
}
