package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// aksServerID is the application that every AKS cluster with managed Entra integration takes tokens for.
const aksServerID = "6dae42f8-4368-4678-94ff-3960e28e3630"

const publicAuthority = "https://login.microsoftonline.com"

// entraAuthorities are by --environment, in lower case.
var entraAuthorities = map[string]string{
	"":                       publicAuthority,
	"azurecloud":             publicAuthority,
	"azurepublic":            publicAuthority,
	"azurepubliccloud":       publicAuthority,
	"azureusgovernment":      "https://login.microsoftonline.us",
	"azureusgovernmentcloud": "https://login.microsoftonline.us",
	"azurechinacloud":        "https://login.chinacloudapi.cn",
}

const (
	tokenFileVariable = "AZURE_FEDERATED_TOKEN_FILE" //nolint:gosec // It is a variable's name.
	authorityVariable = "AZURE_AUTHORITY_HOST"
)

var (
	clientVariables = []string{"AZURE_CLIENT_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_ID"}
	secretVariables = []string{"AZURE_CLIENT_SECRET", "AAD_SERVICE_PRINCIPAL_CLIENT_SECRET"}
)

var kubelogin = program{
	subcommand: []string{"get-token"},
	honoured: options{
		flags: []string{
			"login l", "server-id", "client-id", "client-secret", "tenant-id t", "environment e",
			"federated-token-file", "authority-host",
		},
		switches: []string{"disable-environment-override"},
		variables: slices.Concat(clientVariables, secretVariables,
			[]string{"AAD_LOGIN_METHOD", "AZURE_TENANT_ID", tokenFileVariable, authorityVariable}),
	},
	// Those in the second rows are read only by login methods that are refused.
	harmless: options{
		flags: []string{
			"token-cache-dir", "cache-dir", "timeout", "v v",
			"subscription s", "identity-resource-id", "username", "password", "login-hint", "redirect-url",
			"azure-pipelines-service-connection-id",
		},
		switches: []string{"disable-instance-discovery", "logtostderr"},
		variables: []string{
			"KUBECACHEDIR", "AZURE_CLI_TIMEOUT",
			"AZURE_CONFIG_DIR", "AZURE_USERNAME", "AZURE_PASSWORD", "AAD_USER_PRINCIPAL_NAME", "AAD_USER_PRINCIPAL_PASSWORD",
		},
	},
	local: []string{"--federated-token-file", tokenFileVariable, "--authority-host", authorityVariable},
	login: aksLogin,
}

// tenantPattern is checked because a tenant becomes part of a path.
var tenantPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)

// entraClient has either a secret or the file of a federated token.
type entraClient struct{ tokenURL, id, server, secret, tokenFile string }

// entraSetting lets a variable beat a flag, as kubelogin does. An entry with a secret of
// its own is an identity of its own, so there the service's variables only fill gaps.
func (e entry) entraSetting(flag string, variables ...string) string {
	switch {
	case e["--disable-environment-override"] == "true":
		return e[flag]
	case e.hasClientSecret():
		return cmp.Or(e.first(variables...), e[flag], inherited(variables...))
	}
	return cmp.Or(e.first(variables...), inherited(variables...), e[flag])
}

// entraLocation is entraSetting for a file or an endpoint. These do not choose who logs in,
// so a variable still fills the gap under --disable-environment-override.
func (e entry) entraLocation(flag, variable string) string {
	return cmp.Or(e.entraSetting(flag, variable), e[variable], inherited(variable))
}

func (e entry) hasClientSecret() bool {
	return e["--client-secret"] != "" || e.first(secretVariables...) != ""
}

func aksLogin(e entry) (*Login, error) {
	authority, known := entraAuthorities[strings.ToLower(e["--environment"])]
	if !known {
		return nil, errors.New("knows only the --environment AzurePublicCloud, AzureUSGovernmentCloud and AzureChinaCloud")
	}
	client := entraClient{
		id:     e.entraSetting("--client-id", clientVariables...),
		server: strings.TrimSuffix(e["--server-id"], "/.default"),
	}
	method := cmp.Or(e.entraSetting("--login", "AAD_LOGIN_METHOD"), "devicecode")
	switch method {
	case "spn":
		client.secret = e.entraSetting("--client-secret", secretVariables...)
	case "workloadidentity":
		client.tokenFile = e.entraLocation("--federated-token-file", tokenFileVariable)
	default:
		return nil, fmt.Errorf("cannot honour --login %.20s, only spn and workloadidentity", method)
	}
	if client.tokenFile != "" || authority == publicAuthority {
		authority = cmp.Or(e.entraLocation("--authority-host", authorityVariable), authority)
	} else {
		// The pod's authority is that of its own cloud, and this service principal may be in another.
		authority = cmp.Or(e.first("--authority-host", authorityVariable), authority)
	}
	tenant := e.entraSetting("--tenant-id", "AZURE_TENANT_ID")
	switch {
	case method == "spn" && client.secret == "":
		return nil, errors.New("needs --client-secret or AZURE_CLIENT_SECRET, and takes no certificate")
	case method == "workloadidentity" && client.tokenFile == "":
		return nil, errors.New("needs --federated-token-file or " + tokenFileVariable)
	case client.server == "":
		return nil, errors.New("needs --server-id")
	case client.id == "":
		return nil, errors.New("needs --client-id or AZURE_CLIENT_ID")
	case !tenantPattern.MatchString(tenant):
		return nil, errors.New("needs a tenant's ID or domain in --tenant-id or AZURE_TENANT_ID")
	}
	client.tokenURL = strings.TrimSuffix(authority, "/") + "/" + tenant + "/oauth2/v2.0/token"

	login := &Login{Cloud: "aks", Borrowed: client.secret == "" || !e.hasClientSecret(), tokens: shared(client.fetch, client)}
	if client.id != inherited(clientVariables...) {
		login.Roles = []string{client.id}
	}
	if login.Borrowed && client.server != aksServerID {
		// It would get the service's token for some other API.
		login.Local = "a --server-id other than AKS's"
	}
	return login, nil
}

func (c entraClient) fetch(ctx context.Context, _ bool) (expiring[string], error) {
	return requestToken(ctx, http.DefaultTransport, func(ctx context.Context, _ *http.Client) (*oauth2.Token, error) {
		grant := clientcredentials.Config{
			TokenURL: c.tokenURL, ClientID: c.id, ClientSecret: c.secret, Scopes: []string{c.server + "/.default"},
			AuthStyle: oauth2.AuthStyleInParams,
		}
		if c.tokenFile != "" {
			// The kubelet replaces the file before its token ends.
			assertion, err := textfile.ReadFile(c.tokenFile)
			if err != nil {
				return nil, err
			}
			grant.EndpointParams = url.Values{
				"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
				"client_assertion":      {strings.TrimSpace(string(assertion))},
			}
		}
		return grant.Token(ctx)
	})
}
