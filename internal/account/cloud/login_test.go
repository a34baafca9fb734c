package cloud

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/account/cloud/cloudtest"
	"github.com/clouddriver/clouddriver/internal/kube"
)

const (
	getToken     = "aws --region eu-west-1 eks get-token --cluster-name prod --output json"
	userKeys     = "AWS_ACCESS_KEY_ID=" + cloudtest.AWSKeyID + " AWS_SECRET_ACCESS_KEY=" + cloudtest.AWSSecret + " "
	role         = "arn:aws:iam::111122223333:role/"
	kubeloginAKS = "kubelogin get-token --server-id " + cloudtest.AKSServer
	withSecret   = kubeloginAKS + " --login spn --tenant-id " + cloudtest.Tenant + " --client-secret " + cloudtest.ClientSecret
)

// pod is a Cloud that the process has an identity in, and files for exec entries to name.
type pod struct {
	*cloudtest.Cloud
	t      *testing.T
	values map[string]string
}

func newPod(t *testing.T) *pod {
	c := cloudtest.New(t)
	c.GivePodIdentity(t)
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return &pod{c, t, map[string]string{
		"POD_TOKEN": c.PodToken, "JUNK": file("junk"),
		"PROFILES": file(fmt.Sprintf("[profile user]\naws_access_key_id = %s\naws_secret_access_key = %s\n"+
			"[profile ops]\nregion = ap-south-1\nsource_profile = user\nrole_arn = %sops\n"+
			"[profile chatty]\ncredential_process = echo %[2]s\n", cloudtest.AWSKeyID, cloudtest.AWSSecret, role)),
		"KEY_FILE":     file(c.GoogleKey("ci@p.example", "/google/token")),
		"KEY":          c.GoogleKey("ci@p.example", "/not-to-be-called"),
		"DISABLED_KEY": c.GoogleKey("forbidden@p.example", "/google/token"),
		"FEDERATION": file(fmt.Sprintf(`{"type": "external_account", "audience": "//iam.example/pool", "token_url": %q,
			"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": {"file": %q}}`, c.URL+"/google/token", c.PodToken)),
	}}
}

// parse reads a shell's command line, in which $NAME stands for one of the pod's values.
func (p *pod) parse(line string) (*Login, error) {
	var exec clientcmdapi.ExecConfig
	for word := range strings.FieldsSeq(line) {
		word = os.Expand(word, func(name string) string { return p.values[name] })
		name, value, assigns := strings.Cut(word, "=")
		switch {
		case exec.Command != "":
			exec.Args = append(exec.Args, word)
		case assigns:
			exec.Env = append(exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: value})
		default:
			exec.Command = word
		}
	}
	return Parse(&exec)
}

func (p *pod) login(line string) *Login {
	p.t.Helper()
	login, err := p.parse(line)
	if err != nil {
		p.t.Fatalf("%s: %v", line, err)
	}
	return login
}

// expect gets a token, which a cluster must take for that user.
func (p *pod) expect(login *Login, cluster, want string) string {
	p.t.Helper()
	token, err := login.Token(p.t.Context())
	if err != nil {
		p.t.Errorf("no token for %s: %v", want, err)
	} else if who, err := p.Identify(token, cluster); who != want {
		p.t.Errorf("the token is for %q, want %q: %v", who, want, err)
	}
	return token
}

func (p *pod) expectFailure(line string, err error, want string) {
	p.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		p.t.Errorf("%s: got %v, want %q", line, err, want)
	} else if slices.ContainsFunc(p.Secrets(), func(secret string) bool { return strings.Contains(err.Error(), secret) }) {
		p.t.Errorf("%s: a secret is in %v", line, err)
	}
}

func TestEachLoginIsAcceptedAndKnowsItsExpiry(t *testing.T) {
	const life, signed = 10 * time.Minute, 14 * time.Minute
	for _, tc := range []struct {
		line, who string
		lasts     time.Duration
	}{
		{getToken, "web>pod in eu-west-1", life},
		{getToken + " --role " + role + "deployer", "web>pod>deployer in eu-west-1", life},
		{"/usr/local/bin/aws eks get-token --cluster-id=prod --role-arn " + role + "partner --external-id agreed", "web>pod>partner in us-east-1", life},
		{"AWS_ROLE_ARN=" + role + "other " + getToken, "web>other in eu-west-1", life},
		{userKeys + getToken, "aws-user in eu-west-1", signed},
		{"AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=ops aws eks get-token --cluster-name prod", "aws-user>ops in ap-south-1", life},
		{"AWS_CONFIG_FILE=$PROFILES AWS_ROLE_ARN=" + role + "other " + getToken + " --profile user", "aws-user in eu-west-1", signed},
		{"AWS_STS_REGIONAL_ENDPOINTS=regional AWS_DEFAULT_REGION=us-west-2 aws-iam-authenticator token -i prod", "web>pod in us-west-2", life},
		{userKeys + "aws-iam-authenticator token -i prod -r " + role + "partner -e agreed --cache", "aws-user>partner in us-east-1", life},
		{"AWS_SDK_LOAD_CONFIG=1 TZ=UTC " + getToken + " --debug --cli-read-timeout 5 --no-cli-auto-prompt", "web>pod in eu-west-1", life},
		{"aws-iam-authenticator token -i prod -v debug --log-format json", "web>pod in us-east-1", life},
		{"gke-gcloud-auth-plugin", "gke-pod", life},
		{"CLOUDSDK_CORE_PROJECT=p gke-gcloud-auth-plugin --project p -v=4 --logtostderr", "gke-pod", life},
		{"KUBECACHEDIR=/tmp " + kubeloginAKS + "/.default -l workloadidentity -v 5 -s prod -e AzurePublic", "federated>pod-client", life},
		{"GOOGLE_APPLICATION_CREDENTIALS=$KEY_FILE gke-gcloud-auth-plugin --use_application_default_credentials", "ci@p.example", life},
		{"GOOGLE_APPLICATION_CREDENTIALS=$FEDERATION gke-gcloud-auth-plugin", "federated", life},
		{"GOOGLE_CREDENTIALS=$KEY gke-gcloud-auth-plugin", "ci@p.example", life},
		{"gke-gcloud-auth-plugin --impersonate_service_account=cd@p.example", "gke-pod>cd@p.example", life},
		{kubeloginAKS + " -l workloadidentity", "federated>pod-client", life},
		{kubeloginAKS + " -l workloadidentity --client-id other", "federated>pod-client", life},
		{kubeloginAKS + " -l workloadidentity --client-id other --disable-environment-override -t " + cloudtest.Tenant, "federated>other", life},
		{"AZURE_CLIENT_ID=other AAD_LOGIN_METHOD=workloadidentity " + kubeloginAKS + " -l devicecode", "federated>other", life},
		{withSecret + " --client-id app --environment AzurePublicCloud", "secret>app", life},
		{"AAD_SERVICE_PRINCIPAL_CLIENT_ID=app AAD_SERVICE_PRINCIPAL_CLIENT_SECRET=" + cloudtest.ClientSecret + " " + kubeloginAKS + " -l spn", "secret>app", life},
	} {
		t.Run(tc.who, func(t *testing.T) {
			p := newPod(t)
			p.SetLife(life)
			login, began := p.login(tc.line), time.Now()
			first := p.expect(login, "prod", tc.who)
			if expires := login.tokens.last().expires; expires.Before(began.Add(tc.lasts-time.Second)) || expires.After(time.Now().Add(tc.lasts)) {
				t.Errorf("it ends after %s, want %s", expires.Sub(began), tc.lasts)
			}
			if _, err := p.Identify(first, "staging"); err == nil && login.Cloud == "eks" {
				t.Error("another cluster takes the token")
			}

			p.Revoke()
			p.RotatePodToken(t)
			login.Refused(t.Context(), first)
			p.expect(login, "prod", tc.who)
		})
	}
}

func TestEKSPodIdentity(t *testing.T) {
	p := newPod(t)
	p.UsePodIdentityAgent(t)
	p.expect(p.login(getToken+" --role "+role+"deployer"), "prod", "agent>deployer in eu-west-1")
	login := p.login(getToken)
	first := p.expect(login, "prod", "agent in eu-west-1")

	p.Revoke()
	p.RotatePodToken(t)
	login.Refused(t.Context(), first)
	p.expect(login, "prod", "agent in eu-west-1")

	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", p.values["JUNK"])
	_, err := p.login("aws eks get-token --cluster-name prod").Token(t.Context())
	p.expectFailure("a token that is not the pod's", err, "AWS answered InvalidTokenException")
}

func TestVariablesOfTheServiceCountAsInEachProgram(t *testing.T) {
	const gke, byDefault = "gke-gcloud-auth-plugin", "gke-gcloud-auth-plugin --use_application_default_credentials"
	for _, tc := range []struct{ service, line, who, refusal string }{
		{service: "AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=ops", line: getToken, who: "aws-user>ops in eu-west-1"},
		{service: "AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=user", line: getToken, who: "web>pod in eu-west-1"},
		{service: "AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=ops " + userKeys, line: getToken, who: "aws-user in eu-west-1"},
		{service: "AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=ops", line: "aws-iam-authenticator token -i prod", who: "web>pod in ap-south-1"},
		{service: "AWS_CONFIG_FILE=$PROFILES AWS_PROFILE=ops", line: "AWS_ROLE_ARN=" + role + "a " + getToken, who: "web>a in eu-west-1"},
		{service: "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=$KEY_FILE", line: gke, who: "ci@p.example"},
		{service: "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=$KEY_FILE", line: byDefault, who: "gke-pod"},
		{service: "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT=cd@p.example", line: gke, who: "gke-pod>cd@p.example"},
		{service: "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT=cd@p.example", line: byDefault, who: "gke-pod"},
		{service: "CLOUDSDK_CORE_ACCOUNT=ada@p.example", line: gke, refusal: "the service's variable CLOUDSDK_CORE_ACCOUNT"},
		{service: "CLOUDSDK_CORE_ACCOUNT=ada@p.example", line: byDefault, who: "gke-pod"},
	} {
		t.Run(tc.who+tc.refusal, func(t *testing.T) {
			p := newPod(t)
			for variable := range strings.FieldsSeq(tc.service) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, os.Expand(value, func(name string) string { return p.values[name] }))
			}
			if tc.refusal == "" {
				p.expect(p.login(tc.line), "prod", tc.who)
				return
			}
			_, err := p.parse(tc.line)
			p.expectFailure(tc.line, err, tc.refusal)
		})
	}
}

// Logins are compared with no request, which would go to a real authority if this test failed.
func TestChosenAuthorityBeatsThatOfTheAzureEnvironment(t *testing.T) {
	p := newPod(t)
	const app = withSecret + " --client-id app"
	want := p.login(app)
	for _, flags := range []string{" -e AzureCloud", " -e AzureChinaCloud --authority-host " + p.URL + "/"} {
		if p.login(app+flags).ID() != want.ID() {
			t.Errorf("with%s it would ask another authority", flags)
		}
	}
}

func TestFailedLoginNamesItsCauseAndNoSecret(t *testing.T) {
	p := newPod(t)
	p.values["JUNK"] = filepath.Join(t.TempDir(), "stale")
	if err := os.Rename(p.PodToken, p.values["JUNK"]); err != nil {
		t.Fatal(err)
	}
	p.RotatePodToken(t)
	for line, want := range map[string]string{
		getToken + " --role-arn " + role + "forbidden":                              "role/forbidden: AWS answered AccessDenied",
		"AWS_WEB_IDENTITY_TOKEN_FILE=$JUNK " + getToken:                             "AWS answered InvalidIdentityToken",
		"AWS_WEB_IDENTITY_TOKEN_FILE=$JUNK.none " + getToken:                        "stale.none: no such file",
		getToken + " --profile absent":                                              "there is no profile absent",
		"AWS_CONFIG_FILE=$PROFILES " + getToken + " --profile chatty":               "there are no usable keys",
		"GOOGLE_CREDENTIALS=$DISABLED_KEY gke-gcloud-auth-plugin":                   "answered 400 invalid_grant",
		"GOOGLE_APPLICATION_CREDENTIALS=$JUNK gke-gcloud-auth-plugin":               "malformed",
		"gke-gcloud-auth-plugin --impersonate_service_account forbidden@p.x":        "answered 403 PERMISSION_DENIED",
		withSecret + " --client-id forbidden":                                       "answered 400 invalid_client AADSTS7000215",
		"AZURE_FEDERATED_TOKEN_FILE=$JUNK " + kubeloginAKS + " -l workloadidentity": "invalid_client",
	} {
		_, err := p.login(line).Token(t.Context())
		p.expectFailure(line, err, want)
		if !errors.Is(err, kube.ErrNoCredentials) {
			t.Errorf("%s: %v blames the cluster", line, err)
		}
	}
	p.SetDown(true)
	_, err := p.login(kubeloginAKS + " -l workloadidentity").Token(t.Context())
	p.expectFailure("an outage", err, "answered 503")
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	p := newPod(t)
	for line, want := range map[string]string{
		"sh -c true":                                                            ErrOtherProgram.Error(),
		"aws s3 " + cloudtest.AWSSecret:                                         "takes only eks get-token [flags]",
		"aws eks get-token":                                                     "needs the cluster's name",
		"aws eks get-token --region":                                            "cannot read its arguments",
		getToken + " --region a.b/":                                             "needs a region",
		getToken + " --endpoint-url=" + cloudtest.AWSSecret:                     "cannot honour --endpoint-url",
		"HTTPS_PROXY=" + cloudtest.AWSSecret + " " + getToken:                   "cannot honour the variable HTTPS_PROXY",
		"AWS_ACCESS_KEY_ID=a " + getToken:                                       "needs both",
		"aws-iam-authenticator token -i a -x" + cloudtest.AWSSecret:             "cannot honour -x",
		"aws-iam-authenticator token -i a --forward-session-name":               "cannot honour --forward-session-name",
		"gke-gcloud-auth-plugin --account me":                                   "cannot honour --account",
		"gke-gcloud-auth-plugin --impersonate_service_account a/../b":           "email address",
		`GOOGLE_CREDENTIALS={"type":"external_account"} gke-gcloud-auth-plugin`: "a service account's JSON key",
		kubeloginAKS:                  "cannot honour --login devicecode",
		kubeloginAKS + " -l azurecli": "cannot honour --login azurecli",
		kubeloginAKS + " -l spn":      "needs --client-secret",
		kubeloginAKS + " -l workloadidentity --disable-environment-override":                             "needs --client-id",
		"AZURE_CLIENT_ID= " + kubeloginAKS + " -l workloadidentity":                                      "an empty AZURE_CLIENT_ID",
		"AWS_WEB_IDENTITY_TOKEN_FILE= " + getToken:                                                       "an empty AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_PROFILE=a AWS_ROLE_ARN=b " + getToken:                                                       "both AWS_PROFILE and AWS_ROLE_ARN",
		getToken + " --cluster-id a":                                                                     "both --cluster-name and --cluster-id",
		getToken + " --role a --role-arn b":                                                              "both --role-arn and --role",
		"gke-gcloud-auth-plugin --configuration a":                                                       "cannot honour --configuration",
		"gke-gcloud-auth-plugin --use_edge_cloud":                                                        "cannot honour --use_edge_cloud",
		"gke-gcloud-auth-plugin --use_application_default_credentials --impersonate_service_account a@b": "and --impersonate_service_account",
		"GOOGLE_CREDENTIALS=$KEY GOOGLE_APPLICATION_CREDENTIALS=f gke-gcloud-auth-plugin":                "both GOOGLE_CREDENTIALS and",
		withSecret + " --client-certificate f":                                                           "cannot honour --client-certificate",
		withSecret + " --use-azurerm-env-vars":                                                           "cannot honour --use-azurerm-env-vars",
		withSecret + " --legacy":                                                                         "cannot honour --legacy",
		withSecret + " -t ../common":                                                                     "needs a tenant",
		withSecret + " -e AzureStackCloud":                                                               "knows only the --environment",
		"kubelogin get-token --oidc-issuer-url=a":                                                        "cannot honour --oidc-issuer-url",
	} {
		_, err := p.parse(line)
		p.expectFailure(line, err, want)
	}
}

func TestLoginSaysWhatItTakesFromTheService(t *testing.T) {
	p := newPod(t)
	for line, want := range map[string]string{
		getToken:                          "borrowed []",
		userKeys + getToken + " --role a": "own [a]",
		"AWS_ROLE_ARN=a " + getToken + " --role b":                     "borrowed [a b]",
		userKeys + getToken + " --profile ops":                         "borrowed [] --profile",
		"AWS_WEB_IDENTITY_TOKEN_FILE=f " + getToken:                    "borrowed [] AWS_WEB_IDENTITY_TOKEN_FILE",
		"GOOGLE_CREDENTIALS=$KEY gke-gcloud-auth-plugin":               "own []",
		"GOOGLE_CREDENTIALS= gke-gcloud-auth-plugin":                   "borrowed []",
		"GOOGLE_APPLICATION_CREDENTIALS=f gke-gcloud-auth-plugin":      "borrowed [] GOOGLE_APPLICATION_CREDENTIALS",
		"gke-gcloud-auth-plugin --impersonate_service_account a@b":     "borrowed [a@b]",
		withSecret + " --client-id app":                                "own [app]",
		withSecret + " -l workloadidentity":                            "borrowed []",
		"AZURE_CLIENT_ID=app " + kubeloginAKS + " -l workloadidentity": "borrowed [app]",
		kubeloginAKS + " -l workloadidentity --authority-host h":       "borrowed [] --authority-host",
		kubeloginAKS + " -l workloadidentity --server-id other":        "borrowed [] a --server-id other than AKS's",
	} {
		login := p.login(line)
		identity := map[bool]string{true: "borrowed", false: "own"}[login.Borrowed]
		if got := strings.TrimSpace(fmt.Sprintf("%s %v %s", identity, login.Roles, login.Local)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestThousandAccountsWithOneIdentityAskOnce(t *testing.T) {
	p := newPod(t)
	var logins []*Login
	var all sync.WaitGroup
	for i := range 1000 {
		cluster := fmt.Sprint("c", i)
		eks := p.login("aws eks get-token --cluster-name " + cluster + " --role " + role + "deployer")
		gke, aks := p.login("gke-gcloud-auth-plugin"), p.login(kubeloginAKS+" -l workloadidentity")
		logins = append(logins, eks, gke, aks)
		all.Go(func() {
			p.expect(eks, cluster, "web>pod>deployer in us-east-1")
			p.expect(gke, cluster, "gke-pod")
			p.expect(aks, cluster, "federated>pod-client")
		})
	}
	all.Wait()
	if got, want := slices.Sorted(slices.Values(p.Issued())), []string{"federated>pod-client", "gke-pod", "web>pod", "web>pod>deployer"}; !slices.Equal(got, want) {
		t.Errorf("issued %d: %.200s", len(got), fmt.Sprint(got))
	}
	if logins[0].ID() == logins[3].ID() || logins[1].ID() != logins[4].ID() {
		t.Error("IDs must be equal just where tokens are")
	}
}
