package accounts_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/account/cloud/cloudtest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// managed puts a cloud's authentication in front of a real cluster, whose name there is "prod".
func managed(t *testing.T, cloud *cloudtest.Cloud, cluster *testbed.Cluster) *rest.Config {
	proxy, err := testbed.Forwarder(cluster.Config)
	Must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The API server refuses any other token by itself.
		if _, err := cloud.Identify(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), "prod"); err == nil {
			r.Header.Set("Authorization", "Bearer "+cluster.Config.BearerToken)
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func TestCloudKubeconfigsDeployWithoutTheirPrograms(t *testing.T) {
	cloud := cloudtest.New(t)
	cloud.GivePodIdentity(t)
	cluster, _ := testbed.Clusters(t)
	front, dir := managed(t, cloud, cluster), t.TempDir()
	login := func(line string) string {
		words := strings.Fields(line)
		return kubeconfig(front, "", fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: %q, args: %s}`,
			filepath.Join(dir, "absent", words[0]), strings.ReplaceAll(fmt.Sprintf("%q", words[1:]), `" "`, `", "`)))
	}
	const eks, aks = "aws eks get-token --cluster-name prod --role ", "kubelogin get-token --server-id " + cloudtest.AKSServer
	settings := fmt.Sprintf("clouddriver.accounts.cloudLogins: [{cloud: eks, hosts: [127.0.0.1], roles: [%q]}]\nkubernetes.accounts:\n", cloudtest.RoleARN("stored"))
	for name, line := range map[string]string{
		"eks": eks + cloudtest.RoleARN("deployer"), "gke": "gke-gcloud-auth-plugin", "aks": aks + " -l workloadidentity",
		"refused": eks + cloudtest.RoleARN("forbidden"),
	} {
		settings += fmt.Sprintf("- {name: %s, kubeconfigFile: %q}\n", name, write(t, filepath.Join(dir, name), login(line)))
	}
	s := New(t, Options{Config: settings})
	s.Refused(http.StatusBadRequest, http.MethodPost, "/credentials", definition("stored", login(eks+cloudtest.RoleARN("deployer"))), "cloudLogins")
	Call[any](s.Client, http.MethodPost, "/credentials", definition("stored", login(eks+cloudtest.RoleARN("stored"))))
	Call[any](s.Client, http.MethodPost, "/credentials", definition("secret", login(aks+" -l spn --client-id app --client-secret "+cloudtest.ClientSecret)))
	Equal(t, cloud.Issued(), []string{})

	here := Fields{"namespaceOverride": s.Namespace}
	deployAll := func(value string) {
		for _, name := range []string{"eks", "gke", "aks", "stored", "secret"} {
			a := s.Account(name, cluster)
			a.Deploy(ConfigMap(name, value), here)
		}
	}
	deployAll("first")
	Equal(t, cloud.Issued(), []string{"web>pod", "web>pod>deployer", "gke-pod", "federated>pod-client", "web>pod>stored", "secret>app"})

	// The first round meets a 401, and the second finds that its credentials have ended.
	const life = 2 * time.Second
	cloud.SetLife(life)
	cloud.RotatePodToken(t)
	cloud.Revoke()
	deployAll("after a revocation")
	cloud.SetLife(time.Hour)
	time.Sleep(life)
	deployAll("after their end")
	Equal(t, len(s.East.Names("configMap", "app.kubernetes.io/name=shop")), 15)

	refused := s.Account("refused", cluster)
	refused.Fails("deployManifest", refused.Manifests(ConfigMap("a", "1"), here), "the EKS login failed", "AccessDenied")
	states := statesOf(s.Client)
	Equal(t, states["eks"].State, apiv1.AccountOK)
	Equal(t, states["refused"].State, apiv1.AccountUnauthorized)
	checked := run(t, 0, "config", "check", "--config", s.ConfigFile)
	Contains(t, checked, "account refused", "AccessDenied")
	lacks(t, "the check", checked, "not installed")
	written := s.Log() + s.Tables() + checked
	for _, secret := range cloud.Secrets() {
		lacks(t, "the log, a table or the check", written, secret)
	}
}
