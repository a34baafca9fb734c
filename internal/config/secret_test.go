package config

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func fetchFromTable(_ context.Context, ref SecretRef) ([]byte, error) {
	text, ok := map[SecretRef]string{
		{Engine: "k8s", Name: "s", Key: "a.b"}:                "hunter2",
		{Engine: "k8s", Name: "s", Key: "login"}:              "\ufeffu:hunter2:x\r\n",
		{Engine: "k8s", Name: "s", Key: "latin"}:              "hunter2\xe9",
		{Engine: "k8s", Name: "s", Key: "empty"}:              "",
		{Engine: "k8s", Name: "s", Key: "tricky"}:             "encrypted:noop!v:${a:b}",
		{Engine: "s3", Region: "r", Bucket: "b", Object: "o"}: "a: {b: hunter2, c: 007}",
	}[ref]
	if !ok {
		return nil, errors.New("no such secret")
	}
	return []byte(text), nil
}

func TestSecretReferences(t *testing.T) {
	t.Parallel()
	const path, ref = "clouddriver.arcade.apiKey", "encrypted:k8s!n:s!k:a.b"
	scenarios := []scenario{
		{name: "kubeconfig inline", yaml: "kubernetes.accounts: [{name: a, kubeconfigContents: x, kubeconfigFile: '${K}'}]", env: list("K=" + ref),
			want: m{"kubernetes.accounts": `[{"kubeconfigContents":"hunter2","name":"a"}]`}},
		{name: "an empty kubeconfig", yaml: "kubernetes.accounts: [{name: a, kubeconfigFile: 'encrypted:k8s!n:s!k:empty'}]", wantErr: list("does not hold")},
		{name: "login inline", yaml: "artifacts.helm: {enabled: true, accounts: [{name: a, repository: r, usernamePasswordFile: 'encryptedFile:k8s!n:s!k:login'}]}",
			want: m{"artifacts.helm.accounts": `[{"name":"a","password":"hunter2:x","repository":"r","username":"u"}]`}},
		{name: "not text", yaml: path + ": encrypted:k8s!n:s!k:latin", wantErr: list(path, "the secret:1: this is not UTF-8")},
		{name: "not a number", yaml: "clouddriver.limits.objects: " + ref, wantErr: list("the secret is not a whole number")},
		{name: "not a level", yaml: "clouddriver.log.level: " + ref, wantErr: list("the secret is not valid")},
		{name: "engine switched off", yaml: path + ": " + ref + "\nspinnaker.secrets.kubernetes.enabled: false", wantErr: list("is false")},
		{name: "an engine that needs itself", yaml: path + ": &r encrypted:s3!r:r!b:b!f:o\nsecrets.s3.endpointUrl: *r", wantErr: list("cannot come from")},
	}
	for text, want := range map[string]string{
		"encrypted:noop!v:a:b%20": "a:b%20", "encrypted:noop": "encrypted:noop", "encrypted:k8s!n:S!k:a.b": "hunter2", "x-${K}": "x-hunter2",
		"encrypted:s3!r:r!b:b!f:o!k:a.c": "007", "encrypted:k8s!n:s!k:tricky": "encrypted:noop!v:${a:b}",
	} {
		scenarios = append(scenarios, scenario{name: text, yaml: path + ": '" + text + "'", env: list("K=" + ref), want: m{path: want}})
	}
	for text, want := range map[string]string{
		"encrypted:secrets-manager!r:r!s:s": `engine "secrets-manager" is not supported`, "secret://k8s?k=a": "secret:// references",
		"encrypted:noop!v:a!v:hunter2": "repeats", "encrypted:noop!v:a!hunter2": "takes only", "encrypted:s3!b:b!f:o": "needs the parameter r",
		"encrypted:k8s!n:x!k:y": "no such secret", "encrypted:s3!r:r!b:b!f:o!k:a": "not a single value", "{cipher}abc": "Spring Cloud Config",
	} {
		scenarios = append(scenarios, scenario{name: want, yaml: path + ": '" + text + "'", wantErr: list("given.yml:1: "+path, want)})
	}
	for i := range scenarios {
		scenarios[i].secrets = fetchFromTable
	}
	run(t, append(scenarios, scenario{name: "no resolver", yaml: path + ": " + ref, wantErr: list("cannot be resolved here")}))
}

func TestAnObjectIsFetchedOnce(t *testing.T) {
	t.Parallel()
	fetches := 0
	_, err := scenario{
		yaml: "kubernetes.accounts: [{name: 'encrypted:s3!r:r!b:b!f:o!k:a.c', kubeconfigFile: 'encrypted:s3!r:r!b:b!f:o!k:a.b'}]",
		secrets: func(ctx context.Context, ref SecretRef) ([]byte, error) {
			fetches++
			return fetchFromTable(ctx, ref)
		},
	}.load(t)
	if err != nil || fetches != 1 {
		t.Errorf("got %v after %d fetches", err, fetches)
	}
}

func TestASecretFileKeepsItsName(t *testing.T) {
	t.Parallel()
	paths := map[string]bool{}
	for range 2 {
		c, err := scenario{yaml: "artifacts.gcs: {enabled: true, accounts: [{name: a, jsonPath: 'encrypted:noop!v:hunter2'}]}"}.load(t)
		if err != nil {
			t.Fatal(err)
		}
		path := c.Artifacts.GCS.Accounts[0].JSONPath
		if data, err := os.ReadFile(path); err != nil || string(data) != "hunter2" {
			t.Errorf("%s holds %q, %v", path, data, err)
		}
		paths[path] = true
	}
	if len(paths) != 1 {
		t.Errorf("a reload changed the name: %v", paths)
	}
}

func masked(t *testing.T, s scenario) string {
	t.Helper()
	c, err := s.load(t)
	if err != nil {
		t.Fatal(err)
	}
	text, err := c.MaskedYAML()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMaskedYAMLHoldsNoSecret(t *testing.T) {
	t.Parallel()
	text := masked(t, scenario{secrets: fetchFromTable, env: list("S=encrypted:noop!v:hunter2"), yaml: `
clouddriver: {encryptionKey: hunter2AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=, arcade: {apiKey: hunter2, allowedHosts: "${S}"}}
sql:
  connectionPools.default: {jdbcUrl: "jdbc:mysql://shown-host/d", user: shown-user, password: "hunter2@/"}
  migration: {jdbcUrl: "jdbc:mysql://h/d", user: "${S}", password: "hunter2&key=hunter2"}
services.front50.baseUrl: https://hunter2@shown-front50
kubernetes.accounts:
  - {name: shown-name, kubeconfigContents: hunter2, context: "a-${S}", permissions: {read: ["", "${S}"]}}
  - {name: b, kubeconfigFile: "${S}", requiredGroupMembership: ["", "${S}"]}
artifacts:
  git-repo: {enabled: true, accounts: [{name: a, token: hunter2, sshPrivateKeyPassphrase: hunter2}]}
  helm:
    enabled: true
    accounts:
      - {name: a, repository: "https://h/?a=b&sig=hunter2", usernamePasswordFile: "encrypted:noop!v:hunter2:hunter2"}
      - {name: b, repository: "https://h/?token=hunter2@hunter2"}
jenkins: {enabled: true, masters: [{name: a, address: "https://u:hunter2/@h", password: hunter2}]}
`})
	if strings.Contains(text, "hunter2") {
		t.Errorf("a secret shows:\n%s", text)
	}
	for _, want := range list("mysql://shown-user:********@shown-host/d", "@shown-front50", "name: shown-name", "lease: 15s") {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestMaskedYAMLCanBeLoaded(t *testing.T) {
	t.Parallel()
	first := masked(t, scenario{yaml: "kubernetes.accounts: [{name: '1', permissions: {READ: a}}]\nclouddriver.mappings: [{kind: A, n: 1}]"})
	if diff := cmp.Diff(first, masked(t, scenario{yaml: first})); diff != "" {
		t.Error(diff)
	}
}
