package config

import (
	"cmp"
	"net"
	"strings"
)

// overruled reports whether one of our settings is given. If so, the Spinnaker
// settings that it replaces are not read.
func (l *loader) overruled(ours string, theirs ...string) bool {
	if l.value(l.root.at(ours)).text == "" {
		return false
	}
	for _, path := range theirs {
		if k := l.root.at(path); k.written() || k.given() {
			l.notice(k, "ignored, because %s is set", ours)
			k.markHandled()
		}
	}
	return true
}

func (l *loader) listen() {
	if l.overruled("clouddriver.listen", "server.port", "server.address") {
		return
	}
	host, port, _ := net.SplitHostPort(l.config.Service.Listen)
	// A folder means a Spinnaker install, whose other pods must reach this one.
	if l.files.folder != "" {
		host = "0.0.0.0"
	}
	k := l.root.at("server.port")
	if port = cmp.Or(strings.TrimSpace(l.text(k)), port); !isPort(port) {
		l.fail(k, "is not a port number")
	}
	host = cmp.Or(strings.Trim(l.text(l.root.at("server.address")), "[] "), host)
	l.config.Service.Listen = net.JoinHostPort(host, port)
	l.secrets["clouddriver.listen"] = l.secrets["server.port"] || l.secrets["server.address"]
}

const (
	convertKeyStore = "a Java keystore cannot be read. Convert it with `openssl pkcs12 -in STORE.p12 -nodes -out tls.pem` " +
		"(for JKS, first `keytool -importkeystore -srckeystore STORE.jks -destkeystore STORE.p12 -deststoretype PKCS12`), " +
		"and set clouddriver.tls.certFile and keyFile to tls.pem"
	convertTrustStore = "a Java truststore cannot be read. Convert it with `keytool -list -rfc -keystore STORE > ca.pem`, " +
		"and set clouddriver.tls.clientCAFile to ca.pem"
)

// serverTLS maps Spring's server.ssl onto Service.TLS.
func (l *loader) serverTLS() {
	ssl, tls := l.root.at("server.ssl"), &l.config.Service.TLS
	if enabled := ssl.child("enabled"); !read[bool](&l.binder, enabled) {
		if !enabled.given() && ssl.written() {
			l.notice(ssl, "ignored, because server.ssl.enabled is not true")
		}
		ssl.markHandled()
		return
	}
	cert, private, trust := ssl.child("certificate"), ssl.child("certificatePrivateKey"), ssl.child("trustCertificate")
	keyStore, trustStore := ssl.child("keyStore"), ssl.child("trustStore")
	if name := l.text(ssl.child("bundle")); name != "" {
		pem, jks := l.root.at("spring.ssl.bundle.pem").child(name), l.root.at("spring.ssl.bundle.jks").child(name)
		cert, private, trust = pem.at("keystore.certificate"), pem.at("keystore.privateKey"), pem.at("truststore.certificate")
		keyStore, trustStore = jks.at("keystore.location"), jks.at("truststore.location")
	}

	switch {
	case l.overruled("clouddriver.tls.certFile", cert.path, private.path, keyStore.path):
	case cert.given() && private.given():
		tls.CertFile, tls.KeyFile = l.pemFile(cert), l.pemFile(private)
	case keyStore.given():
		l.fail(keyStore, convertKeyStore)
	default:
		l.fail(ssl, "is enabled, so it needs %s and %s", cert.path, private.path)
	}

	// This holds even with our own certificate, or moving to it would let in
	// callers that were refused before.
	switch auth := ssl.child("clientAuth"); strings.ToLower(l.text(auth)) {
	case "", "none":
	case "want":
		l.notice(auth, "want refuses nobody, so client certificates are not asked for; set need to require them")
	case "need":
		switch {
		case l.overruled("clouddriver.tls.clientCAFile", trust.path, trustStore.path):
		case trust.given():
			tls.ClientCAFile = l.pemFile(trust)
		case trustStore.given():
			l.fail(trustStore, convertTrustStore)
		default:
			l.fail(auth, "is need, so %s must name the authority that signs client certificates", trust.path)
		}
	default:
		l.fail(auth, "is not one of none, want, need")
	}
}

// pemFile takes a Spring resource: a path, a file: URL, or the PEM text itself.
func (l *loader) pemFile(k key) string {
	text := l.text(k)
	switch {
	case strings.Contains(text, "-----BEGIN"):
		return l.asFile(k, text)
	case strings.HasPrefix(text, "classpath:"):
		l.fail(k, "there is no class path; name a file")
	case l.secrets[k.path] && !l.value(k).contents:
		l.fail(k, "the secret is not PEM text")
	}
	return strings.TrimPrefix(strings.TrimPrefix(text, "file://"), "file:")
}
