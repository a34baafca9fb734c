package accounts_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// statesOf waits until every account's state is known.
func statesOf(c Client) map[string]apiv1.Account {
	c.T.Helper()
	states := map[string]apiv1.Account{}
	Eventually(c.T, "every account's state", func() bool {
		items := Get[apiv1.List[apiv1.Account]](c, "/v1/accounts").Items
		for _, a := range items {
			states[a.Name] = a
		}
		return !slices.ContainsFunc(items, func(a apiv1.Account) bool { return a.State == apiv1.AccountUnknown })
	})
	return states
}

func scrape(c Client) string { return string(c.Do(http.MethodGet, "/metrics", nil).Body) }

func TestEveryReplicaShowsWhichAccountsAreBroken(t *testing.T) {
	t.Parallel()
	cluster, _ := testbed.Clusters(t)
	proxy, dead := cluster.Proxy(t), cluster.Proxy(t)
	dead.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Status: http.StatusBadGateway} })
	wrong := rest.CopyConfig(cluster.Config)
	wrong.BearerToken = "not-a-token"
	opts := Options{
		Database: testbed.MySQL(t),
		Config: `kubernetes.accounts:
- {name: east, kubeconfigFile: $KUBECONFIG, context: east, labels: {env: prod}}
- {name: limited, kubeconfigFile: $KUBECONFIG, context: west, namespaces: [$NAMESPACE]}
- {name: limited-wrong, kubeconfigFile: $KUBECONFIG, context: wrong, namespaces: [$NAMESPACE]}`,
		Contexts: func(*Service) map[string]*rest.Config {
			return map[string]*rest.Config{
				"east": proxy.Config, "wrong": wrong, "dead": dead.Config, "nobody": rest.AnonymousClientConfig(cluster.Config),
			}
		},
	}
	began, s := time.Now(), New(t, opts)
	Equal(t, len(proxy.Calls(testbed.Any)), 0)
	Eventually(t, "scrapes alone to find a broken account", func() bool {
		return strings.Contains(scrape(s.Client), `clouddriver_account_up{account="wrong"} 0`)
	})
	opts.Namespace = s.Namespace
	other := New(t, opts)
	version, err := cluster.Client().Discovery().ServerVersion()
	Must(t, err)

	for _, replica := range []Client{s.Client, other.Client} {
		states := statesOf(replica)
		for name, want := range map[string]apiv1.AccountState{
			"east": "ok", "west": "ok", "limited": "ok", "wrong": "unauthorized", "limited-wrong": "unauthorized", "dead": "unreachable",
			"nobody": "unauthorized",
		} {
			a, ok := states[name], want == apiv1.AccountOK
			if a.State != want || (a.LastError == "") != ok || a.LastContact.After(began.Add(-time.Second)) != ok || (a.ServerVersion == version.GitVersion) != ok {
				t.Errorf("%s should be %s, and is %+v", name, want, a)
			}
		}
		Equal(t, states["east"].Labels, map[string]string{"env": "prod"})
		Contains(t, states["wrong"].LastError, "cannot log in", "Unauthorized")
	}
	Eventually(t, "the metric", func() bool {
		text := scrape(other.Client)
		return strings.Contains(text, `clouddriver_account_up{account="east"} 1`) && strings.Contains(text, `clouddriver_account_up{account="wrong"} 0`)
	})

	const lists = 30
	before := len(proxy.Calls(testbed.Any))
	for range lists {
		first := Get[apiv1.List[apiv1.Account]](s.Client, "/v1/accounts?pageSize=1")
		Equal(t, Get[apiv1.List[apiv1.Account]](other.Client, "/v1/accounts?pageSize=1&pageToken="+first.NextPageToken).Items[0].Name, "east")
	}
	if calls := len(proxy.Calls(testbed.Any)) - before; calls >= lists {
		t.Errorf("%d lists made %d calls", lists, calls)
	}

	restore := proxy.Inject(func(testbed.Call) testbed.Fault {
		return testbed.Fault{Status: http.StatusUnauthorized, AsAPIServer: true}
	})
	proxy.Cut()
	Eventually(t, "a revoked token to show", func() bool { return statesOf(other.Client)["east"].State == apiv1.AccountUnauthorized })
	revoked := statesOf(s.Client)["east"]
	Equal(t, revoked.ServerVersion, version.GitVersion)
	Equal(t, revoked.LastContact.IsZero(), false)
	restore()
	Eventually(t, "the account to recover", func() bool { return statesOf(s.Client)["east"].State == apiv1.AccountOK })
	Contains(t, run(t, 0, "accounts", "list", "--server", s.URL), "NAME STATE VERSION", "env=prod", "wrong unauthorized - - - account wrong")
	lacks(t, "a list by label", run(t, 0, "accounts", "list", "-l", "env=prod", "--server", s.URL), "west")
}

func TestAccountRoutesHeedFiat(t *testing.T) {
	t.Parallel()
	fiat := NewFiat(t, map[string]FiatUser{
		"ana": {Accounts: Grants{"east": "READ WRITE"}}, "manager": {Manager: true, Accounts: Grants{"east": "READ"}},
		"owner": {Manager: true, Roles: []string{"ops"}}, "colleague": {Roles: []string{"ops"}},
	})
	s := New(t, Options{Config: fiat.Config()})
	ana := s.As("ana")
	Equal(t, len(statesOf(ana)), 1)
	Equal(t, Get[apiv1.AccountCheck](ana, "/v1/accounts/east/check").State, apiv1.AccountOK)
	ana.Refused(http.StatusForbidden, http.MethodGet, "/v1/accounts?account=west", nil)
	ana.Refused(http.StatusForbidden, http.MethodGet, "/v1/accounts/west/check", nil)
	ana.Refused(http.StatusForbidden, http.MethodDelete, "/v1/accounts/east?purge=true", nil, "manager")
	s.As("manager").Refused(http.StatusForbidden, http.MethodDelete, "/v1/accounts/east?purge=true", nil, "WRITE")

	// Fiat knows nothing of an account that has just been added.
	add := []string{"accounts", "add", "--user", "owner", "--read", "ops", "--write", "ops", "--server", s.URL, "--kubeconfig"}
	wrong := write(t, filepath.Join(t.TempDir(), "wrong"), kubeconfig(s.West.Cluster.Config, "", "token: not-a-token"))
	Contains(t, run(t, 1, append(add, wrong, "broken")...), "broken: unauthorized")
	Contains(t, run(t, 0, append(add, s.Kubeconfig, "--context", "west", "prod")...), "has every right")
	s.As("owner").Refused(http.StatusForbidden, http.MethodGet, "/v1/accounts/west/check", nil)
	for _, user := range []string{"manager", "colleague"} {
		s.As(user).Refused(http.StatusForbidden, http.MethodGet, "/v1/accounts/prod/check", nil)
		s.As(user).Refused(http.StatusForbidden, http.MethodDelete, "/v1/accounts/prod", nil)
		s.As(user).Refused(http.StatusForbidden, http.MethodDelete, "/v1/accounts/prod?purge=true", nil)
	}
	Contains(t, run(t, 0, append(add, s.Kubeconfig, "--replace", "broken")...), "has every right", "cannot list or deploy to broken until Fiat")
	remove := []string{"accounts", "remove", "--user", "owner", "--server", s.URL}
	Contains(t, run(t, 0, append(remove, "broken")...), "broken: removed")
	Contains(t, run(t, 0, append(remove, "prod", "--purge")...), "prod: removed")
	Contains(t, run(t, 1, append(remove, "prdo")...), "prdo is not stored")
	Contains(t, run(t, 1, append(remove, "west")...), "WRITE")
	Contains(t, run(t, 0, "accounts", "add", "unread", "--user", "owner", "--write", "ops", "--server", s.URL, "--kubeconfig", s.Kubeconfig),
		"Warning: ops may write to unread but not read it")
}

func TestCheckNamesMissingRights(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: "clouddriver.readOnly: true\n", Contexts: func(s *Service) map[string]*rest.Config {
		cluster := s.East.Cluster
		return map[string]*rest.Config{
			"nobody": rest.AnonymousClientConfig(cluster.Config),
			"narrow": cluster.LimitedUser(t, s.Namespace,
				rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}},
				rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get", "list", "watch", "create", "update"}}),
		}
	}})
	Contains(t, run(t, 0, "accounts", "check", "east", "--server", s.URL), "east: logs in to Kubernetes v1.", "has every right that it needs in "+s.Namespace)
	narrow := run(t, 1, "accounts", "check", "narrow", "--server", s.URL)
	Contains(t, narrow, "as system:serviceaccount:", s.Namespace+" deployments.apps patch,delete ", "deployments.apps/scale patch", "pods/log get")
	lacks(t, "the check", narrow, "configmaps")
	Contains(t, run(t, 1, "accounts", "check", "narrow", "-n", "default", "--server", s.URL), "default configmaps get,list")
	Contains(t, run(t, 1, "accounts", "check", "east", "-n", "mistyped", "--server", s.URL), "namespace mistyped does not exist")
	many := "/v1/accounts/narrow/check?namespace=n"
	for n := range 50 {
		many += fmt.Sprint(",n", n)
	}
	s.Refused(http.StatusBadRequest, http.MethodGet, many, nil, "at most 50 namespaces")
	Equal(t, Get[apiv1.AccountCheck](s.Client, "/v1/accounts/nobody/check").State, apiv1.AccountUnauthorized)
}

func TestAccountIsAddedCheckedAndPurged(t *testing.T) {
	t.Parallel()
	for engine, database := range map[string]string{"SQLite": "", "MySQL": testbed.MySQL(t)} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{Database: database})
			accounts := func(code int, args ...string) string {
				t.Helper()
				return run(t, code, slices.Concat([]string{"accounts"}, args, []string{"--server", s.URL})...)
			}
			wrong := write(t, filepath.Join(t.TempDir(), "wrong"), kubeconfig(s.West.Cluster.Config, "", "token: not-a-token"))
			Contains(t, accounts(1, "add", "prod", "--kubeconfig", wrong), "prod: unauthorized", "is stored, but")
			good := []string{"add", "prod", "--kubeconfig", s.Kubeconfig, "--context", "west", "--label", "env=prod", "-n", s.Namespace}
			Contains(t, accounts(1, good...), "already exists")
			Contains(t, accounts(0, append(good, "--replace")...), "prod: stored", "has every right")
			Contains(t, accounts(0, "list", "-a", "prod"), "env=prod")
			s.Refused(http.StatusBadRequest, http.MethodGet, "/v1/accounts/prod/check?namespace=default", nil, "not allowed")
			lacks(t, "the refusal", accounts(2, "add", "a", "--kubeconfig", write(t, wrong, "users: hunter2")), "hunter2")

			prod := s.Account("prod", s.West.Cluster)
			for _, a := range []*Account{prod, s.East} {
				a.Deploy(ConfigMap("prefs", "1") + Deployment("web", Mounts("prefs")))
			}
			owners := func() (all []string) {
				for _, table := range []string{"cd_tasks", "cd_revisions", "cd_artifacts", "cd_deployments"} {
					all = append(all, strings.Join(s.Query(fmt.Sprintf("SELECT DISTINCT account FROM %s ORDER BY account", table)), " "))
				}
				return slices.Compact(all)
			}
			Contains(t, accounts(1, "remove", "east", "--purge"), "in the service's files")
			Contains(t, accounts(1, "remove", "prdo", "--purge"), "has no records")
			Contains(t, accounts(0, "remove", "prod"), "prod: removed")
			Equal(t, owners(), []string{"east prod"})
			Equal(t, accounts(0, "remove", "prod", "--purge"), "prod: purged 1 task, 1 revision and 1 artifact record")
			Equal(t, owners(), []string{"east"})
			Equal(t, s.Query("SELECT term FROM cd_revision_terms WHERE revision NOT IN (SELECT id FROM cd_revisions)"), []string{})
			prod.Get("deployment web")
		})
	}
}

func TestPurgeWaitsForUnfinishedTasks(t *testing.T) {
	t.Parallel()
	s := New(t)
	proxy := s.East.Cluster.Proxy(t)
	Call[any](s.Client, http.MethodPost, "/credentials", definition("prod", withToken(proxy.Config, s.Namespace)))
	restore := proxy.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Status: http.StatusServiceUnavailable} })
	prod := s.Account("prod", s.East.Cluster)
	id := s.Submit("", prod.Body("deployManifest", prod.Manifests(ConfigMap("prefs", "1"))))
	s.Refused(http.StatusConflict, http.MethodDelete, "/v1/accounts/prod?purge=true", nil, "unfinished tasks")
	restore()
	Equal(t, s.Await(id).State, apiv1.TaskSucceeded)
	Equal(t, Call[apiv1.AccountRemoval](s.Client, http.MethodDelete, "/v1/accounts/prod?purge=true", nil),
		apiv1.AccountRemoval{Name: "prod", Removed: true, Tasks: 1, Revisions: 1, Artifacts: 1})
}
