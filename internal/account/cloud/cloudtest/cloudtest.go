// Package cloudtest stands in, on loopback, for the token services of AWS, Google and
// Microsoft. It takes only requests in their documented formats.
package cloudtest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Cloud is all three providers.
type Cloud struct {
	URL string
	// PodToken is the file of the pod's own token, which each provider trusts.
	PodToken string

	mu      sync.Mutex
	life    time.Duration
	down    bool
	grants  map[string]grant
	issued  []string
	secrets []string
}

// grant is what a token or an access key stands for.
type grant struct {
	who     string
	expires time.Time
	// secret and session go with an access key.
	secret, session string
}

// New starts a Cloud and points the process's variables at it, so that no SDK looks for a
// metadata server or calls a real provider. The test therefore cannot be parallel.
func New(t *testing.T) *Cloud {
	home := t.TempDir()
	c := &Cloud{PodToken: filepath.Join(home, "pod-token"), life: time.Hour, grants: map[string]grant{}}
	c.RotatePodToken(t)
	c.grants[AWSKeyID] = grant{who: "aws-user", secret: AWSSecret, expires: time.Now().Add(time.Hour)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", c.sts)
	mux.HandleFunc("GET /v1/credentials", c.podIdentityAgent)
	mux.HandleFunc("POST /google/token", c.googleToken)
	mux.HandleFunc("GET /computeMetadata/v1/instance/service-accounts/default/token", c.googleMetadata)
	mux.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", c.googleImpersonation)
	mux.HandleFunc("POST /{tenant}/oauth2/v2.0/token", c.entra)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL

	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		switch family, _, _ := strings.Cut(name, "_"); family {
		case "AWS", "GOOGLE", "CLOUDSDK", "GCE", "AZURE", "AAD":
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"HOME": home, "AWS_CONFIG_FILE": filepath.Join(home, "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "none"),
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": c.URL, "AWS_MAX_ATTEMPTS": "1",
		"AWS_ENDPOINT_URL": c.URL, "AWS_ENDPOINT_URL_STS": c.URL,
		"GCE_METADATA_HOST": strings.TrimPrefix(c.URL, "http://"), "CLOUDSDK_AUTH_TOKEN_HOST": c.URL + "/google/token",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS": c.URL, "AZURE_AUTHORITY_HOST": c.URL + "/",
	} {
		t.Setenv(name, value)
	}
	return c
}

// GivePodIdentity sets the variables that EKS's and AKS's webhooks give a pod.
func (c *Cloud) GivePodIdentity(t *testing.T) {
	t.Setenv("AWS_ROLE_ARN", RoleARN("pod"))
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", c.PodToken)
	t.Setenv("AZURE_CLIENT_ID", "pod-client")
	t.Setenv("AZURE_TENANT_ID", Tenant)
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", c.PodToken)
}

// UsePodIdentityAgent sets the variables of EKS Pod Identity, in place of those of a web identity.
func (c *Cloud) UsePodIdentityAgent(t *testing.T) {
	t.Setenv("AWS_ROLE_ARN", "")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", c.URL+"/v1/credentials")
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", c.PodToken)
}

// RotatePodToken does as the kubelet does. The old token is refused from then on.
func (c *Cloud) RotatePodToken(t testing.TB) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.WriteFile(c.PodToken, []byte(c.newSecret()), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (c *Cloud) isPodToken(token string) bool {
	current, err := os.ReadFile(c.PodToken)
	return err == nil && string(current) == token
}

// SetLife sets how long the credentials last that are issued from now on.
func (c *Cloud) SetLife(life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.life = life
}

// SetDown makes every answer a 503, or ends that.
func (c *Cloud) SetDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
}

// Revoke ends all that has been issued.
func (c *Cloud) Revoke() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grants = map[string]grant{AWSKeyID: c.grants[AWSKeyID]}
}

// Issued returns to whom credentials have been issued, in order.
func (c *Cloud) Issued() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string{}, c.issued...)
}

// Secrets returns every token and key that has existed.
func (c *Cloud) Secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string{AWSSecret, ClientSecret, "k8s-aws-v1."}, c.secrets...)
}

// Identify does a cluster's part: it returns who a bearer token stands for there.
func (c *Cloud) Identify(token, cluster string) (who string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if signed, ok := strings.CutPrefix(token, "k8s-aws-v1."); ok {
		return c.identifyAWS(signed, cluster)
	}
	g, err := c.find(token)
	return g.who, err
}

func (c *Cloud) find(key string) (grant, error) {
	g := c.grants[key]
	if !time.Now().Before(g.expires) {
		return grant{}, errors.New("it is unknown, or has expired")
	}
	return g, nil
}

func (c *Cloud) newSecret() string {
	c.secrets = append(c.secrets, rand.Text())
	return c.secrets[len(c.secrets)-1]
}

func (c *Cloud) issue(g grant) (key string, expires time.Time) {
	key, g.expires = c.newSecret(), time.Now().Add(c.life)
	c.grants[key] = g
	c.issued = append(c.issued, g.who)
	return key, g.expires
}

// sendToken answers as RFC 6749 has it.
func (c *Cloud) sendToken(w http.ResponseWriter, who string) {
	token, _ := c.issue(grant{who: who})
	sendJSON(w, http.StatusOK, map[string]any{"access_token": token, "token_type": "Bearer", "expires_in": int(c.life.Seconds())})
}

func sendJSON(w http.ResponseWriter, status int, answer map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// The client reports an answer that did not arrive.
	_ = json.NewEncoder(w).Encode(answer)
}
