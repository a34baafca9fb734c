package config

import (
	"strings"
	"testing"
)

func TestAuthSettingsThatCannotProtectAreRefused(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{{
		name: "a whole one",
		yaml: `clouddriver:
  tls: {certFile: a, keyFile: b, clientCAFile: c}
  auth:
    oidc: [{issuer: "https://id.test", audience: cd, role-claims: [kubernetes.io.namespace]}, {issuer: "http://[::1]:9", audience: cd}]
    clientCertificates: {userField: common-name}
    trustedProxies: {addresses: [192.0.2.0/24, "::1"], certificates: [orca]}`,
		env: list("CLOUDDRIVER_TOKEN=hunter2", "CLOUDDRIVER_AUTH_ALLOWEDHOSTS=a.test,b.test"),
		want: m{
			"clouddriver.auth.oidc.0.roleClaims": `["kubernetes.io.namespace"]`, "clouddriver.auth.clientCertificates.userField": "commonName",
			"clouddriver.auth.allowedHosts": `["a.test","b.test"]`,
		},
	}}
	for text, want := range map[string]string{
		`oidc: [{issuer: "http://id.test", audience: a}]`:                             "oidc[0].issuer: needs an https:// URL",
		`oidc: [{issuer: "http://localhost.id.test", audience: a}]`:                   "oidc[0].issuer: needs an https:// URL",
		`oidc: [{issuer: "https://a:hunter2@id.test", audience: a}]`:                  "oidc[0].issuer: needs an https:// URL",
		`oidc: [{issuer: "https://id.test", audience: a, keysUrl: "http://id.test"}]`: "oidc[0].keysUrl: needs an https:// URL",
		`oidc: [{issuer: "https://id.test"}]`:                                         "oidc[0].audience: is missing",
		`oidc: [{issuer: "https://id.test", audience: a, userClame: b}]`:              "the nearest is clouddriver.auth.oidc[0].userClaim",
		`oidc: [&a {issuer: "https://id.test", audience: a}, *a]`:                     "oidc[1].issuer: an earlier entry",
		`trustedProxies: {addresses: [spin-orca]}`:                                    `"spin-orca" is not an IP address`,
		`trustedProxies: [192.0.2.1]`:                                                 "expected keys and values",
		`trustedProxies: {certificates: [orca]}`:                                      "needs clouddriver.tls.clientCAFile",
		`clientCertificates: {userField: commonName}`:                                 "needs clouddriver.tls.clientCAFile",
		`clientCertificates: {userPrefix: "cert:"}`:                                   "is not one of commonName",
		`allowedHosts: ["a.test:7002"]`:                                               "with no port",
	} {
		scenarios = append(scenarios, scenario{name: want, yaml: "clouddriver.auth: {" + text + "}", wantErr: list(want)})
	}
	run(t, scenarios)
}

func TestIssuersThatShareNamesOrLeaveHeadersOpenAreWarnedOf(t *testing.T) {
	t.Parallel()
	const two = `oidc: [{issuer: "https://a.test", audience: a}, {issuer: "https://b.test", audience: a`
	for text, want := range map[string]string{
		two + `, userPrefix: "b:"}]`:                                           "can still name any user",
		two + `}], trustedProxies.addresses: [192.0.2.1]`:                      "can name each other's users",
		two + `, userPrefix: "b:"}], trustedProxies: {addresses: [192.0.2.1]}`: "",
	} {
		c, err := scenario{yaml: "clouddriver.auth: {" + text + "}"}.load(t)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(c.Warnings, "\n"); !strings.Contains(got, want) || len(c.Warnings) != min(len(want), 1) {
			t.Errorf("%s: the warnings are %q, want %q", text, got, want)
		}
	}
}

func TestAnEmptyListOfProxiesTrustsNobody(t *testing.T) {
	t.Parallel()
	for text, required := range map[string]bool{
		`trustedProxies: {addresses: []}`:                            true,
		`trustedProxies.addresses: "${UNSET:}"`:                      true,
		`trustedProxies: {addresses: [192.0.2.1], certificates: []}`: true,
		`allowedHosts: []`:                                           false,
	} {
		c, err := scenario{yaml: "clouddriver.auth: {" + text + "}"}.load(t)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Service.Auth.RequiresProof(); got != required {
			t.Errorf("%s: a proof is required: %t, want %t", text, got, required)
		}
		// Empty lists trust nobody, so the default must not be shown as those.
		if shown, err := c.MaskedYAML(); err != nil || strings.Contains(string(shown), "trustedProxies") != required {
			t.Errorf("%s is shown as %s, %v", text, shown, err)
		}
	}
}
