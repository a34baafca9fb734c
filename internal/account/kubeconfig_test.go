package account

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const shopKubeconfig = `current-context: café
clusters: [{name: c, cluster: {server: "https://c.test", certificate-authority: ca.crt}}]
users: [{name: u, user: {token: hunter2, client-key: ../u.key}}]
contexts: [{name: café, context: {cluster: c, user: u, namespace: shop}}]
`

func TestKubeconfigThatSwellsIsRefused(t *testing.T) {
	aliased := func(times int) []byte {
		return []byte("users:\n- {name: a, user: {token: &t " + strings.Repeat("x", 200_000) + "}}\n" +
			"- {name: b, user: {as-groups: [" + strings.Repeat("*t, ", times) + "]}}")
	}
	if _, err := DecodeKubeconfig("k", aliased(1000)); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("1,000 aliases gave %v", err)
	}
	if loaded, err := DecodeKubeconfig("k", aliased(2)); err != nil || len(loaded.AuthInfos["b"].ImpersonateGroups) != 2 {
		t.Errorf("two aliases gave %v", err)
	}
}

func TestKubeconfigFilesAreReadAndMergedAsKubectlDoes(t *testing.T) {
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(shopKubeconfig, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	other := "\ufeff" + strings.NewReplacer("café", "other", "c.test", "loses.test").Replace(shopKubeconfig)
	paths := []string{filepath.Join(t.TempDir(), "absent")}
	for _, text := range []string{"", windows, other} {
		path := filepath.Join(t.TempDir(), "config")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	got, err := mergeKubeconfigs(paths)
	if err != nil || got.CurrentContext != "café" || len(got.Contexts) != 2 {
		t.Fatalf("got %v and %v", got, err)
	}
	want, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(clientcmdapi.Context{}, "LocationOfOrigin")); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestKubeconfigsFaultIsNamedWithoutItsToken(t *testing.T) {
	changed := func(from, to string) string { return strings.Replace(shopKubeconfig, from, to, 1) }
	for text, want := range map[string]string{
		changed("hunter2", "hunter2\xe9"):          "k:3: this is not UTF-8",
		changed("hunter2", "*hunter2"):             "k:3: an alias names no anchor",
		changed("shop", "010"):                     "context.namespace has a value of the wrong type",
		changed("token:", "client-key-data:"):      `the client-key-data of the user "u", on line 3, is not base64`,
		changed("authority:", "authority-data:"):   `the certificate-authority-data of the cluster "c", on line 2,`,
		`["hunter2"]`:                              "it must be keys and values",
		`"hunter2"`:                                "it must be keys and values",
		`{"kind": ["hunter2"]}`:                    "its kind must be Config",
		`{"apiVersion": "a/b/hunter2"}`:            "its kind must be Config",
		`{"token": "hunter2\ud83d\ude00"}`:         "an escape that kubectl cannot read",
		changed("users: [", "users: [{name: u}, "): "have the same name",
		shopKubeconfig + "kind: Pod":               "its kind must be Config",
	} {
		_, err := DecodeKubeconfig("k", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no token", err, want)
		}
	}
}

func TestKubeconfigsLastValueOfAKeyWinsAsInKubectl(t *testing.T) {
	loaded, err := DecodeKubeconfig("k", []byte(shopKubeconfig+"current-context: another"))
	if err != nil || loaded.CurrentContext != "another" {
		t.Errorf("got %v, %v", loaded, err)
	}
}

func TestKubeconfigConvertedToCRLFTwiceIsReadAsInKubectl(t *testing.T) {
	loaded, err := DecodeKubeconfig("k", []byte(strings.ReplaceAll(shopKubeconfig, "\n", "\r\r\n")))
	if err != nil || loaded.CurrentContext != "café" || loaded.AuthInfos["u"].Token != "hunter2" {
		t.Errorf("got %v, %v", loaded, err)
	}
}
