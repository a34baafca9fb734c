package accounts_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const (
	quickReload = "clouddriver.accounts.reloadEvery: 50ms\n"
	noReload    = "clouddriver.accounts.reloadEvery: 24h\n"
	allowLocal  = "clouddriver.accounts.dangerouslyAllowLocalCredentials: true\n"
)

func TestStoredAccountDeploysAndKeepsItsCredentialToItself(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		s := New(t, Options{Database: database})
		cluster, alice := s.West.Cluster, s.As("alice")
		def := definition("team/a b", withToken(cluster.Config, s.Namespace))
		path := Path("credentials", "team/a b")
		created := Call[Fields](alice, http.MethodPost, "/credentials", def)
		Equal(t, created, Fields{"type": "kubernetes", "name": "team/a b", "kubeconfigContents": "********"})
		alice.Refused(http.StatusBadRequest, http.MethodPost, "/credentials", def, "already exists")

		// What was read can be edited and sent back, twice over.
		for range 2 {
			Call[Fields](s.As("bob"), http.MethodPut, path, with(created, "environment", "staging"))
		}
		s.Restart()
		Equal(t, Get[spinnaker.Credentials](s.Client, path).Environment, "staging")
		s.Account("team/a b", cluster).Deploy(ConfigMap("settings", "1"))
		Equal(t, s.West.Names("configMap"), []string{"settings-v000"})

		db := openSQL(t, database)
		lacks(t, "the table", dump(t, db, `SELECT * FROM cd_accounts`), cluster.Config.BearerToken)
		for _, read := range []string{"/credentials?expand=true", path, path + "/history", "/credentials/type/kubernetes"} {
			lacks(t, read, string(wantStatus(s.Client, http.StatusOK, http.MethodGet, read, nil).Body), cluster.Config.BearerToken)
		}

		wantStatus(s.As("carol"), http.StatusOK, http.MethodDelete, path, nil)
		s.Refused(http.StatusNotFound, http.MethodDelete, path, nil, "not stored")
		s.Refused(http.StatusNotFound, http.MethodGet, path, nil, "does not exist")
		Equal(t, dump(t, db, `SELECT COUNT(definition) FROM cd_accounts`), "0|\n")
		var history []string
		for _, change := range Get[[]Fields](s.Client, path+"/history") {
			history = append(history, fmt.Sprintln(change["version"], change["user"], Field(change, "account.environment"), change["account"] != nil))
		}
		Equal(t, history, []string{"3 carol <nil> false\n", "2 bob staging true\n", "1 alice <nil> true\n"})
		lacks(t, "the log", s.Log(), cluster.Config.BearerToken)
	})
}

func TestStoredAccountReachesOtherReplicas(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		first := New(t, Options{Database: database, Config: noReload})
		sleepy := New(t, Options{Database: database, Config: noReload, Namespace: first.Namespace})
		polling := New(t, Options{Database: database, Config: quickReload, Namespace: first.Namespace})
		config := withToken(first.East.Cluster.Config, first.Namespace)

		Call[Fields](first.Client, http.MethodPost, "/credentials", definition("new", config))
		sleepy.Account("new", first.East.Cluster).Deploy(ConfigMap("settings", "1"))
		Eventually(t, "the account to be listed", func() bool { return slices.Contains(accountNames(polling.Client), "new") })
		wantStatus(sleepy.Client, http.StatusOK, http.MethodDelete, "/credentials/new", nil)
		Eventually(t, "the account to go", func() bool { return !slices.Contains(accountNames(polling.Client), "new") })

		// Replicas race for one name, and for the next place in the log.
		created := make(chan bool, 9)
		t.Run("at once", func(t *testing.T) {
			for i := range 9 {
				c := []*Service{first, sleepy, polling}[i%3].Client
				t.Run("", func(t *testing.T) {
					t.Parallel()
					c.T = t
					created <- c.Do(http.MethodPost, "/credentials", with(definition("contested", config), "cacheThreads", i+1)).Status == http.StatusOK
					Call[Fields](c, http.MethodPost, "/credentials", definition(fmt.Sprint("own-", i), config))
				})
			}
		})
		close(created)
		winners := 0
		for won := range created {
			if won {
				winners++
			}
		}
		Equal(t, winners, 1)
		Equal(t, len(Get[[]Fields](sleepy.Client, "/credentials/type/kubernetes")), 10)
		page := Get[[]Fields](first.Client, "/credentials/type/kubernetes?limit=2&startingAccountName=own-3")
		Equal(t, []any{len(page), page[0]["name"], page[1]["name"]}, []any{2, "own-3", "own-4"})
	})
}

func TestEveryReplicaHeedsAChangedAccountAtOnce(t *testing.T) {
	t.Parallel()
	database := testbed.MySQL(t)
	first := New(t, Options{Database: database, Config: noReload})
	other := New(t, Options{Database: database, Config: noReload, Namespace: first.Namespace})
	lead := func(to *Account, env string) {
		def := with(definition("prod", withToken(to.Cluster.Config, first.Namespace)), "labels", Fields{"env": env})
		Call[Fields](first.Client, http.MethodPut, "/credentials", def)
	}
	lead(first.East, "added")
	Equal(t, slices.Contains(accountNames(other.Client), "prod"), true)

	lead(first.West, "replaced")
	prod := other.Account("prod", first.West.Cluster)
	prod.Deploy(ConfigMap("settings", "1"))
	Equal(t, []int{len(first.East.Names("configMap")), len(first.West.Names("configMap"))}, []int{0, 1})

	lead(first.East, "replaced")
	wantStatus(other.Client, http.StatusNotFound, http.MethodGet, Path("manifests", "prod", first.Namespace, "configMap settings-v000"), nil)
	lead(first.East, "relabelled")
	Equal(t, Get[spinnaker.Credentials](other.Client, "/credentials/prod").Labels["env"], "relabelled")

	// No request reaches the other replica between the removal and its task's second operation.
	proxy := first.East.Cluster.Proxy(t)
	Call[Fields](first.Client, http.MethodPut, "/credentials", definition("prod", withToken(proxy.Config, first.Namespace)))
	deploy := func(name string) []Fields { return prod.Body("deployManifest", prod.Manifests(ConfigMap(name, "1"))) }
	writing := proxy.HoldRequest(testbed.Writes)
	id := other.Submit("", slices.Concat(deploy("begun"), deploy("late")))
	writing.Wait(t)
	wantStatus(first.Client, http.StatusOK, http.MethodDelete, "/credentials/prod", nil)
	writing.Release()
	Contains(t, first.Await(id).Error, "does not exist")
	Equal(t, first.East.Names("configMap"), []string{"begun-v000"})
	other.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", deploy("refused"), "does not exist")
}

func TestStoredAccountHidesOneFromAFileUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	s := New(t)
	def := definition("east", withToken(s.West.Cluster.Config, s.Namespace))
	s.Refused(http.StatusBadRequest, http.MethodPost, "/credentials", def, "already exists")
	s.Refused(http.StatusNotFound, http.MethodPut, "/credentials/east", def, "not stored")
	s.Refused(http.StatusBadRequest, http.MethodPut, "/credentials/west", def, "west", "east")
	Call[Fields](s.Client, http.MethodPut, "/credentials", def)
	s.East.Deploy(ConfigMap("hidden", "1"))
	wantStatus(s.Client, http.StatusOK, http.MethodDelete, "/credentials/east", nil)
	s.East.Deploy(ConfigMap("back", "1"))
	Equal(t, [][]string{s.West.Names("configMap"), s.East.Names("configMap")}, [][]string{{"hidden-v000"}, {"back-v000"}})
}

func TestAccountFromTheAPIMayUseNothingOfTheOperators(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: "dockerRegistry: {enabled: true, accounts: [{name: images, address: registry.test}]}"})
	cluster, file := s.East.Cluster.Config, write(t, filepath.Join(t.TempDir(), "token"), "the operator's")
	good := withToken(cluster, s.Namespace)
	user := func(entry string) Fields { return definition("a", kubeconfig(cluster, "", entry)) }
	command := "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: 'false'}"
	for reason, def := range map[string]Fields{
		"serviceAccount is":                 with(definition("a", good), "serviceAccount", true),
		"this service's own identity":       with(definition("a", good), "SERVICE_ACCOUNT", "true"),
		"without kubeconfigContents":        definition("a", ""),
		"kubeconfigFile is a local file":    with(definition("a", good), "kubeconfig-file", s.Kubeconfig),
		"kubectlExecutable is a command":    with(definition("a", good), "kubectlExecutable", "false"),
		"oAuthServiceAccount":               with(definition("a", good), "oAuthServiceAccount", file),
		"the operator's secrets":            definition("a", "encrypted:noop!v:"+good),
		"a reference to":                    with(definition("a", ""), "kubeconfigFile", "encryptedFile:noop!v:"+good),
		`exec entry of user "u"`:            user(command),
		`exec entry of user "spare"`:        definition("a", strings.Replace(good, "users: [", "users: [{name: spare, user: {"+command+"}}, ", 1)),
		"auth-provider":                     user("auth-provider: {name: oidc}"),
		"the tokenFile":                     user("tokenFile: " + file),
		"client-certificate":                user("client-certificate: " + file),
		"client-key":                        user("client-key: " + file),
		"certificate-authority of cluster":  definition("a", strings.Replace(good, "server:", "certificate-authority: "+file+", server:", 1)),
		"is not a kubeconfig":               definition("a", "${KUBECONFIG}"),
		"has no contexts":                   definition("a", "{apiVersion: v1, kind: Config}"),
		`no context "other"`:                with(definition("a", good), "context", "other"),
		"stands for the stored kubeconfig":  definition("a", "********"),
		"a registry account named":          definition("images", good),
		"Fiat would give it":                definition("EAST", good),
		"holds a comma":                     definition("a,b", good),
		"1 to 255 bytes":                    definition(strings.Repeat("a", 256), good),
		"name: is missing":                  definition("", good),
		`type "aws" cannot be stored`:       with(definition("a", good), "type", "aws"),
		"along with omitNamespaces":         with(with(definition("a", good), "namespaces", []string{"a"}), "omitNamespaces", []string{"b"}),
		"neither a number nor one of Spinn": with(definition("a", good), "customResources", []Fields{{"kubernetesKind": "A.b.test", "deployPriority": "soon"}}),
	} {
		s.Refused(http.StatusBadRequest, http.MethodPut, "/credentials", def, reason)
	}
	s.Refused(http.StatusBadRequest, http.MethodPost, "/credentials", "[]", "JSON object")
	s.Refused(http.StatusRequestEntityTooLarge, http.MethodPost, "/credentials", definition("a", strings.Repeat("#", 1<<20)), "at most")
	Equal(t, accountNames(s.Client), []string{"east", "west", "images"})
}

func TestOperatorCanAllowLocalCredentialsAndTakeThatBack(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: allowLocal + quickReload + "clouddriver.accounts.refetchEvery: 50ms"})
	east, west := withToken(s.East.Cluster.Config, s.Namespace), withToken(s.West.Cluster.Config, s.Namespace)
	file := write(t, filepath.Join(t.TempDir(), "kubeconfig"), east)
	Call[Fields](s.Client, http.MethodPost, "/credentials", with(definition("file", ""), "kubeconfigFile", file))
	shown := Call[Fields](s.Client, http.MethodPost, "/credentials", with(definition("secret", ""), "kubeconfigFile", "encryptedFile:noop!v:"+east))
	Equal(t, shown["kubeconfigFile"], "********")
	s.Account("secret", s.East.Cluster).Deploy(ConfigMap("settings", "1"))
	read := Path("manifests", "file", s.Namespace, "configMap settings-v000")
	wantStatus(s.Client, http.StatusOK, http.MethodGet, read, nil)
	write(t, file, west)
	Eventually(t, "the edited file to be used", func() bool { return s.Do(http.MethodGet, read, nil).Status == http.StatusNotFound })

	s.WriteConfig("")
	s.Restart()
	Equal(t, accountNames(s.Client), []string{"east", "file", "secret", "west"})
	s.Refused(http.StatusBadRequest, http.MethodGet, read, nil, "dangerouslyAllowLocalCredentials")
}
