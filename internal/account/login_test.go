package account

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/account/cloud/cloudtest"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/kube"
)

func execKubeconfig(cluster, exec string) string {
	return fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c, cluster: {%s}}],
  users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, %s}}}]}`, cluster, exec)
}

func eksExec(more string) string {
	return "command: aws, args: [eks, get-token, --cluster-name, c, " + more + "]"
}

func TestStoredAccountBorrowsTheServicesIdentityOnlyAsAllowed(t *testing.T) {
	cloudtest.New(t).GivePodIdentity(t)
	cfg := config.Default()
	cfg.Service.Accounts.CloudLogins = []config.CloudLogin{
		{Cloud: "eks", Hosts: []string{"*.eks.test"}, Roles: []string{"arn:aws:iam::*:role/deployer"}},
		{Cloud: "eks", Hosts: []string{"admin.test:6443"}, Roles: []string{"arn:aws:iam::1:role/admin"}},
		{Cloud: "gke", Hosts: []string{"gke.test"}},
	}
	r := newRegistry(&cfg, slog.New(slog.DiscardHandler), nil)
	const eks, gke, notAllowed = `server: "https://a.eks.test"`, "command: gke-gcloud-auth-plugin", "no entry of clouddriver.accounts.cloudLogins"
	deployer, admin := eksExec(`--role, "arn:aws:iam::1:role/deployer"`), eksExec(`--role, "arn:aws:iam::1:role/admin"`)
	for name, tc := range map[string]struct{ cluster, exec, refusal string }{
		"an allowed host and role":   {eks, deployer, ""},
		"the identity as it is":      {`server: "https://gke.test"`, gke, ""},
		"keys of its own":            {`server: "https://any.test"`, admin + ", env: [{name: AWS_ACCESS_KEY_ID, value: a}, {name: AWS_SECRET_ACCESS_KEY, value: b}]", ""},
		"another host":               {`server: "https://a.eks.test.example"`, deployer, notAllowed},
		"another port":               {`server: "https://admin.test"`, admin, notAllowed},
		"another rule's role":        {eks, admin, notAllowed},
		"another cloud":              {eks, gke, notAllowed},
		"no role where one is named": {eks, eksExec(""), notAllowed},
		"a role where none is named": {`server: "https://gke.test"`, gke + ", args: [--impersonate_service_account, a@b]", notAllowed},
		"by way of another role":     {eks, deployer + ", env: [{name: AWS_ROLE_ARN, value: admin}]", notAllowed},
		"plain HTTP":                 {`server: "http://a.eks.test"`, deployer, "must be https://"},
		"a path":                     {`server: "https://a.eks.test/proxy"`, deployer, "a host alone"},
		"a proxy":                    {eks + `, proxy-url: "http://proxy.test"`, deployer, "another server"},
		"no verification":            {eks + ", insecure-skip-tls-verify: true", deployer, "another server"},
		"a profile":                  {eks, eksExec("--profile, ops"), "has --profile"},
		"an unknown flag":            {eks, eksExec("--endpoint-url, a"), "cannot honour --endpoint-url"},
	} {
		_, err := r.find(Definition{Account: config.Account{KubeconfigContents: execKubeconfig(tc.cluster, tc.exec)}})
		if (err == nil) != (tc.refusal == "") || err != nil && !strings.Contains(err.Error(), tc.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, tc.refusal)
		}
	}
}

func TestInstalledProgramIsRunOnlyForTheOperatorsAccounts(t *testing.T) {
	cloudtest.New(t)
	programs := t.TempDir()
	t.Setenv("PATH", programs)
	find := func(exec string) way {
		w, err := new(kubeconfigs).find(config.Account{KubeconfigContents: execKubeconfig(`server: "https://a.test"`, exec)})
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	w := find(eksExec(""))
	if warning := (configured{way: w}).warning(); w.login() == nil || warning != "" {
		t.Errorf("an absent program has no built-in login: %s", warning)
	}
	if warning := (configured{way: find(eksExec("--endpoint-url, a"))}).warning(); !strings.Contains(warning, "cannot honour --endpoint-url") {
		t.Errorf("the warning is %q", warning)
	}
	if err := os.WriteFile(filepath.Join(programs, "aws"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if w.login() != nil {
		t.Error("an installed program is passed over")
	}
	w.runsNothing = true
	if made, loginID, err := w.restConfig(); err != nil || loginID == "" || made.Transport != nil || made.ExecProvider != nil {
		t.Errorf("a stored account would run it: %v", err)
	}
}

func TestAccountsWithOneLoginShareAViewpoint(t *testing.T) {
	cloudtest.New(t)
	viewpoint := func(exec string) any {
		w, err := new(kubeconfigs).find(config.Account{KubeconfigContents: execKubeconfig(`server: "https://a.test"`, exec)})
		if err != nil {
			t.Fatal(err)
		}
		w.runsNothing = true
		client, err := w.client(kube.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return client.Viewpoint()
	}
	first := viewpoint(eksExec("--role, a"))
	if first != viewpoint(eksExec("--role-arn, a")) || first == viewpoint(eksExec("--role, b")) {
		t.Error("viewpoints must be equal just where logins are")
	}
}
