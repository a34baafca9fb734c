package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/auth/authtest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func (sh shell) with(variables ...string) shell {
	sh.env = slices.Concat(sh.env, variables)
	return sh
}

func (sh shell) read(name string) string {
	text, err := os.ReadFile(filepath.Join(sh.dir, name))
	Must(sh.t, err)
	return string(text)
}

func TestServiceAccountTokenDeploysAndRollsBack(t *testing.T) {
	t.Parallel()
	for name, withFiat := range map[string]bool{"with Fiat": true, "without Fiat": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, sh := New(t), newShell(t)
			cluster := s.West.Cluster
			accounts := cluster.Client().CoreV1().ServiceAccounts(s.Namespace)
			_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}}, metav1.CreateOptions{})
			Must(t, err)
			issue := func(audiences ...string) string {
				request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
				issued, err := accounts.CreateToken(t.Context(), "deployer", request, metav1.CreateOptions{})
				Must(t, err)
				return issued.Status.Token
			}
			// Any service account may read the discovery document, as the service's own would.
			sh.write("discovery", issue())
			sh.write("ca.crt", string(cluster.Config.CAData))
			user := "k8s:system:serviceaccount:" + s.Namespace + ":deployer"
			config := fmt.Sprintf(`clouddriver.auth:
  trustedProxies: {addresses: [192.0.2.1]}
  oidc:
    - {issuer: %q, audience: clouddriver, userPrefix: "k8s:", roleClaims: [kubernetes.io.namespace], caFile: %[2]s/ca.crt, tokenFile: %[2]s/discovery}
`, cluster.Config.Host, sh.dir)
			if withFiat {
				config += NewFiat(t, map[string]FiatUser{user: {Accounts: Grants{"east": "READ WRITE"}, UnknownApplications: true}}).Config()
			} else {
				config += withEast(`context: east, permissions: {READ: ["k8s:$NAMESPACE"], WRITE: ["` + user + `"]}`)
			}
			s.WriteConfig(config)
			s.Restart()
			sh = sh.with("CLOUDDRIVER_SERVER=" + s.URL)

			job := sh.with("CLOUDDRIVER_TOKEN=" + issue("clouddriver"))
			job.prints("whoami", "user: "+user, "proof: token of system:serviceaccount:", "account east READ, WRITE")
			job.release(1, "-a east")
			sh.write("token", issue("clouddriver")+"\n")
			sh.release(2, "-a east --token-file token")
			runs(t, s.East, 2)
			job.prints("rollback --app shop -a east", "east: stable")
			runs(t, s.East, 1)
			history := sh.with("CLOUDDRIVER_TOKEN_FILE=token").json(0, "history --app shop")
			Equal(t, column(history, "user"), []any{user, user, user})
			Equal(t, Field(history, "items.0.proof.issuer"), cluster.Config.Host)
			job.prints("tasks "+Field(history, "items.0.taskId").(string), "proof: token of")

			if !withFiat {
				runDocumentedJob(s, sh)
			}

			job.piped(shop(3)).fails(1, "deploy -f - --app shop -a west", "Access denied to account west")
			sh.piped(shop(3)).fails(1, "deploy -f - --app shop -a east --user "+user, "only a trusted proxy")
			sh.fails(1, "whoami --token-file discovery", "its audience")
			sh.fails(1, "whoami", "no token")
		})
	}
}

// runDocumentedJob runs the manual's CI job against east, with a token from west's cluster.
func runDocumentedJob(s *Service, sh shell) {
	t := sh.t
	page, err := os.ReadFile("../../../../docs/cli.md")
	Must(t, err)
	_, section, _ := strings.Cut(string(page), "## A CI job")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	script = strings.NewReplacer("https://clouddriver.example.com", s.URL, "-n ci", "-n "+s.Namespace+" --context west",
		"--account prod", "--account east").Replace(script)
	for _, name := range []string{"kubectl", "jq"} {
		tool, err := testbed.Tool(t.Context(), name)
		Must(t, err)
		Must(t, os.Symlink(tool, filepath.Join(sh.dir, name)))
	}
	Must(t, os.Symlink(testbed.Binary(t), filepath.Join(sh.dir, "clouddriver")))

	// The second run and the last change nothing, so they have nothing to take back.
	for _, run := range []struct{ release, smokeTestExit int }{{4, 0}, {4, 1}, {5, 1}, {4, 1}} {
		release, smokeTestExit := run.release, run.smokeTestExit
		sh.write("manifests/shop.yaml", shop(release))
		sh.write("smoke-test", fmt.Sprintf("#!/bin/sh\nexit %d\n", smokeTestExit))
		Must(t, os.Chmod(filepath.Join(sh.dir, "smoke-test"), 0o700))
		job := exec.CommandContext(t.Context(), "sh", "-c", script)
		job.Dir = sh.dir
		job.Env = []string{"PATH=" + sh.dir, "HOME=" + sh.dir, "KUBECONFIG=" + s.Kubeconfig, fmt.Sprint("VERSION=r", release)}
		printed, err := job.CombinedOutput()
		if job.ProcessState.ExitCode() != smokeTestExit || strings.Contains(string(printed), "Warning") {
			t.Fatalf("got %v, want exit code %d and no warning:\n%s", err, smokeTestExit, printed)
		}
		Contains(t, string(printed), fmt.Sprint("deploying shop r", release), "east: stable")
		Equal(t, strings.Contains(string(printed), "rolling back to release r4"), smokeTestExit != 0)
		runs(t, s.East, 4)
	}
}

func TestTokenIsNeverDroppedInSilenceNorSentAstray(t *testing.T) {
	t.Parallel()
	token := authtest.NewIssuer(t).Token(nil)
	s, sh := start(t)
	job := sh.with("CLOUDDRIVER_TOKEN=" + token)
	job.fails(2, "tasks --user ada", "a token names its own user")
	job.with("CLOUDDRIVER_USER=ada").fails(2, "tasks", "a token names its own user")
	job.with("CLOUDDRIVER_TOKEN_FILE=token").fails(2, "tasks", "both CLOUDDRIVER_TOKEN and")
	sh.with("CLOUDDRIVER_TOKEN=").fails(2, "tasks", "CLOUDDRIVER_TOKEN is empty")
	sh.with(`CLOUDDRIVER_TOKEN={"value": "x"}`).fails(2, "tasks", "one token and nothing else")
	if _, stderr := sh.run(1, "tasks --retry-for 1h --token-file "+token[:40]); strings.Contains(stderr, token[:40]) {
		t.Error("a token that was given as a file's name was printed")
	}
	// A service that has no issuer ignores it.
	job.run(0, "tasks")
	job.fails(1, "whoami", "the token had no effect")
	sh.prints("whoami --user ada", "user: ada", "proof: header", "account west READ, WRITE")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("another server got the token with %s", r.URL)
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(other.Close)
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("the named server got no token with %s", r.URL)
		}
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	t.Cleanup(moved.Close)
	job.fails(1, "tasks --server "+moved.URL, "a token is not sent across a redirect")
	for _, ours := range []string{s.URL, moved.URL} {
		job.run(4, "compare --app shop --retry-for 0 --server "+ours+" --with "+other.URL)
	}
}

func TestCertificateNamesItsUserUnlessItIsAProxys(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for _, name := range []string{"server", "ci", "orca"} {
		sh.selfSigned(name)
	}
	sh.write("clients.crt", sh.read("ci.crt")+sh.read("orca.crt"))
	s := New(t, Options{Config: withEast("context: east, permissions: {READ: [ci], WRITE: [ci]}") + fmt.Sprintf(`clouddriver:
  tls: {certFile: %[1]s/server.crt, keyFile: %[1]s/server.key, clientCAFile: %[1]s/clients.crt}
  auth: {clientCertificates: {userField: commonName}, trustedProxies: {certificates: [orca]}}`, sh.dir)})
	sh = sh.with("CLOUDDRIVER_SERVER="+strings.Replace(s.URL, "http:", "https:", 1), "CLOUDDRIVER_CA_FILE=server.crt").piped(ConfigMap("app", "1"))
	ci := sh.with("CLOUDDRIVER_CERT_FILE=ci.crt", "CLOUDDRIVER_KEY_FILE=ci.key")
	orca := sh.with("CLOUDDRIVER_CERT_FILE=orca.crt", "CLOUDDRIVER_KEY_FILE=orca.key")

	ci.fails(1, "deploy -f - --app shop -a east --user the-cto", "only a trusted proxy", "ci at 127.0.0.1")
	ci.run(0, "deploy -f - --app shop -a east")
	orca.run(0, "deploy -f - --app shop -a west --user ada")
	history := orca.json(0, "history --app shop")
	Equal(t, [][]any{column(history, "user"), column(history, "proof.method"), column(history, "proof.subject")},
		[][]any{{"ada", "ci"}, {"header", "certificate"}, {"CN=orca", "CN=ci"}})
}

func TestTokenNeedsACertificateWhereThoseAreRequiredAndThenNamesTheUser(t *testing.T) {
	t.Parallel()
	issuer, sh := authtest.NewIssuer(t), newShell(t)
	sh.selfSigned("server")
	sh.selfSigned("shared")
	s := New(t, Options{Config: trusting(issuer) + withEast("context: east, permissions: {READ: [ci]}") + fmt.Sprintf(`
clouddriver.tls: {certFile: %[1]s/server.crt, keyFile: %[1]s/server.key, clientCAFile: %[1]s/shared.crt}
clouddriver.auth.trustedProxies.certificates: [orca]`, sh.dir)})
	sh = sh.with("CLOUDDRIVER_SERVER="+strings.Replace(s.URL, "http:", "https:", 1), "CLOUDDRIVER_CA_FILE=server.crt")
	job := sh.with("CLOUDDRIVER_TOKEN=" + issuer.Token(nil))
	const certificate = " --cert-file shared.crt --key-file shared.key"

	job.fails(1, "whoami", "certificate required")
	job.prints("whoami"+certificate, "user: ci", "proof: token", "account east READ")
	sh.fails(1, "tasks"+certificate, "no token")
}

func trusting(issuer *authtest.Issuer) string {
	return fmt.Sprintf("clouddriver.auth.oidc: [{issuer: %q, audience: %s}]\n", issuer.URL, authtest.Audience)
}
