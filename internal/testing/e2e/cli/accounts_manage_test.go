package cli_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/auth/authtest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestAddRefusesASecondKubeconfigOrValueOfALabel(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	add := "accounts add prod --kubeconfig " + s.Kubeconfig
	sh.fails(2, "accounts add prod --kubeconfig other --kubeconfig "+s.Kubeconfig, `takes one value, and has "other" already`)
	sh.fails(2, add+" --label env=prod --label env=dev", `env takes one value, and has "prod" already`)
	sh.fails(2, add+" --label env=prod,env=dev", "env takes one value")
	sh.fails(2, add+" --label env", "not key=value")
	s.Refused(http.StatusNotFound, http.MethodDelete, "/v1/accounts/prod", nil)

	sh.run(0, add+" --label env=prod,tier=1 --label env=prod --label zone=a")
	sh.prints("accounts list -a prod", "env=prod,tier=1,zone=a")
}

func TestASenderWhoLosesSightOfATaskIsNotToldThatItRunsOn(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	s, sh := start(t, Options{Config: trusting(issuer) + "clouddriver.tasks.workersPerAccount: 1"})
	proxy := s.East.Cluster.Proxy(t)
	kubeconfig := filepath.Join(sh.dir, "prod.yaml")
	Must(t, testbed.WriteKubeconfig(kubeconfig, testbed.Context{Name: "prod", Namespace: s.Namespace, Config: proxy.Config}))
	sh.run(0, "accounts add prod --read ci --write ci --kubeconfig "+kubeconfig)
	sender := sh.with("CLOUDDRIVER_TOKEN=" + issuer.Token(nil))
	held := proxy.HoldRequest(testbed.Writes)
	defer held.Release()
	prod := s.Account("prod", s.East.Cluster)
	s.With("X-SPINNAKER-ACCOUNTS", "prod").Submit("", prod.Body("deployManifest", prod.Manifests(ConfigMap("first", "1"))))
	held.Wait(t)

	_, stderr := sender.piped(ConfigMap("second", "1")).watch(1, "deploy -f - --app shop -a prod", map[string]func(){
		"prod: deploying": func() {
			Eventually(t, "the task to be queued", func() bool { return len(column(sh.json(0, "tasks"), "id")) == 2 })
			sh.run(0, "accounts remove prod")
		},
	})
	Contains(t, stderr, "Access denied to task", "It is not known whether the task in account prod has ended")
	Equal(t, strings.Contains(stderr, "runs on"), false)
}

func TestAddAndCheckNoteADefaultNamespaceThatTheAccountMayNotUse(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	other := s.East.Cluster.Namespace(t)
	add := "accounts add prod --replace --context east -n " + other + " --kubeconfig " + s.Kubeconfig
	note := "a deploy that names no namespace will fail, because the account may not use its default one, " + s.Namespace
	const deploy = "deploy -f - --app shop -a prod"
	sh = sh.piped(ConfigMap("app", "1"))
	sh.prints(add, note)
	sh.prints("accounts check prod", note)
	sh.fails(1, deploy, "is not allowed")

	Equal(t, sh.json(0, add+" --default-namespace "+other)["notes"], nil)
	sh.run(0, deploy)
}

func TestOnlyAddRefusesANamespaceThatNoClusterCanHave(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	add := "accounts add prod --kubeconfig " + s.Kubeconfig
	sh.fails(2, add+" -n shop,Bad_NS", `--namespace "Bad_NS" is not the name of a namespace`)
	sh.fails(2, add+" --default-namespace Bad_NS", `--default-namespace "Bad_NS" is not`)

	Must(t, testbed.WriteKubeconfig(filepath.Join(sh.dir, "prod.yaml"), testbed.Context{Name: "prod", Config: s.East.Cluster.Config}))
	Call[any](s.Client, http.MethodPost, "/credentials",
		Fields{"type": "kubernetes", "name": "prod", "kubeconfigContents": sh.read("prod.yaml"), "namespaces": []string{"Bad NS"}})
}
