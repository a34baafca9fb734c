package releases_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/testing/orcareplay"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// pipeline deploys each text in a stage of its own, as Orca would.
func pipeline(s *Service, fields Fields, texts ...string) {
	s.T.Helper()
	var stages []orcareplay.Stage
	for _, yaml := range texts {
		stages = append(stages, orcareplay.Stage{Type: "deployManifest", Context: s.East.Manifests(yaml, Fields{"account": "east", "source": "text"}, fields)})
	}
	orca := &orcareplay.Orca{URL: s.URL}
	_, err := orca.Run(s.T.Context(), orcareplay.Pipeline{Application: Application, Stages: orcareplay.Serial(stages...)})
	Must(s.T, err)
}

func TestOrcasReleasesGoBackOneAtATimeAndArePromotedWhole(t *testing.T) {
	t.Parallel()
	for name, stagesOf := range map[string]func(int) []string{
		"one stage":  func(n int) []string { return []string{config(n) + web(n)} },
		"two stages": func(n int) []string { return []string{config(n), web(n)} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := New(t)
			for n := 1; n <= 3; n++ {
				pipeline(s, nil, stagesOf(n)...)
			}
			s.West.Run("deployRevision", selected(s, "promotion"))
			runs(t, s.West, 3)
			Equal(t, s.West.Names("configMap"), []string{"app-v000"})

			settled(s, s.East.Run("deployRevision", selected(s, "rollback")))
			runs(t, s.East, 2)
			// The revision has what cleanup may have taken.
			s.East.Remove("configMap app-v000")
			settled(s, s.East.Run("deployRevision", selected(s, "rollback")))
			runs(t, s.East, 1)
			s.Refused(http.StatusConflict, http.MethodGet, "/v1/accounts/east/applications/shop/rollback", nil, "no stable revision")

			// What was rolled back to is current again.
			s.East.Deploy(web(1))
			runs(t, s.East, 1)
		})
	}
}

func TestABlueGreenRollbackMovesTheTraffic(t *testing.T) {
	t.Parallel()
	s := New(t)
	const front = "---\n{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {clusterIP: None, selector: {front: 'on'}}}\n"
	managed := Fields{"trafficManagement": Fields{"enabled": true, "options": Fields{"strategy": "bluegreen", "enableTraffic": true, "services": []string{"service front"}}}}
	for n := 1; n <= 2; n++ {
		pipeline(s, managed, front+Workload("ReplicaSet", "web", Runs(fmt.Sprint("reg.test/web:", n))))
	}
	s.East.Run("deployRevision", selected(s, "rollback"))
	serving := s.East.Names("pod", "front=on")
	Equal(t, len(serving), 1)
	Equal(t, s.East.Field("pod "+serving[0], "spec.containers.0.image"), "reg.test/web:1")
}

func TestARevisionHasTheImagesThatWereBound(t *testing.T) {
	t.Parallel()
	s := New(t)
	offer := Fields{"requiredArtifacts": []Fields{{"type": "docker/image", "name": "reg.test/web", "reference": "reg.test/web:7"}}}
	id := s.East.Deploy(idle("web", Runs("reg.test/web")), offer).Revision
	s.West.Run("deployRevision", Fields{"revision": id})
	Equal(t, s.West.Field("deployment web", ImagePath), "reg.test/web:7")
}

func TestARollbackTakesItsSecretFromTheClusterOrFails(t *testing.T) {
	t.Parallel()
	s := New(t)
	first := Fields{"revision": s.East.Deploy(config(1) + Secret("db", "old") + withSecret(1)).Revision}
	second := Fields{"revision": s.East.Deploy(config(2) + Secret("db", "new") + withSecret(2)).Revision}

	Contains(t, warnings(s.East.Run("deployRevision", first)), "goes back from db-v001 to db-v000")
	Equal(t, s.East.Field("deployment web", secretPath), "db-v000")
	s.East.Run("deployRevision", second)
	Equal(t, s.East.Names("secret"), []string{"db-v000", "db-v001"})

	s.East.Remove("secret db-v000")
	s.East.Fails("deployRevision", first, "db is gone", `keep: ["secret db"]`)
	runs(t, s.East, 2)
	s.East.Run("deployRevision", first, Fields{"keep": []string{"secret db"}})
	runs(t, s.East, 1)
	Equal(t, s.East.Field("deployment web", secretPath), "db-v001")
}

func TestARollbackLeavesAnUnversionedSecretAndSaysSo(t *testing.T) {
	t.Parallel()
	s := New(t)
	first := s.East.Deploy(config(1) + Secret("db", "old", unversioned) + withSecret(1)).Revision
	s.East.Deploy(config(2) + Secret("db", "new", unversioned) + withSecret(2))
	Contains(t, warnings(s.East.Run("deployRevision", Fields{"revision": first})), "db has changed since the revision")
	runs(t, s.East, 1)
	Equal(t, s.East.Field("secret db", "data.value"), "bmV3")
}

func TestConfigThatARevisionOnlyNamesIsFoundByItsContent(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Deploy(config(1))
	promotion := Fields{"revision": s.East.Deploy(web(1)).Revision}

	s.West.Deploy(config(0))
	s.West.Fails("deployRevision", promotion, "no version", "content of the revision's app-v000", "--keep configMap/app")
	Equal(t, s.West.Names("deployment"), []string{})
	s.West.Deploy(config(1))
	s.West.Deploy(config(2))
	s.West.Run("deployRevision", promotion)
	Equal(t, s.West.Field("deployment web", MountedPath), "app-v001")
	s.West.Run("deployRevision", promotion, Fields{"keep": []string{"configMap app"}})
	Equal(t, s.West.Field("deployment web", MountedPath), "app-v002")
}

func TestAnUnversionedConfigMapThatARevisionOnlyNamesIsWarnedOfIfItDiffers(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Create(config(1))
	s.West.Create(config(1))
	deployed := s.East.Deploy(web(1))
	settled(s, deployed)
	again := Fields{"revision": deployed.Revision}
	ofSource := func() string {
		return strings.Join(Get[apiv1.Selection](s.Client, "/v1/accounts/east/applications/shop/promotion").Warnings, "\n")
	}
	Equal(t, ofSource(), "")
	Equal(t, warnings(s.West.Run("deployRevision", again)), "")

	s.West.Edit("configMap app", "data: {value: edited}")
	Contains(t, warnings(s.West.Run("deployRevision", again)), "/app has other content than the revision ran with")
	Equal(t, warnings(s.West.Run("deployRevision", again, Fields{"keep": []string{"configMap app"}})), "")
	s.West.Edit("configMap app", `metadata: {annotations: {clouddriver.spinnaker.io/per-account: "true"}}`)
	Equal(t, warnings(s.West.Run("deployRevision", again)), "")

	s.East.Edit("configMap app", "data: {added: key}")
	Contains(t, ofSource(), "/app of account east has changed since the release")
	Contains(t, warnings(s.East.Run("deployRevision", again)), "/app has other content than the revision ran with")
}

func TestAPromotionToAnotherNamespaceCopiesNoSecret(t *testing.T) {
	t.Parallel()
	s := New(t)
	other := s.East.Cluster.Namespace(t)
	promotion := Fields{"revision": s.East.Deploy(config(1) + Secret("db", "ours") + withSecret(1)).Revision, "namespaceOverride": other}
	s.East.Fails("deployRevision", promotion, "secret "+other+"/db does not exist")
	s.East.Deploy(Secret("db", "theirs"), Fields{"namespaceOverride": other})
	planned := Call[apiv1.Plan](s.Client, http.MethodPost, "/v1/plan", s.East.Body("deployRevision", promotion))
	task := s.East.Run("deployRevision", promotion)
	Equal(t, task.Bindings, planned.Bindings)
	Contains(t, outcomes(task.Changes), "secret db skipped: the account has its own", "deployment web created")
	s.Refused(http.StatusConflict, http.MethodGet, "/v1/accounts/east/applications/shop/rollback", nil, "name the namespace")
}

func TestWhatWasChangedByHandIsNotPromoted(t *testing.T) {
	t.Parallel()
	s := New(t)
	const promotion = "/v1/accounts/east/applications/shop/promotion"
	settled(s, s.East.Deploy(config(1)+web(1)))
	s.East.Edit("configMap app-v000", "data: {value: edited}")
	Contains(t, strings.Join(Get[apiv1.Selection](s.Client, promotion).Warnings, "\n"), "app-v000 of account east has changed")
	s.East.Edit("deployment web", `spec: {template: {spec: {containers: [{name: main, image: "reg.test/web:9"}]}}}`)
	s.Refused(http.StatusConflict, http.MethodGet, promotion, nil, "no longer runs", "another image")
}

func TestPlainConfigRestartsItsUsersWhenItChangesAndWhenItGoesBack(t *testing.T) {
	t.Parallel()
	s := New(t)
	const reader = `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
`
	auto, bystander := options(t, "versioning: auto"), idle("bystander", Runs("reg.test/other:1"))
	template := func(name string) string { return fmt.Sprint(s.East.Field("deployment "+name, "spec.template")) }

	first := s.East.Deploy(reader+config(1)+web(1)+bystander, auto)
	Contains(t, outcomes(first.Changes), "configMap app created: it keeps its plain name, because role reader lets a program read it")
	before, unconcerned := template("web"), template("bystander")
	s.East.Deploy(reader+config(1)+web(1), auto)
	s.East.Deploy(web(1), auto)
	Equal(t, template("web"), before)

	s.East.Deploy(reader+config(2)+web(1)+bystander, auto)
	Equal(t, []bool{template("web") == before, template("bystander") == unconcerned}, []bool{false, true})
	s.East.Run("deployRevision", Fields{"revision": first.Revision})
	runs(t, s.East, 1)
	Equal(t, template("web"), before)
	Equal(t, strings.Join(s.East.Names("configMap"), " "), "app")
}

func TestARollbackSaysThatAJobRunsAgain(t *testing.T) {
	t.Parallel()
	s := New(t)
	first := Fields{"revision": s.East.Deploy(service("front") + job("migrate", "EXIT_CODE=0")).Revision}
	Equal(t, warnings(s.East.Run("deployRevision", first)), "")
	s.East.Remove("job migrate")
	s.East.Run("deployRevision", first, Fields{"keep": []string{"job migrate"}})
	Equal(t, s.East.Names("job"), []string{})
	Contains(t, warnings(s.East.Run("deployRevision", first)), "migrate runs again")
}

func TestAPromotionLeavesEachAccountItsPerAccountConfig(t *testing.T) {
	t.Parallel()
	const perAccount = `clouddriver.spinnaker.io/per-account: "true"`
	s := New(t)
	mounted := func(a *Account) []any {
		return []any{a.Field("deployment web", ImagePath), a.Field("configMap "+a.Field("deployment web", MountedPath).(string), "data.value")}
	}
	promotion := Fields{"revision": s.East.Deploy(ConfigMap("app", "east", perAccount) + web(2)).Revision}
	s.West.Fails("deployRevision", promotion, "/app does not exist in account west", "each account has its own")
	Equal(t, s.West.Find("deployment web") == nil, true)

	s.West.Deploy(ConfigMap("app", "west", perAccount) + web(1))
	promoted := s.West.Run("deployRevision", promotion)
	Equal(t, mounted(s.West), []any{"reg.test/web:2", "west"})

	s.East.Deploy(ConfigMap("app", "east, changed", perAccount) + web(3))
	s.East.Run("deployRevision", Fields{"revision": promoted.Revision})
	Equal(t, mounted(s.East), []any{"reg.test/web:2", "east, changed"})
	s.East.Run("deployRevision", promotion)
	Equal(t, mounted(s.East), []any{"reg.test/web:2", "east"})
}

func TestAPromotionSaysThatItMakesASecondCopy(t *testing.T) {
	t.Parallel()
	s := New(t)
	theirs := Fields{"namespaceOverride": s.West.Cluster.Namespace(t)}
	s.West.Deploy(config(1)+web(1), theirs)
	promotion := Fields{"revision": s.East.Deploy(config(2) + web(2)).Revision}
	Equal(t, warnings(s.West.Run("deployRevision", promotion, theirs)), "")
	Contains(t, warnings(s.West.Run("deployRevision", promotion)), "/web is a second copy", fmt.Sprint(theirs["namespaceOverride"], "/web stays"))
	Equal(t, warnings(s.West.Run("deployRevision", promotion)), "")
}

func TestPerAccountConfigStaysWhereOnlyTheTargetMarksIt(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.West.Deploy(config(1))
	s.West.Deploy(ConfigMap("app", "west", `clouddriver.spinnaker.io/per-account: "true"`))
	holds := s.East.Deploy(config(1) + web(1)).Revision
	onlyNames := s.East.Deploy(web(2)).Revision
	for _, id := range []string{holds, onlyNames} {
		s.West.Run("deployRevision", Fields{"revision": id})
		Equal(t, s.West.Field("deployment web", MountedPath), "app-v001")
	}
}

func TestOnlyMustNameWhatTheRevisionsHold(t *testing.T) {
	t.Parallel()
	s := New(t)
	id := s.East.Deploy(config(1) + web(1)).Revision
	for _, wrong := range []apiv1.Object{{Kind: "configMap", Namespace: s.Namespace, Name: "app-v000"}, {Kind: "configMap", Name: "app"}} {
		body := s.East.Body("deployRevision", Fields{"revision": id, "only": []apiv1.Object{wrong}})
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", body, "only names", "with no version")
	}
	for _, nothing := range [][]any{{}, {nil}} {
		body := s.East.Body("deployRevision", Fields{"revision": id, "only": nothing})
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", body, "only: names nothing")
	}
	task := s.West.Run("deployRevision", Fields{"revision": id, "only": []apiv1.Object{{Kind: "ConfigMap", Namespace: s.Namespace, Name: "app"}}})
	Equal(t, len(task.Changes), 1)
}
