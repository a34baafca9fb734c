package accounts_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/app"
	"github.com/clouddriver/clouddriver/internal/config"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// stockFolder copies the stock install's files, with pairs of texts replaced.
func stockFolder(t *testing.T, replacements ...string) string {
	stock, folder := os.DirFS("../../../config/testdata/stock"), t.TempDir()
	Must(t, fs.WalkDir(stock, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(stock, path)
		write(t, filepath.Join(folder, path), strings.NewReplacer(replacements...).Replace(string(content)))
		return err
	}))
	return folder
}

// serve starts a service on those settings alone, and returns its address.
func serve(t *testing.T, location string, environ ...string) string {
	cfg, err := config.Load(t.Context(), config.Sources{Flags: map[string]string{"config": location, "listen": "127.0.0.1:0"}, Environ: environ})
	Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	service, err := app.New(ctx, cfg, nil, slog.New(slog.DiscardHandler))
	Must(t, err)
	stopped := make(chan error)
	go func() { stopped <- service.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		Must(t, <-stopped)
	})
	return service.Addr()
}

// It is not parallel, because kubectl's lookup reads the process's environment.
func TestStockInstallStartsAndDeploys(t *testing.T) {
	cluster, _ := testbed.Clusters(t)
	namespace, database := cluster.Namespace(t), testbed.MySQL(t)
	t.Setenv("KUBECONFIG", write(t, filepath.Join(t.TempDir(), "kubeconfig"), withToken(cluster.Config, namespace)))
	address, err := url.Parse(database)
	Must(t, err)
	password, _ := address.User.Password()
	front50 := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(front50.Close)
	folder := stockFolder(t, "mysql:3306/clouddriver", address.Host+address.Path, "http://front50:8080", front50.URL,
		"clouddriver_service", address.User.Username(), "clouddriver_migrate", address.User.Username())

	c := Client{T: t, URL: "http://" + serve(t, folder, "SPRING_PROFILES_ACTIVE=local", "JAVA_OPTS=-XX:MaxRAMPercentage=50.0", "CLOUDDRIVER_MYSQL="+password)}
	Equal(t, Get[Fields](c, "/health"), Fields{"status": "UP"})
	Equal(t, accountNames(c), []string{"managing"})
	manifests := Parse(t, ConfigMap("settings", "1")+Deployment("web", Mounts("settings")))
	task := c.Await(c.Submit("", Op("deployManifest", Fields{"account": "managing", "moniker": Fields{"app": "shop"}, "manifests": manifests})))
	Equal(t, []any{task.State, task.Error}, []any{apiv1.TaskSucceeded, ""})
	Equal(t, Field(Get[Fields](c, Path("manifests", "managing", namespace, "deployment web")), "manifest."+MountedPath), "settings-v000")
	Equal(t, dump(t, openSQL(t, database), `SELECT account FROM cd_tasks`), "managing|\n")
}

func TestConfigCheck(t *testing.T) {
	t.Parallel()
	check := func(code int, config string) string {
		return run(t, code, "config", "check", "--config", write(t, filepath.Join(t.TempDir(), "clouddriver.yml"), config))
	}
	missing := filepath.Join(t.TempDir(), "missing")
	out := check(0, fmt.Sprintf(`
aws.enabled: true
clouddriver: {database: "mysql://user:hunter1@127.0.0.1:1/db", arcade.apiKey: hunter2}
kubernetes.accounts:
  - {name: inline, kubeconfigContents: %q, environment: "encrypted:noop!v:hunter4"}
  - {name: elsewhere, kubeconfig-file: %q}
`, oneContext("cluster: c, user: u", "token: hunter3"), missing))
	Contains(t, out, "name: inline", "kubeconfigFile: "+missing, "mysql://user:********@", "only Kubernetes is supported", "would not start on this machine: account elsewhere")
	lacks(t, "the output", out, "hunter")

	for config, complaint := range map[string]string{
		"clouddriver.tasks.leese: 1s":                                             "the nearest is clouddriver.tasks.lease",
		"spring.cloud.config.uri: http://config.test":                             "Spring Cloud Config",
		"kubernetes.accounts: [{name: a, kubeconfigFile: 'encrypted:vault!e:a'}]": `"vault" is not supported`,
		"{kubernetes.accounts: [{name: a}], dockerRegistry: {enabled: true, accounts: [{name: a, address: registry.test}]}}": "the name of a registry account",
		"{kubernetes.accounts: [{name: a}, {name: A}], services.fiat: {enabled: true, baseUrl: 'http://fiat.test'}}":         "differ only in case",
	} {
		Contains(t, check(1, config), complaint)
	}
}

func TestArtifactRoutes(t *testing.T) {
	t.Parallel()
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case user != "robot" || password != "hunter":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/index.yaml":
			_, _ = fmt.Fprint(w, "{apiVersion: v1, entries: {web: [{name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}]}}")
		default:
			_, _ = fmt.Fprint(w, "content of ", r.URL.Path)
		}
	}))
	t.Cleanup(files.Close)
	s := New(t, Options{Config: fmt.Sprintf(`artifacts:
  helm: {enabled: true, accounts: [{name: charts, repository: %q, username: robot, password: hunter, urlRestrictions: &loopback {allowedDomains: [127.0.0.1], rejectLocalhost: false, rejectVerbatimIps: false}}]}
  http: {enabled: true, accounts: [{name: files, username: robot, password: hunter, urlRestrictions: *loopback}, {name: fenced}]}
`, files.URL)})
	accounts := string(wantStatus(s.Client, http.StatusOK, http.MethodGet, "/artifacts/credentials", nil).Body)
	Contains(t, accounts, `"charts"`, `"files"`, `"embedded-artifact"`, "helm/chart")
	Equal(t, Get[[]string](s.Client, "/artifacts/account/charts/names?type=helm/chart"), []string{"web"})
	Equal(t, Get[[]string](s.Client, "/artifacts/account/charts/versions?type=helm/chart&artifactName=web"), []string{"1.0.0"})

	file := func(account string) Fields {
		return Fields{"type": "http/file", "artifactAccount": account, "reference": files.URL + "/a.yml"}
	}
	for want, artifact := range map[string]Fields{
		"content of /a.yml":         file("files"),
		"content of /web-1.0.0.tgz": {"type": "helm/chart", "artifactAccount": "charts", "name": "web", "version": "1.0.0"},
		"hi":                        {"type": "embedded/base64", "artifactAccount": "embedded-artifact", "reference": "aGk="},
	} {
		for _, path := range []string{"/artifacts/fetch", "/artifacts/fetch/"} {
			Equal(t, string(wantStatus(s.Client, http.StatusOK, http.MethodPut, path, artifact).Body), want)
		}
	}
	s.Refused(http.StatusBadRequest, http.MethodPut, "/artifacts/fetch", file("fenced"), "127.0.0.1")
	s.Refused(http.StatusNotFound, http.MethodPut, "/artifacts/fetch", file("nobody"), "nobody")
	s.Refused(http.StatusBadRequest, http.MethodPut, "/artifacts/fetch", with(file("files"), "type", "maven/file"), "maven/file")
	lacks(t, "the accounts and the log", accounts+s.Log(), "hunter")
}
