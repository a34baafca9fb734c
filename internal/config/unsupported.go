package config

import (
	"slices"
	"strings"
)

const noCloudConfig = "settings cannot come from Spring Cloud Config; mount them as files, or send accounts to /credentials"

func usesCloudConfig(k key) bool {
	switchedOff := k.child("enabled").given() && strings.EqualFold(k.child("enabled").value().text, "false")
	server := slices.ContainsFunc(k.child("server").nodes, func(n *node) bool { return !n.empty() })
	return server || !switchedOff && (k.written() || k.child("uri").given())
}

var otherProviders = []string{
	"alicloud", "appengine", "aws", "azure", "cloudfoundry", "cloudrun", "dcos", "ecs", "google", "huaweicloud",
	"oracle", "tencentcloud", "titus", "yandex",
}

// missingFeatures are those that are named, with the consequence, when enabled.
var missingFeatures = []struct{ path, consequence string }{
	{"redis", "Redis is not used; tasks are kept in the database, which replicas must share"},
	{"artifacts.maven", "maven/file artifacts cannot be fetched"},
	{"artifacts.ivy", "ivy/file artifacts cannot be fetched"},
	{"artifacts.oracle", "oracle/object artifacts cannot be fetched"},
}

// unsupported names what Spinnaker's Clouddriver would act on and this service
// cannot. It is an error when the service would go on to do something else, and
// a notice when a request for the feature fails in plain sight.
func (l *loader) unsupported() {
	if k := l.root.at("spring.cloud.config"); usesCloudConfig(k) {
		l.fail(k, noCloudConfig)
	} else {
		k.markHandled()
	}
	for _, name := range otherProviders {
		l.reportSwitch(l.root.child(name), "only Kubernetes is supported, so this provider's accounts are not served")
	}
	for _, feature := range missingFeatures {
		l.reportSwitch(l.root.at(feature.path), feature.consequence)
	}
	if k := l.root.at("artifactStore"); k.child("type").given() || l.maybeOn(k.at("s3.enabled")) {
		l.notice(k, "the artifact store is not supported, so stored artifacts cannot be read; turn it off in every service")
		k.markHandled()
	}
	if k := l.root.at("okHttpClient"); k.child("keyStore").given() || k.child("trustStore").given() {
		l.notice(k, "its stores are not read: "+
			"Fiat and Front50 are called with no client certificate, trusting the system's authorities")
	}
	if k := l.root.at("spinnaker.extensibility.plugins"); k.written() {
		l.notice(k, "plugins are not loaded")
		k.markHandled()
	}
}

// maybeOn reads a switch of a feature that we lack, where a value that makes no
// sense is no reason to stop.
func (l *loader) maybeOn(k key) bool {
	lenient := newBinder(resolver{root: l.root, env: l.env})
	return read[bool](lenient, k) || len(lenient.errs) > 0
}

func (l *loader) reportSwitch(section key, consequence string) {
	enabled := section.child("enabled")
	if l.maybeOn(enabled) {
		l.notice(enabled, "%s", consequence)
	}
	if enabled.given() {
		section.markHandled()
	}
}

// checkAccount refuses the keys that change who an account is or how it names
// things. Others that have no effect are reported with all unread keys.
func (b *binder) checkAccount(k key, account *Account) {
	if oauth := k.child("oAuthServiceAccount"); oauth.given() && !account.ServiceAccount {
		b.fail(oauth, "is not supported; give the account a kubeconfig with an exec plugin "+
			"such as gke-gcloud-auth-plugin, which is built in")
	}
	if naming := k.child("namingStrategy"); naming.given() && !strings.EqualFold(b.text(naming), "kubernetesAnnotations") {
		b.fail(naming, "only kubernetesAnnotations is supported")
	}
	// Java ignores these too. The type is part of an account sent over the API.
	ignored := []string{"providerVersion", "liveManifestCalls", "dockerRegistries", "skin", "configureImagePullSecrets", "type"}
	for _, name := range ignored {
		k.child(name).markHandled()
	}
}
