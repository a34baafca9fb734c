package secretref_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/config/secretref"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type fetchCase struct{ name, reference, want, wantErr string }

// check resolves each reference as Load would for a real setting.
func check(t *testing.T, environ []string, cases []fetchCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c, err := config.Load(t.Context(), config.Sources{
				Environ: append([]string{"ARCADE_API_KEY=" + tc.reference}, environ...),
				Secrets: secretref.Fetch,
			})
			switch {
			case tc.wantErr != "":
				if err == nil || !strings.Contains(err.Error(), tc.wantErr) || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got %v, want an error with %q and no secret", err, tc.wantErr)
				}
			case err != nil:
				t.Error(err)
			case c.Service.Arcade.APIKey != tc.want:
				t.Errorf("got %q, want %q", c.Service.Arcade.APIKey, tc.want)
			}
		})
	}
}

func useCluster(t *testing.T, cluster *rest.Config, namespace string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := testbed.WriteKubeconfig(path, testbed.Context{Name: "home", Namespace: namespace, Config: cluster}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", path)
}

func TestKubernetesSecrets(t *testing.T) {
	cluster, _ := testbed.Clusters(t)
	home, other := cluster.Namespace(t), cluster.Namespace(t)
	for namespace, value := range map[string]string{home: "hunter2", other: "elsewhere"} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "logins"}, StringData: map[string]string{"api.key": value}}
		if _, err := cluster.Client().CoreV1().Secrets(namespace).Create(t.Context(), secret, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	useCluster(t, cluster.Config, home)
	check(t, nil, []fetchCase{
		{name: "own namespace", reference: "encrypted:k8s!n:Logins!k:api.key", want: "hunter2"},
		{name: "named namespace", reference: "encrypted:k8s!n:logins!k:api.key!ns:" + other, want: "elsewhere"},
		{name: "no such key", reference: "encrypted:k8s!n:logins!k:token", wantErr: "no key token, only [api.key]"},
		{name: "no such Secret", reference: "encrypted:k8s!n:absent!k:token", wantErr: `"absent" not found`},
	})
	useCluster(t, cluster.LimitedUser(t, home), home)
	check(t, nil, []fetchCase{{name: "no rights", reference: "encrypted:k8s!n:logins!k:api.key", wantErr: "forbidden"}})

	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	check(t, nil, []fetchCase{{name: "no cluster", reference: "encrypted:k8s!n:logins!k:api.key", wantErr: "not a pod"}})
}

var objects = map[string]string{
	"plain":          "hunter2",
	"team a/all.yml": "arcade:\n  key: hunter2\n",
	"huge":           strings.Repeat("x", 16<<20+1),
}

func objectCases(prefix string) []fetchCase {
	return []fetchCase{
		{name: "whole object", reference: prefix + "!f:plain", want: "hunter2"},
		{name: "one key", reference: prefix + "!f:team a/all.yml!k:arcade.key", want: "hunter2"},
		{name: "no such key", reference: prefix + "!f:team a/all.yml!k:arcade.token", wantErr: "no key arcade.token"},
		{name: "no such object", reference: prefix + "!f:absent", wantErr: "404"},
		{name: "too large", reference: prefix + "!f:huge", wantErr: "larger than 16777216 bytes"},
	}
}

func serveObject(w http.ResponseWriter, r *http.Request) {
	if text, ok := objects[r.PathValue("object")]; ok {
		_, _ = io.WriteString(w, text)
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func TestS3Objects(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /vault/{object...}", func(w http.ResponseWriter, r *http.Request) {
		if signed := r.Header.Get("Authorization"); !strings.Contains(signed, "Credential=tester/") || !strings.Contains(signed, "/eu-west-1/s3/") {
			t.Errorf("signed as %q", signed)
		}
		serveObject(w, r)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_DEFAULTS_MODE": "standard",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL, "AWS_ENDPOINT_URL": server.URL,
	} {
		t.Setenv(name, value)
	}
	check(t, []string{"SECRETS_S3_ENABLED=true", "SECRETS_S3_ENDPOINTURL=" + server.URL, "SECRETS_S3_PATHSTYLEACCESSENABLED=true"},
		objectCases("encrypted:s3!r:eu-west-1!b:vault"))
}

func TestGCSObjects(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"access_token": "made-up", "token_type": "Bearer", "expires_in": 60}`)
	})
	mux.HandleFunc("GET /download/storage/v1/b/vault/o/{object}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer made-up" || r.URL.RawQuery != "alt=media" {
			t.Errorf("asked for %s as %q", r.URL, r.Header.Get("Authorization"))
		}
		serveObject(w, r)
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "tester@example.com", "token_uri": server.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(path, account, 0o600); err != nil {
		t.Fatal(err)
	}
	// A key file ends the search for credentials before any metadata server is asked.
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", path)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	check(t, []string{"SECRETS_GCS_ENDPOINTURL=" + server.URL}, objectCases("encrypted:gcs!b:vault"))
}
