package releases_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestEveryChangeLeavesALineThatOutlivesItsTask(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		s := New(t, Options{Database: database})
		s.Client = s.As("ada").With("X-SPINNAKER-EXECUTION-ID", "run-1")
		first := settled(s, s.East.Deploy(config(1)+web(1), options(t, "release: '1.10'")))
		second := settled(s, s.East.Deploy(config(2)+web(2)))
		s.East.Run("rollingRestartManifest", s.East.Target("deployment web"))
		s.East.Fails("deployManifest", s.East.Manifests(Deployment("web", "containers: []")))
		s.Query("DELETE FROM cd_tasks")

		var lines []string
		for _, r := range history(s, "account=east&application=shop") {
			lines = append(lines, fmt.Sprint(r.Operation, " ", r.Release, " ", r.User, " ", r.Execution, " ", r.Outcome, " ", r.Images))
		}
		Equal(t, lines, []string{
			"rollingRestartManifest  ada run-1 applied [reg.test/web:2]",
			"deployManifest  ada run-1 stable [reg.test/web:2]",
			"deployManifest 1.10 ada run-1 stable [reg.test/web:1]",
		})
		Equal(t, len(history(s, "image=reg.test/web")), 3)
		Equal(t, history(s, "image=reg.test/web:1")[0].ID, first)
		page := Get[apiv1.List[apiv1.Revision]](s.Client, "/v1/revisions?pageSize=2")
		Equal(t, history(s, "pageToken="+page.NextPageToken)[0].ID, first)

		detail := Get[apiv1.RevisionDetail](s.Client, "/v1/revisions/"+second+"?diff="+first)
		Contains(t, detail.Diff, "-  value: config 1", "+  value: config 2", "image: reg.test/web:2")
		Equal(t, []string{detail.Bindings[0].Reference, string(detail.Bindings[0].Rule)}, []string{"app-v001", "request"})
		s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/revisions?since=tuesday", nil, "since", "tuesday")
	})
}

func TestTheServiceFindsOutcomesWithNobodyAsking(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Deploy(job("broken", "EXIT_CODE=1"))
	s.East.Deploy(Deployment("late", Mounts("absent")))
	s.East.Deploy(web(1))
	Eventually(t, "the outcomes", func() bool {
		return strings.Join(s.Query("SELECT outcome FROM cd_revisions ORDER BY id"), " ") == "failed applied stable"
	})
	Contains(t, history(s, "")[1].Reason, "late is not stable")
	s.Refused(http.StatusConflict, http.MethodGet, "/v1/accounts/east/applications/shop/rollback", nil, "replaced nothing to go back to")
}

func TestARevisionHoldsNoSecretValueEvenDecrypted(t *testing.T) {
	t.Parallel()
	s := New(t)
	const value = "correct-horse-battery"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	applied := fmt.Sprintf(`kubectl.kubernetes.io/last-applied-configuration: '{"data":{"value":%q}}'`, encoded)
	secrets := Secret("db", value, "copy: "+value) + Secret("plain", value, unversioned, applied) + Secret("unused", value, "helm.sh/hook: test")
	id := settled(s, s.East.Deploy(config(1)+secrets+withSecret(1), options(t, "hooks: true")))
	s.East.Run("deployRevision", Fields{"revision": id})
	s.East.Run("patchManifest", s.East.Target("secret plain", Fields{"patchBody": Fields{"stringData": Fields{"more": value}}}))

	// The route gives all that is stored encrypted, and a finished task has nothing that is.
	seen := s.Tables() + s.Log()
	for _, r := range history(s, "") {
		seen += string(s.Do(http.MethodGet, "/v1/revisions/"+r.ID+"?diff="+id, nil).Body)
	}
	Equal(t, s.Query("SELECT COUNT(*) FROM cd_tasks WHERE request IS NOT NULL OR plan IS NOT NULL"), []string{"0"})
	Equal(t, s.Query("SELECT COUNT(*) FROM cd_manifests WHERE digest NOT IN (SELECT manifests FROM cd_revisions)"), []string{"0"})
	Contains(t, seen, "config 1")
	Equal(t, []bool{strings.Contains(seen, value), strings.Contains(seen, encoded)}, []bool{false, false})
	Equal(t, s.Query("SELECT COUNT(*) FROM cd_manifests WHERE INSTR(content, 'config 1') > 0"), []string{"0"})
}

func TestOneReleaseToManyAccountsStoresItsManifestsOnce(t *testing.T) {
	t.Parallel()
	const accounts = 20
	s := New(t, Options{Database: testbed.MySQL(t), Contexts: func(s *Service) map[string]*rest.Config {
		contexts := map[string]*rest.Config{}
		for n := range accounts {
			contexts[fmt.Sprint("store-", n)] = []*Account{s.East, s.West}[n%2].Cluster.Config
		}
		return contexts
	}})
	s.East.Deploy(config(0))
	var ids []string
	for n := range accounts {
		a := s.Account(fmt.Sprint("store-", n), s.East.Cluster)
		ids = append(ids, s.Submit("", a.Body("deployManifest", a.Manifests(config(1)+Secret("db", "same")+service("front")))))
	}
	for _, id := range ids {
		Equal(t, s.Await(id).Error, "")
	}
	Equal(t, s.Query("SELECT COUNT(*), COUNT(DISTINCT digest) FROM cd_revisions WHERE account <> 'east'"), []string{fmt.Sprint(accounts), "1"})
	Equal(t, s.Query("SELECT COUNT(*) FROM cd_manifests"), []string{"2"})
}

func TestARevisionIsForThoseWhoMayReadItsAccountAndApplication(t *testing.T) {
	t.Parallel()
	const all = "READ WRITE"
	fiat := NewFiat(t, map[string]FiatUser{
		"owner":  {Accounts: Grants{"east": all, "west": all}, Applications: Grants{"shop": all}},
		"west":   {Accounts: Grants{"west": all}, Applications: Grants{"shop": all}},
		"other":  {Accounts: Grants{"east": all, "west": all}, Applications: Grants{"blog": all}},
		"reader": {Accounts: Grants{"east": "READ", "west": "READ"}, Applications: Grants{"shop": "READ"}},
	})
	s := New(t, Options{Config: fiat.Config()})
	s.Client = s.As("owner")
	id := s.East.Deploy(config(1)).Revision
	promotion := s.West.Body("deployRevision", Fields{"revision": id})
	for _, user := range []string{"west", "other"} {
		c := s.As(user)
		Equal(t, len(Get[apiv1.List[apiv1.Revision]](c, "/v1/revisions").Items), 0)
		c.Refused(http.StatusForbidden, http.MethodGet, "/v1/revisions/"+id, nil)
		c.Refused(http.StatusForbidden, http.MethodGet, "/v1/accounts/east/applications/shop/promotion", nil)
	}
	for _, user := range []string{"west", "other", "reader"} {
		s.As(user).Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", promotion)
		s.As(user).Refused(http.StatusBadRequest, http.MethodPost, "/v1/plan", promotion)
	}
	Equal(t, Get[apiv1.Revision](s.As("reader"), "/v1/revisions/"+id).ID, id)
	Equal(t, s.West.Names("configMap"), []string{})
}

func TestBadOptionsAndRevisionsAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := New(t)
	id := s.East.Deploy(config(1) + web(1)).Revision
	scale := s.East.Run("scaleManifest", s.East.Target("deployment web", Fields{"replicas": 1})).Revision
	for text, says := range map[string]string{
		"prune: true": "needs clouddriver.applySet", "purne: true": "the options are", "versioning: sometimes": "always, never or auto",
		"release: 1.10": "quotes", "hooks: maybe": "hooks",
	} {
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", s.West.Body("deployManifest", s.West.Manifests(config(2), options(t, text))), says)
	}
	for says, fields := range map[string]Fields{
		"revision: is missing":   {},
		"clouddriver history":    {"revision": "none"},
		"cannot be deployed":     {"revision": scale},
		"neither holds nor uses": {"revision": id, "keep": []string{"configMap typo"}},
	} {
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", s.West.Body("deployRevision", fields), says)
	}
	badWave := s.West.Manifests(config(2) + service("front", "clouddriver.spinnaker.io/wave: first"))
	s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", s.West.Body("deployManifest", badWave), "front", "whole number", `"first"`)
	Equal(t, s.West.Names("configMap"), []string{})
}

func TestTakingOverAnotherApplicationsObjectIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Deploy(config(1)+service("front"), Fields{"moniker": Fields{"app": "blog"}})
	want := []string{"this deploy takes over from application blog: service " + s.Namespace + "/front"}
	Equal(t, plan(s, config(1)+service("front")).Warnings, want)
	Equal(t, s.East.Deploy(config(1)+service("front")).Warnings, want)
	Equal(t, s.East.Deploy(config(1)+service("front")).Warnings, []string{})
}
