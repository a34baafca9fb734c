package fleet_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func twoKeys(kind, name, field, region string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s}, %s: {same: shared-value, region: %s}}\n", kind, name, field, region)
}

func TestTheKeyThatDiffersIsNamedAndOnlyAConfigMapsValuesAreShown(t *testing.T) {
	t.Parallel()
	all := Grants{"east": "READ", "west": "READ"}
	fiat := NewFiat(t, map[string]FiatUser{"anonymous": {Admin: true}, "reader": {Accounts: all, Applications: Grants{"web": "READ"}}})
	s := New(t, Options{Config: fiat.Config()})
	for _, a := range []*Account{s.East, s.West} {
		a.Deploy(twoKeys("ConfigMap", "prefs", "data", "region-"+a.Name) + twoKeys("Secret", "login", "stringData", "hush-"+a.Name))
		a.Create(idle("web", Mounts("prefs-v000")+", imagePullSecrets: [{name: login-v000}]"))
	}
	// No workload wants this one yet.
	s.East.Deploy(twoKeys("ConfigMap", "prefs", "data", "region-west"))
	keys := func(d apiv1.Drift) string {
		return fmt.Sprint(each(d.Differences, func(d apiv1.Difference) string { return fmt.Sprint(d.Name, d.Keys) }))
	}
	settles(s, "/v1/drift", "", keys, "[prefs[region] login[region]]")

	const route = "/v1/config-diff?from=east&to=west&config="
	prefs, login := Get[apiv1.ConfigDiff](s.Client, route+"configMap/prefs"), s.Do(http.MethodGet, route+"secret/login", nil)
	Contains(t, prefs.Diff, "--- east: prefs-v000", "-  region: region-east", "+  region: region-west")
	Equal(t, Get[apiv1.ConfigDiff](s.Client, route+"configMap/prefs&fromReference=prefs-v001").Keys, []string{})
	Contains(t, string(login.Body), `"keys":["region"]`)
	Equal(t, strings.Contains(string(login.Body)+s.Tables(), "hush"), false)
	s.Refused(http.StatusNotFound, http.MethodGet, route+"configMap/none", nil, "east", "none")
	s.Refused(http.StatusBadRequest, http.MethodGet, route+"deployment/web", nil, "configMap or a secret")

	// The workload is this reader's, and its config is another application's.
	reader := s.As("reader")
	reader.Refused(http.StatusForbidden, http.MethodGet, route+"configMap/prefs", nil)
	Equal(t, each(list[apiv1.Drift](s, reader, "/v1/drift", "").Items, keys), []string{"[prefs[] login[]]"})
}

func TestTheGateFailsOnAMissingWorkloadAndPassesWhatIsMeantToDiffer(t *testing.T) {
	t.Parallel()
	s := New(t)
	const both = "account=east&account=west"
	s.East.Deploy(ConfigMap("region", "east") + idle("web", Mounts("region")))
	settles(s, "/v1/drift", both, differences, "web: missing-workload [west=]")
	settles(s, "/v1/drift", "", differences)
	settles(s, "/v1/drift", both+"&application=typo", differences, ": missing-workload [east= west=]")
	settles(s, "/v1/drift", both+"&application=typo&only=image", differences, ": missing-workload [east= west=]")
	elsewhere := Get[apiv1.List[apiv1.Drift]](s.Client, "/v1/drift?namespace=typo&"+both)
	Equal(t, each(elsewhere.Items, differences), []string{": missing-workload [east= west=]"})

	s.West.Deploy(ConfigMap("region", "west") + idle("web", Mounts("region")))
	settles(s, "/v1/drift", both, differences, "web: config [east=region-v000 west=region-v000]")
	settles(s, "/v1/drift", both+"&only=image,rollout", differences)
	settles(s, "/v1/drift", both+"&ignore=configmap/region", differences)
	s.West.Deploy(ConfigMap("region", "west", `clouddriver.spinnaker.io/per-account: "true"`))
	settles(s, "/v1/drift", both, differences)
	s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/drift?only=images", nil, "images", "missing-workload")
	s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/drift?ignore=region", nil, "configMap/prefs")
	s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/drift?only=missing-workload", nil, "accounts that are named")
	s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/config-diff?config=configMap/region&from=east", nil, "both sides")
	s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/inventory?at=2999-01-01T00:00:00Z", nil, "future")
	for query, want := range map[string]string{
		"drift?application=typo": "match no workload", "inventory?stale=true&config=secret/typo": "stale or not", "inventory?image=1.4": "a tag alone",
		"inventory?image=sha256:ab": "by a tag", "timeline?account=east&object=deployment/typo": "no namespace",
	} {
		Contains(t, strings.Join(Get[apiv1.List[Fields]](s.Client, "/v1/"+query).Warnings, "\n"), want)
	}

	// As kubectl apply leaves it.
	s.West.Edit("configMap region-v000", `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"value": "x"}}'}}, data: {value: x}}`)
	settles(s, "/v1/drift", both, differences, "web: edited [west=region-v000]")
}

func TestEachChangeIsCreditedToWhoMadeItAndOneByHandIsMarked(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		s := New(t, Options{Database: database})
		anonymous := s.Client
		step := func(user string, do func(), want string) {
			t.Helper()
			s.Client = anonymous.As(user)
			do()
			settles(s, "/v1/inventory", "account=east", func(w apiv1.Workload) string {
				return fmt.Sprint(w.Tag, " ", w.Version, " ", w.Release, " ", w.User, " ", w.LastChange.User+w.LastChange.Tool, " ", w.Edited)
			}, want)
		}
		// As a Helm chart has it, the version label is on the workload and on its template.
		chart := func(tag string) string {
			label := "app.kubernetes.io/version: v" + tag
			return strings.NewReplacer("annotations:", "labels: {"+label+"}, annotations:", "{metadata: {labels: {", "{metadata: {labels: {"+label+", ").Replace(idle("web", Runs("reg.test/web:"+tag)))
		}
		step("ada", func() { s.East.Deploy(chart("1"), release("r1")) }, "1 v1 r1 ada ada false")
		step("ada", func() { s.East.Deploy(chart("2"), release("r2")) }, "2 v2 r2 ada ada false")
		beforeUndo := time.Now()
		step("bob", func() {
			s.East.Run("undoRolloutManifest", s.East.Target("deployment web", Fields{"numRevisionsBack": 1}))
		}, "1 v1 r1 ada bob false")
		settles(s, "/v1/drift", "", differences)

		step("", func() { s.East.Edit("deployment web", "spec: {template: {spec: {hostname: edited}}}") }, "1 v1 r1 ada fleet.test true")
		settles(s, "/v1/drift", "", differences, "web: edited [east=web]")
		s.Client = anonymous.As("cy")
		s.East.Run("rollingRestartManifest", s.East.Target("deployment web"))
		s.East.Deploy(service("other"))
		settles(s, "/v1/drift", "", differences, "web: edited [east=web]")

		settles(s, "/v1/inventory", "account=east&at="+url.QueryEscape(beforeUndo.Format(time.RFC3339Nano)), func(w apiv1.Workload) string { return w.Tag + " " + w.Release }, "2 r2")
		tooEarly := list[apiv1.Workload](s, s.Client, "/v1/inventory", "account=east&at=2020-01-01T00:00:00Z")
		Contains(t, tooEarly.Unreachable[0].Error, "history of account east begins")

		s.East.Remove("deployment web")
		event := func(e apiv1.Event) string { return fmt.Sprint(e.Kind, " ", e.User+e.Tool, " ", e.Release) }
		want := []string{"gone  ", "operation cy ", "outside fleet.test ", "operation bob ", "operation ada r2", "operation ada r1"}
		settles(s, "/v1/timeline", "account=east&object=deploy/web&pageSize=2", event, want...)
		settles(s, "/v1/timeline", "application=shop", event, append([]string{want[0], "operation cy "}, want[1:]...)...)
		s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/timeline?object=deployment/web", nil, "one account")
	})
}

func service(name string) string {
	return "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {clusterIP: None}}\n"
}

func TestWhoIsStillOnAnOldVersionOfASecret(t *testing.T) {
	t.Parallel()
	s := New(t)
	user := func(name string) string { return idle(name, Mounts("prefs")+", imagePullSecrets: [{name: db}]") }
	s.East.Deploy(ConfigMap("prefs", "one") + Secret("db", "old") + user("api") + user("web"))
	s.East.Deploy(Secret("db", "new"))
	s.East.Deploy(user("web"))
	stale := settles(s, "/v1/inventory", "config=secret/db&stale=true", workloadName, "east deployment api")
	Equal(t, stale[0].Configs[1].SupersededBy, "db-v001")
	settles(s, "/v1/inventory", "config=configMap/prefs&stale=true", workloadName)
	settles(s, "/v1/inventory", "config=secret/db-v001", workloadName, "east deployment web")

	// After a roll-back, the highest number is the stale one.
	s.Await(s.As("bob").Submit("", s.East.Body("deployManifest", s.East.Manifests(Secret("db", "old")))))
	settles(s, "/v1/inventory", "stale=true", workloadName, "east deployment web")
	settles(s, "/v1/timeline", "account=east&object=secret/db", func(e apiv1.Event) string { return e.User + " " + e.Objects[0].Name },
		"bob db-v000", "anonymous db-v001", "anonymous db-v000")
	first := Get[apiv1.List[apiv1.Artifact]](s.Client, "/v1/artifacts?name=db").Items[0]
	Equal(t, []string{first.User, first.LastChange.User}, []string{"anonymous", "bob"})
}

func TestThePastHasTheHealthOfThatTime(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		s := New(t, Options{Database: database})
		state := func(w apiv1.Workload) string {
			return fmt.Sprint(w.Health, each(w.Running, func(r apiv1.Running) string { return fmt.Sprint(r.Ready, "/", r.Pods) }))
		}
		then := map[string]time.Time{}
		reaches := func(want string) {
			settles(s, "/v1/inventory", "account=east", state, want)
			then[want] = time.Now()
		}
		s.East.Deploy(Deployment("web", Runs("reg.test/web:1")))
		reaches("stable[1/1]")
		s.East.Run("pauseRolloutManifest", s.East.Target("deployment web"))
		reaches("paused[1/1]")
		for want, at := range then {
			settles(s, "/v1/inventory", "account=east&at="+url.QueryEscape(at.Format(time.RFC3339Nano)), state, want)
		}
	})
}
