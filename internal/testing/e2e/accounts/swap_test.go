package accounts_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestWhatJavaPutInThePodsNamespaceIsNotCopiedOrMissed(t *testing.T) {
	t.Parallel()
	cluster, _ := testbed.Clusters(t)
	pods := cluster.Namespace(t)
	file := write(t, filepath.Join(t.TempDir(), "kubeconfig"), withToken(cluster.Config, ""))
	s := New(t, Options{
		Namespace: pods, Environ: []string{"KUBERNETES_SERVICE_HOST=cluster.test", "POD_NAMESPACE=" + pods},
		Config: fmt.Sprintf(`kubernetes.accounts: [{name: unsure, kubeconfigFile: %[1]q},
  {name: as-java, kubeconfigFile: %[1]q, defaultNamespace: $NAMESPACE}, {name: moved, kubeconfigFile: %[1]q, defaultNamespace: default}]`, file),
	})
	unsure, asJava, moved := s.Account("unsure", cluster), s.Account("as-java", cluster), s.Account("moved", cluster)
	// Every test shares the namespace default, so the names are this one's own.
	name := pods
	job := fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {generateName: %s-},
  spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`, name)
	identity := func(name string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, labels: {of: %s}}}", name, pods)
	}
	web := Fields{"manifestName": "deployment " + name}
	asJava.Deploy(Deployment(name, Mounts("prefs")) + ConfigMap(name, "1"))
	asJava.Deploy(identity(name))
	asJava.Run("runJob", Fields{"manifest": Parse(t, job)[0]})
	s.East.Get("deployment " + name)

	advice := "Set defaultNamespace of account unsure to " + pods + " or default"
	unsure.Fails("deployManifest", unsure.Manifests(Deployment(name, Mounts("prefs"))), advice)
	unsure.Fails("deployManifest", unsure.Manifests(ConfigMap(name, "2")), name+"-v000", advice)
	unsure.Fails("runJob", Fields{"manifest": Parse(t, job)[0]}, advice)
	unsure.Fails("deleteManifest", web, advice)
	unsure.Fails("rollingRestartManifest", web, advice)
	selectors := Fields{"selectors": []Fields{{"kind": "EQUALS", "key": "of", "values": []string{pods}}}}
	unsure.Fails("deleteManifest", Fields{"mode": "label", "kinds": []string{"serviceAccount"}, "labelSelectors": selectors}, advice)
	s.Refused(http.StatusBadRequest, http.MethodPost, "/v1/plan", unsure.Body("deployManifest", unsure.Manifests(Deployment(name, Mounts("prefs")))), advice)

	// A named namespace, a new object and one that is in both are in no doubt.
	unsure.Deploy(Deployment(name, Mounts("prefs")), Fields{"namespaceOverride": pods})
	moved.Deploy(identity(name))
	for _, name := range []string{name, name + "-new"} {
		Equal(t, unsure.Deploy(identity(name)).Result.CreatedArtifacts[0].Location, "default")
		unsure.Run("deleteManifest", Fields{"manifestName": "serviceAccount " + name})
	}
}

func TestAnExecPluginThatIsMissingOrFailsIsNamedAtOnce(t *testing.T) {
	t.Parallel()
	cluster, _ := testbed.Clusters(t)
	dir := t.TempDir()
	runs := filepath.Join(dir, "runs")
	const credential = `{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "t"}}`
	settings := "kubernetes.accounts:\n"
	for name, command := range map[string]string{
		"missing": "no-such-plugin",
		"failing": fmt.Sprintf(`sh, args: [-c, 'echo >> "$0"; exit 3', %q]`, runs),
		"garbled": `echo, args: ['{"token": "hunter2"}']`,
		"working": "echo, args: ['" + credential + "']",
	} {
		user := "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: " + command + "}"
		settings += fmt.Sprintf("- {name: %s, kubeconfigFile: %q}\n", name, write(t, filepath.Join(dir, name), kubeconfig(cluster.Config, "", user)))
	}
	s := New(t, Options{Config: settings})
	Contains(t, s.Log(), "no-such-plugin is not installed")
	causes := map[string]string{
		"missing": "the exec plugin no-such-plugin is not installed",
		"failing": "the exec plugin sh failed: executable sh failed with exit code 3",
		"garbled": "the exec plugin echo failed: ",
	}
	for name, cause := range causes {
		a := s.Account(name, cluster)
		task := a.Fails("deployManifest", a.Manifests(ConfigMap("a", "1")+Deployment("web", Mounts("prefs")), Fields{"namespaceOverride": s.Namespace}), cause)
		lacks(t, "the task", task.Error, "hunter2")
	}
	marks, err := os.ReadFile(runs)
	Must(t, err)
	if len(marks) > 4 {
		t.Errorf("the plugin ran %d times for one task", len(marks))
	}

	checked := run(t, 0, "config", "check", "--config", s.ConfigFile)
	for name, cause := range causes {
		Contains(t, checked, "account "+name+": no credentials: "+cause)
	}
	lacks(t, "the check", checked, "account working:")
	lacks(t, "the check and the log", checked+s.Log(), "hunter2")
}

// reporting leads to a cluster, but gives another version for it.
func reporting(t *testing.T, cluster *rest.Config, version string) *rest.Config {
	proxy, err := testbed.Forwarder(cluster)
	Must(t, err)
	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"gitVersion": %q}`, version) })
	server := httptest.NewTLSServer(routes)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, BearerToken: cluster.BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func TestAClusterThatCannotValidateFieldsIsNamed(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Contexts: func(s *Service) map[string]*rest.Config {
		return map[string]*rest.Config{
			"east": reporting(t, s.East.Cluster.Config, "v1.24.17-eks-5e0fdde"), "west": reporting(t, s.West.Cluster.Config, "v1.25.0-gke.1"),
		}
	}})
	const warning = "runs Kubernetes 1.24.17, which cannot validate fields"
	Contains(t, strings.Join(s.East.Deploy(Deployment("web", Mounts("prefs"))).Warnings, "\n"), warning)
	patch := s.East.Target("deployment web", Fields{"patchBody": Fields{"spec": Fields{"replicas": 0}}, "options": Fields{"mergeStrategy": "merge"}})
	Contains(t, strings.Join(s.East.Run("patchManifest", patch).Warnings, "\n"), warning)
	plan := wantStatus(s.Client, http.StatusOK, http.MethodPost, "/v1/plan", s.East.Body("deployManifest", s.East.Manifests(Deployment("web", Mounts("prefs")))))
	Contains(t, string(plan.Body), warning)
	deployed := s.West.Deploy(Deployment("web", Mounts("prefs")))
	Equal(t, deployed.State, apiv1.TaskSucceeded)
	lacks(t, "the task", strings.Join(deployed.Warnings, "\n"), "cannot validate")
}

func TestAccountStorageCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: "account.storage.enabled: false"})
	sent := definition("sent", withToken(s.East.Cluster.Config, s.Namespace))
	s.Refused(http.StatusForbidden, http.MethodPost, "/credentials", sent, "account.storage.enabled")
	s.Refused(http.StatusForbidden, http.MethodPost, providers, provider("sent", s.East.Cluster.Config), "account.storage.enabled")
	Equal(t, accountNames(s.Client), []string{"east", "west"})
}

// The service is a process here, because Go reads the proxy variables only once.
func TestFiatAndFront50AreCalledDirectlyUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	for _, useProxy := range []bool{false, true} {
		var direct, proxied atomic.Int32
		answering := func(calls *atomic.Int32) *httptest.Server {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				_, _ = fmt.Fprint(w, `{"admin": true, "config": {}}`)
			}))
			t.Cleanup(server.Close)
			return server
		}
		// This address leads to loopback too, but Go does not exempt it from the proxy.
		address := strings.Replace(answering(&direct).URL, "127.0.0.1", "0.0.0.0", 1)
		dir := t.TempDir()
		settings := write(t, filepath.Join(dir, "clouddriver.yml"), fmt.Sprintf(
			"{kubernetes.enabled: false, services: {fiat: &both {enabled: true, baseUrl: %q, useProxy: %t}, front50: *both}}", address, useProxy))
		args := []string{"--config=" + settings, "--database=sqlite://" + filepath.Join(dir, "db")}
		replica, err := testbed.NewReplica(testbed.Binary(t), filepath.Join(dir, "log"), args,
			"HTTP_PROXY="+answering(&proxied).URL, "NO_PROXY=", "no_proxy=")
		Must(t, err)
		t.Cleanup(replica.Kill)
		Must(t, replica.Start(t.Context()))

		wantStatus(Client{T: t, URL: replica.URL}, http.StatusOK, http.MethodGet, "/projects/shop/clusters", nil)
		Equal(t, map[bool]int32{false: direct.Load(), true: proxied.Load()}, map[bool]int32{useProxy: 2, !useProxy: 0})
	}
}
