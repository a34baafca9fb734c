package config

import "slices"

// missingProtections are switches that make another Clouddriver refuse callers or
// deploys, each with what stands in its place here.
var missingProtections = []struct{ path, instead string }{
	{"armory.opa.enabled", "enforce the policies with the clusters' admission control"},
	{"spinnaker.extensibility.plugins.Armory.PolicyEngine.enabled", "enforce the policies with the clusters' admission control"},
}

// security refuses the settings that protect something elsewhere and would not
// here. A notice is not enough, since no request would fail to show the gap.
func (l *loader) security() {
	const unprotected = "is not supported, so the service would run without that protection; %s"
	for _, protection := range missingProtections {
		if k := l.root.at(protection.path); l.maybeOn(k) {
			l.fail(k, unprotected, protection.instead+", and turn this off")
		}
	}
	for _, k := range l.switchesOn(l.root.child("authz")) {
		l.fail(k, unprotected, "use services.fiat, and turn this off")
	}
	// Halyard turns this one into services.fiat.enabled.
	if k := l.root.at("security.authz.enabled"); l.maybeOn(k) && !l.config.Services.Fiat.Enabled {
		l.fail(k, unprotected, "set services.fiat.enabled")
	}

	tls := l.config.Service.TLS
	if tls.CertFile == "" {
		return
	}
	if k := l.root.at("server.ssl.crlFile"); k.given() && tls.ClientCAFile != "" {
		l.fail(k, unprotected, "revoked certificates would be let in, so change the authority, and remove this")
	}
	for _, path := range []string{"server.ssl.ciphers", "default.cipherSuites"} {
		if k := l.root.at(path); len(read[[]string](&l.binder, k)) > 0 {
			l.fail(k, unprotected, "remove it to accept Go's cipher suites, or end TLS in a proxy")
		}
	}
	for _, path := range []string{"server.ssl.enabledProtocols", "default.tlsVersions"} {
		k := l.root.at(path)
		if versions := read[[]string](&l.binder, k); len(versions) > 0 && !slices.Contains(versions, "TLSv1.2") {
			l.fail(k, unprotected, "remove it to accept TLS 1.2 and 1.3, or end TLS in a proxy")
		}
	}
}

// switchesOn returns the keys named enabled, at any depth beneath k, that may be on.
func (l *loader) switchesOn(k key) (on []key) {
	for _, name := range k.names() {
		switch child := k.child(name); {
		case canonical(name) != "enabled":
			on = append(on, l.switchesOn(child)...)
		case l.maybeOn(child):
			on = append(on, child)
		}
	}
	return on
}
