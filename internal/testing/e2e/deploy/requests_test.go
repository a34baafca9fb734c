package deploy_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func TestADeploymentAndItsServiceComeUpAndTakeANewImage(t *testing.T) {
	t.Parallel()
	s := New(t)
	for _, tag := range []string{"reg.test/web:1", "reg.test/web:2"} {
		task := s.East.Deploy(inNamespace(Deployment("web", Runs(tag)), "elsewhere")+serviceNamed("web"), Fields{"namespaceOverride": s.Namespace})
		Equal(t, task.Result.ManifestNamesByNamespace, map[string][]string{s.Namespace: {"service web", "deployment web"}})
		s.East.WaitStable("deployment web")
		Eventually(t, "one pod to run "+tag, func() bool {
			pods, err := s.East.Resource("pod").List(t.Context(), metav1.ListOptions{})
			Must(t, err)
			return len(pods.Items) == 1 && Field(pods.Items[0].Object, "spec.containers.0.image") == tag
		})
	}
	Equal(t, s.East.Names("service"), []string{"web"})
}

func TestListsAreExpanded(t *testing.T) {
	t.Parallel()
	s := New(t)
	items := Parse(t, idle("web", Mounts("prefs"))+"---\n{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: prefs}}]}")
	task := s.East.Run("deployManifest", Fields{"manifests": []any{nil, Fields{"apiVersion": "v1", "kind": "List", "items": items}}})
	checkMount(t, s.East, task, "prefs-v000", apiv1.RuleRequest)
}

func TestAnEmptyRequestGivesOrcaEveryKey(t *testing.T) {
	t.Parallel()
	s := New(t)
	task := s.East.Deploy("")
	Contains(t, string(s.Do(http.MethodGet, "/task/"+task.ID, nil).Body),
		`"manifests":[]`, `"manifestNamesByNamespace":{}`, `"createdArtifacts":[]`, `"boundArtifacts":[]`)
}

func TestTheLastOfTwoEqualNamesCounts(t *testing.T) {
	t.Parallel()
	s := New(t)
	task := s.East.Deploy(ConfigMap("prefs", "first") + ConfigMap("prefs", "last"))
	Contains(t, strings.Join(task.Warnings, "\n"), "/prefs more than once, with different content")
	Equal(t, len(s.East.Deploy(ConfigMap("prefs", "last")+ConfigMap("prefs", "last")).Warnings), 0)
	Equal(t, s.East.Names("configMap"), []string{"prefs-v000"})
	Equal(t, s.East.Field("configMap prefs-v000", "data.value"), "last")
}

func TestADefinitionDeploysWithItsInstances(t *testing.T) {
	t.Parallel()
	s := New(t)
	g := group(t, s, "gadgets", "widgets")
	gadget := object(g+"/v1", "Gadget", "one", "spec: {quota: 3000000, serial: 9007199254740993, ratio: 0.25}")
	// This also leaves the account with a list of kinds that lacks Gadget.
	s.East.Fails("deployManifest", s.East.Manifests(gadget), "does not serve kind Gadget", "CustomResourceDefinition")

	task := s.East.Deploy(gadget + object(g+"/v1", "Widget", "wide", "spec: {}") + CRD(g, "Gadget", "gadgets", "Namespaced") + CRD(g, "Widget", "widgets", "Cluster"))
	Equal(t, task.Result.ManifestNamesByNamespace, map[string][]string{
		s.Namespace: {"Gadget." + g + " one"},
		"":          {"customResourceDefinition gadgets." + g, "customResourceDefinition widgets." + g, "Widget." + g + " wide"},
	})
	for namespace, names := range task.Result.ManifestNamesByNamespace {
		for _, name := range names {
			Equal(t, Get[spinnaker.Manifest](s.Client, Path("manifests", "east", namespace, name)).Status.Stable.State, true)
		}
	}

	Equal(t, s.East.Field("Gadget."+g+" one", "spec"), Fields{"quota": int64(3000000), "serial": int64(9007199254740993), "ratio": 0.25})
	for _, path := range []string{"/task/" + task.ID, Path("manifests", "east", s.Namespace, "gadget."+g+" one")} {
		Contains(t, string(s.Do(http.MethodGet, path, nil).Body), `"spec":{"quota":3000000,"ratio":0.25,"serial":9007199254740993}`)
	}
}

func TestAKindCanBeUsedAsSoonAsItsDefinitionIsDeployed(t *testing.T) {
	t.Parallel()
	s := New(t)
	g := group(t, s, "gadgets")
	s.East.Deploy(CRD(g, "Gadget", "gadgets", "Namespaced"))
	Equal(t, made(s.East.Deploy(object(g+"/v1", "Gadget", "one", "spec: {}"))), "one")
}

func TestANamespaceDeploysWithItsContents(t *testing.T) {
	t.Parallel()
	s := New(t)
	fresh := s.Namespace + "-new"
	removeLater(t, s.East, "namespace", fresh)
	task := s.East.Deploy(idle("web", Mounts("prefs"))+ConfigMap("prefs", "one")+object("v1", "Namespace", fresh, ""), Fields{"namespaceOverride": fresh})
	Equal(t, task.Result.ManifestNamesByNamespace, map[string][]string{"": {"namespace " + fresh}, fresh: {"configMap prefs-v000", "deployment web"}})
}

func TestEachRequestGeneratesItsOwnNames(t *testing.T) {
	t.Parallel()
	s := New(t)
	generated := func(yaml string) string { return strings.Replace(yaml, "{name:", "{generateName:", 1) }
	job := generated(suspendedJob("migrate-", `containers: [{name: main, image: job, args: [""]}]`))
	var reported []string
	for range 2 {
		task := s.East.Deploy(generated(ConfigMap("note-", "one")) + job + job)
		Equal(t, warnings(task), "")
		reported = append(reported, task.Result.ManifestNamesByNamespace[s.Namespace]...)
	}
	var live []string
	for _, kind := range []string{"configMap", "job"} {
		for _, name := range s.East.Names(kind) {
			live = append(live, kind+" "+name)
		}
	}
	slices.Sort(reported)
	Equal(t, len(live), 6)
	Equal(t, reported, live)
}

func TestLabelSelectorsChooseWhatIsDeployed(t *testing.T) {
	t.Parallel()
	s := New(t)
	labelled := func(yaml, tier string) string {
		return strings.Replace(yaml, "metadata: {", "metadata: {labels: {tier: "+tier+"}, ", 1)
	}
	request := labelled(ConfigMap("chosen", "one"), "web") + labelled(ConfigMap("prefs", "one"), "db") + labelled(idle("web", Mounts("prefs")), "web")
	selecting := func(tier string) Fields {
		return Fields{"labelSelectors": Fields{"selectors": []Fields{
			{"kind": "EQUALS", "key": "tier", "values": []string{tier}},
			{"kind": "CONTAINS", "key": manifest.ManagedByLabel, "values": []string{"spinnaker"}},
		}}}
	}
	s.East.Fails("deployManifest", s.East.Manifests(request, selecting("none")), "match none of the 3 manifests", "allowNothingSelected")
	Equal(t, len(s.East.Deploy(request, selecting("none"), Fields{"allowNothingSelected": true}).Result.Manifests), 0)

	task := s.East.Deploy(request, selecting("web"))
	Equal(t, outcomes(task), map[string]apiv1.Outcome{"chosen-v000": apiv1.Created, "prefs": apiv1.Skipped, "web": apiv1.Created})
	Equal(t, s.East.Names("configMap"), []string{"chosen-v000"})
	checkMount(t, s.East, task, "prefs", apiv1.RuleUnbound)
}

func TestWithNoNamespaceAnywhereAnObjectGoesToDefault(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "delivery")
	cluster, _ := testbed.Clusters(t)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, testbed.WriteKubeconfig(kubeconfig, testbed.Context{Name: "bare", Config: cluster.Config}))
	s := New(t, Options{Config: fmt.Sprintf("kubernetes: {enabled: true, accounts: [{name: bare, kubeconfigFile: %q}]}", kubeconfig)})

	name := s.Namespace
	task := s.Account("bare", cluster).Deploy(serviceNamed(name))
	Equal(t, task.Result.ManifestNamesByNamespace, map[string][]string{"default": {"service " + name}})
	Must(t, cluster.Client().CoreV1().Services("default").Delete(t.Context(), name, metav1.DeleteOptions{}))
	Equal(t, s.East.Deploy(serviceNamed(name)).Result.ManifestNamesByNamespace, map[string][]string{s.Namespace: {"service " + name}})
}

func TestAnAccountsNamespaceLimitsRefuseTheWholeRequest(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: `kubernetes: {enabled: true, accounts: [
  {name: only, kubeconfigFile: "$KUBECONFIG", context: east, namespaces: [$NAMESPACE]},
  {name: except, kubeconfigFile: "$KUBECONFIG", context: east, omitNamespaces: [$NAMESPACE]}]}`})
	refused := func(account, yaml string, fields Fields, parts ...string) {
		a := s.Account(account, s.East.Cluster)
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", a.Body("deployManifest", a.Manifests(yaml, fields)), parts...)
	}
	prefs := ConfigMap("prefs", "one")
	refused("only", prefs+inNamespace(serviceNamed("front"), "billing"), nil, "billing", "wrongNamespace")
	refused("only", prefs, Fields{"namespaceOverride": "billing"}, "billing", "wrongNamespace")
	refused("except", prefs, nil, s.Namespace, "omittedNamespace")
	Equal(t, s.East.Names("configMap"), []string{})
	Equal(t, made(s.Account("only", s.East.Cluster).Deploy(prefs)), "prefs-v000")
}

func TestBadInputIsNamedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := New(t)
	good := ConfigMap("prefs", "one")
	body := func(yaml string, fields ...Fields) any {
		return s.East.Body("deployManifest", s.East.Manifests(good+yaml, fields...))
	}
	for cause, request := range map[string]any{
		"not valid JSON":               `[{"deployManifest": `,
		"no operation":                 "[]",
		"unknown operation":            s.East.Body("launchManifest"),
		"north":                        body("", Fields{"account": "north"}),
		"manifests[1].metadata.name":   body("---\n{apiVersion: v1, kind: Service}"),
		"manifests[1].kind":            body("---\n{apiVersion: v1, metadata: {name: front}}"),
		"manifests[1].data.port: must": body(object("v1", "ConfigMap", "ports", "data: {port: 80}")),
	} {
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", request, cause)
	}
	for yaml, parts := range map[string][]string{
		object("nowhere.example.test/v1", "Gizmo", "one", ""): {"Gizmo.nowhere.example.test one", "does not serve"},
		object("extensions/v1beta1", "Ingress", "front", ""):  {"ingress front", "extensions/v1beta1", "networking.k8s.io/v1"},
		object("batch/v1beta1", "CronJob", "sweeper", ""):     {"batch/v1beta1", "use kind CronJob of batch/v1"},
		ConfigMap(strings.Repeat("n", 250), "one"):            {"no room for a version"},
	} {
		s.East.Fails("deployManifest", s.East.Manifests(good+yaml), parts...)
	}
	Equal(t, s.East.Names("configMap"), []string{})
}

func TestWithoutRehearsalARejectionPartWaySaysWhatWasApplied(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: noRehearsal})
	for cause, spec := range map[string]string{"spec.ports[0].port": "ports: [{port: 70000}]", `unknown field "spec.prots"`: "prots: []"} {
		task := s.East.Fails("deployManifest",
			s.East.Manifests(idle("web", Mounts("prefs"))+object("v1", "Service", "front", "spec: {clusterIP: None, "+spec+"}")+ConfigMap("prefs", cause)),
			cause, "in account east", "Applied: configMap "+s.Namespace+"/prefs-v00",
			fmt.Sprintf("Not applied: service %[1]s/front, deployment %[1]s/web", s.Namespace))
		Equal(t, []apiv1.Outcome{task.Changes[0].Outcome, outcomes(task)["front"], outcomes(task)["web"]}, []apiv1.Outcome{apiv1.Created, apiv1.Failed, apiv1.Skipped})
		// Orca would keep a partial result and prefer it after a restart.
		Equal(t, task.Result.Manifests == nil && task.Result.CreatedArtifacts == nil, true)
	}
	Equal(t, s.East.Names("deployment"), []string{})
}
