package source

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/client-go/util/keyutil"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// gitHubApp trades an App's key for the tokens of its installations.
type gitHubApp struct {
	settings config.GitHubApp
	api      *url.URL
	client   *outbound.Client

	mu sync.Mutex
	// tokens is keyed by owner, or by nothing if the installation is fixed.
	tokens map[string]installationToken
}

type installationToken struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// newGitHubApp returns nil if the settings name no App.
func newGitHubApp(c config.GitHubApp) (*gitHubApp, error) {
	if c.AppID+c.AppPrivateKeyPath == "" {
		return nil, nil //nolint:nilnil // Having no App is the usual case.
	}
	if c.AppID == "" || c.AppPrivateKeyPath == "" {
		return nil, errors.New("githubApp needs both appId and appPrivateKeyPath")
	}
	if _, err := strconv.ParseUint(cmp.Or(c.AppInstallationID, "0"), 10, 64); err != nil {
		return nil, errors.New("githubApp.appInstallationId is not a number")
	}
	api, err := parseAddress("githubApp.apiBaseUrl", cmp.Or(c.APIBaseURL, "https://api.github.com"))
	if err != nil {
		return nil, err
	}
	client := outbound.NewClient(outbound.Within())
	return &gitHubApp{settings: c, api: api, client: client, tokens: map[string]installationToken{}}, nil
}

// tokenForAPI returns a token for a URL like .../repos/OWNER/REPO/contents/PATH.
func (g *gitHubApp) tokenForAPI(ctx context.Context, target *url.URL) (string, error) {
	_, path, _ := strings.Cut(target.Path, "/repos/")
	return g.token(ctx, target, path)
}

// token returns a token to send to target, for the repository whose owner and
// name begin path.
func (g *gitHubApp) token(ctx context.Context, target *url.URL, path string) (string, error) {
	if !sameGitHub(g.api, target) {
		return "", fault.New(fault.Invalid, "%s is not on the GitHub that the account's App belongs to", outbound.Display(target))
	}
	var owner, repository string
	if g.settings.AppInstallationID == "" {
		owner, path, _ = strings.Cut(strings.ToLower(strings.TrimPrefix(path, "/")), "/")
		repository, _, _ = strings.Cut(path, "/")
		repository = strings.TrimSuffix(repository, ".git")
		if owner == "" || repository == "" {
			return "", fault.New(fault.Invalid, "%s names no repository, so the App's installation is unknown", outbound.Display(target))
		}
		allowed := g.settings.AllowedOrganizations
		if len(allowed) > 0 && !slices.ContainsFunc(allowed, func(o string) bool { return strings.EqualFold(o, owner) }) {
			return "", fault.New(fault.Forbidden, "%s is not among the account's githubApp.allowedOrganizations", owner)
		}
	}

	g.mu.Lock()
	held := g.tokens[owner]
	g.mu.Unlock()
	if time.Until(held.ExpiresAt) > fetchTimeout {
		return held.Token, nil
	}
	minted, err := g.mint(ctx, owner, repository)
	if err != nil {
		return "", fmt.Errorf("sign in as GitHub App %s: %w", g.settings.AppID, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tokens[owner] = minted
	return minted.Token, nil
}

func (g *gitHubApp) mint(ctx context.Context, owner, repository string) (installationToken, error) {
	var minted installationToken
	assertion, err := g.assertion(time.Now())
	if err != nil {
		return minted, err
	}
	r := outbound.Request{
		Header: http.Header{"Accept": {"application/vnd.github+json"}},
		Secret: outbound.Authorization("Bearer", assertion),
	}
	id := g.settings.AppInstallationID
	if id == "" {
		if r.URL, err = outbound.JoinSegments(g.api, "repos", owner, repository, "installation"); err != nil {
			return minted, err
		}
		var installation struct{ ID uint64 }
		if err := g.client.JSON(ctx, r, &installation); err != nil {
			return minted, err
		}
		id = strconv.FormatUint(installation.ID, 10)
	}
	r.Method = http.MethodPost
	r.URL = g.api.JoinPath("app", "installations", id, "access_tokens")
	err = g.client.JSON(ctx, r, &minted)
	return minted, err
}

// assertion returns the signed JWT that proves to be the App. GitHub takes one
// that lasts at most ten minutes by its own clock, which may differ from ours.
func (g *gitHubApp) assertion(now time.Time) (string, error) {
	key, err := readRSAKey(g.settings.AppPrivateKeyPath)
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer:   g.settings.AppID,
		IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)),
		Expiry:   jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).Serialize()
}

// readRSAKey takes PKCS #1, which GitHub hands out, and PKCS #8, which people
// convert it to for Java.
func readRSAKey(file string) (*rsa.PrivateKey, error) {
	data, err := textfile.ReadFile(file)
	if err != nil {
		return nil, err
	}
	parsed, _ := keyutil.ParsePrivateKeyPEM(data)
	if key, ok := parsed.(*rsa.PrivateKey); ok {
		return key, nil
	}
	return nil, fault.New(fault.Invalid, "githubApp.appPrivateKeyPath does not hold an RSA key in PEM")
}
