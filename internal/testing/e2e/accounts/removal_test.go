package accounts_test

import (
	"net/http"
	"testing"

	"github.com/clouddriver/clouddriver/internal/auth/authtest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var createsConfig = testbed.On(http.MethodPost, "/configmaps")

func TestAManagerCancelsARemovedAccountsTaskAndThenPurges(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	s := New(t, Options{Config: trusting(issuer) + "clouddriver.auth.accountManagers: [platform]"})
	manager := bearing(s.Client, issuer.Token(authtest.Claims{"sub": "ada", "groups": "platform"}))
	other := bearing(s.Client, issuer.Token(authtest.Claims{"sub": "bob"}))
	proxy := s.East.Cluster.Proxy(t)
	Call[any](s.Client, http.MethodPost, "/credentials",
		with(definition("prod", withToken(proxy.Config, s.Namespace)), "permissions", Fields{"READ": []string{"ops"}, "WRITE": []string{"ops"}}))
	proxy.Inject(func(c testbed.Call) (fault testbed.Fault) {
		if createsConfig(c) {
			fault.Status = http.StatusServiceUnavailable
		}
		return fault
	})
	prod := s.Account("prod", s.East.Cluster)
	id := s.With("X-SPINNAKER-ACCOUNTS", "prod").Submit("", prod.Body("deployManifest", prod.Manifests(ConfigMap("prefs", "1"))))
	Eventually(t, "the task's first write", func() bool { return len(proxy.Calls(createsConfig)) > 0 })
	listed := func(c Client) int { return len(Get[apiv1.List[apiv1.Task]](c, "/v1/tasks?account=prod").Items) }
	cancel := "/v1/tasks/" + id + "/cancel?wait=60s"

	// While the account exists, its permissions hold for a manager too.
	Equal(t, listed(manager), 0)
	manager.Refused(http.StatusForbidden, http.MethodPost, cancel, nil)

	Call[any](s.Client, http.MethodDelete, "/v1/accounts/prod", nil)
	Equal(t, []int{listed(manager), listed(other)}, []int{1, 0})
	other.Refused(http.StatusForbidden, http.MethodPost, cancel, nil)
	manager.Refused(http.StatusConflict, http.MethodDelete, "/v1/accounts/prod?purge=true", nil, "unfinished tasks")
	ended := Call[apiv1.Task](manager, http.MethodPost, cancel, nil)
	Equal(t, []any{ended.State, ended.CancelledBy, len(ended.Changes)}, []any{apiv1.TaskFailed, "ada", 0})
	lacks(t, "Orca's view of the task", string(manager.Do(http.MethodGet, "/task/"+id, nil).Body), "prefs")
	Equal(t, Call[apiv1.AccountRemoval](manager, http.MethodDelete, "/v1/accounts/prod?purge=true", nil).Tasks, int64(1))
}

func TestARemovedAccountsQueuedTaskDoesNotRunOnTheNextOfThatName(t *testing.T) {
	t.Parallel()
	for engine, database := range map[string]string{"SQLite": "", "MySQL": testbed.MySQL(t)} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{Database: database, Config: "clouddriver.tasks.workersPerAccount: 1"})
			proxy := s.East.Cluster.Proxy(t)
			Call[any](s.Client, http.MethodPost, "/credentials", definition("prod", withToken(proxy.Config, s.Namespace)))
			held := proxy.HoldRequest(createsConfig)
			prod := s.Account("prod", s.East.Cluster)
			writing := s.Submit("", prod.Body("deployManifest", prod.Manifests(ConfigMap("first", "1"))))
			held.Wait(t)
			queued := s.Submit("", prod.Body("deployManifest", prod.Manifests(ConfigMap("second", "1"))))

			Call[any](s.As("ada"), http.MethodDelete, "/v1/accounts/prod", nil)
			Call[any](s.Client, http.MethodPost, "/credentials", definition("prod", withToken(s.West.Cluster.Config, s.Namespace)))
			held.Release()

			ending := func(id string) []any {
				s.Await(id)
				task := Get[apiv1.Task](s.Client, "/v1/tasks/"+id)
				return []any{task.State, task.CancelledBy}
			}
			Equal(t, ending(writing), []any{apiv1.TaskSucceeded, ""})
			Equal(t, ending(queued), []any{apiv1.TaskFailed, "ada"})
			Equal(t, s.East.Find("configMap first-v000") != nil, true)
			Equal(t, s.West.Find("configMap second-v000") == nil, true)
		})
	}
}
