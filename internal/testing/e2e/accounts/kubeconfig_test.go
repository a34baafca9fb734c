package accounts_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

// oneContext is a kubeconfig with the context x, the cluster c and the user u.
func oneContext(context, user string) string {
	return fmt.Sprintf(`{current-context: x, contexts: [{name: x, context: {%s}}], users: [{name: u, user: {%s}}],
 clusters: [{name: c, cluster: {server: "https://c.test"}}]}`, context, user)
}

func TestConfigCheckFailsOnAWrongKubeconfigAndNotOnAMissingFile(t *testing.T) {
	t.Parallel()
	const whole = "cluster: c, user: u"
	for _, tc := range []struct {
		kubeconfig, context string
		code                int
		says                string
	}{
		{"garbage: [", "x", 1, "/kc:1:"},
		{"", "", 1, "/kc has no contexts"},
		{oneContext(whole, ""), "other", 1, `/kc has no context "other"`},
		{oneContext("cluster: gone", ""), "x", 1, `/kc has no cluster "gone", which its context "x" names`},
		{oneContext("cluster: c, user: gone", ""), "x", 1, `/kc has no user "gone"`},
		{oneContext(whole, "token: a, username: b, password: c"), "x", 1, "more than one authentication method"},
		{oneContext(whole, "tokenFile: absent"), "x", 0, "would not start on this machine"},
		{oneContext(whole, "client-certificate: absent, client-key: absent"), "x", 0, "would not start on this machine"},
	} {
		dir := t.TempDir()
		config := fmt.Sprintf("kubernetes.accounts: [{name: a, kubeconfigFile: %q, context: %q}]", write(t, filepath.Join(dir, "kc"), tc.kubeconfig), tc.context)
		Contains(t, run(t, tc.code, "config", "check", "--config", write(t, filepath.Join(dir, "clouddriver.yml"), config)), "account a:", tc.says)
	}

	file := filepath.Join(t.TempDir(), "kc")
	check := []string{"config", "check", "--kubeconfig", file}
	Contains(t, run(t, 0, check...), "would not start on this machine")
	write(t, file, "garbage: [")
	Contains(t, run(t, 1, check...), "/kc:1:")
	write(t, file, oneContext("cluster: gone", ""))
	Contains(t, run(t, 0, check...), "would skip a kubeconfig context", `/kc has no cluster "gone"`)
}

func TestAddingAnAccountNamesWhatItsKubeconfigLacks(t *testing.T) {
	t.Parallel()
	s := New(t)
	for kubeconfig, want := range map[string]string{
		"":                                   "/kc has no contexts",
		"contexts: [{name: x, context: {}}]": "/kc has no current-context",
		oneContext("cluster: gone", ""):      `/kc has no cluster "gone", which its context "x" names`,
		oneContext("cluster: c, user: u", "client-key: absent"): `the context "x" of `,
	} {
		file := write(t, filepath.Join(t.TempDir(), "kc"), kubeconfig)
		Contains(t, run(t, 2, "accounts", "add", "a", "--server", s.URL, "--kubeconfig", file), want)
	}
}
