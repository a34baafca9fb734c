package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// googleScopes has the second so that RBAC sees an email address, and not a number.
var googleScopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}

// The real plugin asks gcloud, which reads the CLOUDSDK variables, unless it is told to use the default credentials.
const (
	useDefaultCredentials = "--use_application_default_credentials"
	defaultKeyFile        = "GOOGLE_APPLICATION_CREDENTIALS"
	gcloudKeyFile         = "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"
	gcloudImpersonation   = "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT"
	// inlineKey holds a key's JSON, for accounts that may name no file. The real plugin does not read it.
	inlineKey = "GOOGLE_CREDENTIALS"
)

var (
	googleKeyFiles = []string{gcloudKeyFile, defaultKeyFile}
	// gcloudLogins choose a login that only gcloud can make.
	gcloudLogins = []string{
		"CLOUDSDK_AUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", "CLOUDSDK_CORE_ACCOUNT", "CLOUDSDK_ACTIVE_CONFIG_NAME",
	}
)

var gkePlugin = program{
	honoured: options{
		flags:     []string{"impersonate_service_account"},
		switches:  []string{"use_application_default_credentials"},
		variables: []string{inlineKey, defaultKeyFile, gcloudKeyFile, gcloudImpersonation},
	},
	harmless: options{
		// The first three shape a token only with --use_edge_cloud, which is refused. The rest are for logging.
		flags: []string{
			"project", "location", "cluster",
			"v v", "vmodule", "stderrthreshold", "log_dir", "log_file", "log_file_max_size", "log_backtrace_at",
		},
		switches: []string{"logtostderr", "alsologtostderr", "add_dir_header", "one_output", "skip_headers", "skip_log_headers"},
		variables: []string{
			"USE_GKE_GCLOUD_AUTH_PLUGIN", "GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT", "CLOUDSDK_COMPUTE_REGION",
			"CLOUDSDK_COMPUTE_ZONE", "CLOUDSDK_CORE_DISABLE_PROMPTS", "CLOUDSDK_CORE_VERBOSITY", "CLOUDSDK_PYTHON",
			"CLOUDSDK_PYTHON_SITEPACKAGES",
		},
	},
	local: googleKeyFiles,
	login: gkeLogin,
}

var emailPattern = regexp.MustCompile(`^[\w.-]+@[\w.-]+$`)

// noProxy is for the metadata server, which is on the node.
var noProxy = &http.Transport{IdleConnTimeout: time.Minute}

// googleIdentity is a key, or else a file, or else the metadata server.
type googleIdentity struct{ key, tokenURL, file, metadataHost string }

// googleChoice returns the key file and the service account to impersonate that apply to an entry. Each may be "".
func googleChoice(e entry) (file, account string, err error) {
	if err := e.refuseBoth([]string{inlineKey}, googleKeyFiles); err != nil {
		return "", "", err
	}
	if e[useDefaultCredentials] == "true" {
		// The real plugin would drop these, and log in as someone whom the entry does not name.
		forGcloud := []string{"--impersonate_service_account", gcloudImpersonation, gcloudKeyFile}
		return cmp.Or(e[defaultKeyFile], inherited(defaultKeyFile)), "", e.refuseBoth([]string{useDefaultCredentials}, forGcloud)
	}
	for _, name := range gcloudLogins {
		if inherited(name) != "" && e.first(inlineKey, gcloudKeyFile, defaultKeyFile) == "" {
			return "", "", fmt.Errorf("cannot honour the service's variable %s", name)
		}
	}
	file = cmp.Or(e.first(googleKeyFiles...), inherited(googleKeyFiles...))
	account = cmp.Or(e.first("--impersonate_service_account", gcloudImpersonation), inherited(gcloudImpersonation))
	return file, account, nil
}

func gkeLogin(e entry) (*Login, error) {
	file, account, err := googleChoice(e)
	if err != nil {
		return nil, err
	}
	id := googleIdentity{
		key:          e[inlineKey],
		tokenURL:     cmp.Or(inherited("CLOUDSDK_AUTH_TOKEN_HOST"), google.JWTTokenURL),
		file:         cmp.Or(file, gcloudDefaultFile()),
		metadataHost: cmp.Or(inherited("GCE_METADATA_HOST"), "metadata.google.internal"),
	}
	if _, err := google.JWTConfigFromJSON([]byte(id.key)); id.key != "" && err != nil {
		return nil, errors.New("needs a service account's JSON key in " + inlineKey)
	}
	login := &Login{Cloud: "gke", Borrowed: id.key == "", Roles: nonEmpty(account), tokens: shared(id.fetch, id)}
	if account == "" {
		return login, nil
	}
	if !emailPattern.MatchString(account) {
		return nil, errors.New("can impersonate only one service account, named by its email address")
	}
	api := cmp.Or(inherited("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS"), "https://iamcredentials.googleapis.com")
	address := strings.TrimSuffix(api, "/") + "/v1/projects/-/serviceAccounts/" + account + ":generateAccessToken"
	login.tokens = shared(impersonate(login.tokens, account, address), login.tokens.id, address)
	return login, nil
}

// gcloudDefaultFile returns what "gcloud auth application-default login" has written, or "".
func gcloudDefaultFile() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	path := filepath.Join(home, ".config", "gcloud", "application_default_credentials.json")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func (id googleIdentity) fetch(ctx context.Context, _ bool) (expiring[string], error) {
	switch {
	case id.key != "":
		return requestToken(ctx, http.DefaultTransport, id.fromKey)
	case id.file != "":
		return requestToken(ctx, http.DefaultTransport, id.fromFile)
	}
	return requestToken(ctx, noProxy, id.fromMetadata)
}

func (id googleIdentity) fromKey(ctx context.Context, _ *http.Client) (*oauth2.Token, error) {
	key, err := google.JWTConfigFromJSON([]byte(id.key), googleScopes...)
	if err != nil {
		return nil, err
	}
	// The key may have come over the API, so it does not choose whom the service calls.
	key.TokenURL = id.tokenURL
	return key.TokenSource(ctx).Token()
}

func (id googleIdentity) fromFile(ctx context.Context, _ *http.Client) (*oauth2.Token, error) {
	content, err := textfile.ReadFile(id.file)
	if err != nil {
		return nil, err
	}
	tokens, err := outbound.GoogleTokens(ctx, content, googleScopes...)
	if err != nil {
		return nil, err
	}
	return tokens.Token()
}

func (id googleIdentity) fromMetadata(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	query := url.Values{"scopes": {strings.Join(googleScopes, ",")}}
	address := "http://" + id.metadataHost + "/computeMetadata/v1/instance/service-accounts/default/token?" + query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Metadata-Flavor", "Google")
	var token oauth2.Token
	err = decodeAnswer(client, req, &token)
	token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
	return &token, err
}

func impersonate(base *cache[string], account, address string) fetcher[string] {
	// Text always encodes.
	body, _ := json.Marshal(map[string][]string{"scope": googleScopes})
	return func(ctx context.Context, refused bool) (expiring[string], error) {
		own, err := base.source(ctx, refused)
		if err != nil {
			return own, err
		}
		token, err := requestToken(ctx, http.DefaultTransport, func(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
			if err != nil {
				return nil, err
			}
			req.Header.Set("Authorization", "Bearer "+own.value)
			req.Header.Set("Content-Type", "application/json")
			var answer struct {
				AccessToken string
				ExpireTime  time.Time
			}
			err = decodeAnswer(client, req, &answer)
			return &oauth2.Token{AccessToken: answer.AccessToken, Expiry: answer.ExpireTime}, err
		})
		if err != nil {
			return token, fmt.Errorf("impersonate %s: %w", account, err)
		}
		return token, nil
	}
}
