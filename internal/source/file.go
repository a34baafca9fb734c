package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// defaultBranch is Spinnaker's, whatever the repository's own default is.
const defaultBranch = "master"

// fileHost is how one kind of server differs from a plain web server.
type fileHost struct {
	kind, artifactType string
	// tokenHeader is nil if the host takes no token.
	tokenHeader func(token string) http.Header
	// versioned means that the artifact's version goes in the query, as ref.
	versioned bool
}

var (
	webServer = fileHost{kind: "http", artifactType: typeHTTP}
	gitHub    = fileHost{
		kind: "github", artifactType: typeGitHub, versioned: true,
		tokenHeader: func(token string) http.Header { return outbound.Authorization("token", token) },
	}
	gitLab = fileHost{
		kind: "gitlab", artifactType: typeGitLab, versioned: true,
		tokenHeader: func(token string) http.Header { return http.Header{"Private-Token": {token}} },
	}
	bitbucket = fileHost{
		kind: "bitbucket", artifactType: typeBitbucket,
		tokenHeader: func(token string) http.Header {
			return http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json"}}
		},
	}
)

// fileSource fetches the URL that an artifact gives as its reference.
type fileSource struct {
	host     fileHost
	settings config.FileAccount
	rules    *outbound.Rules
	client   *outbound.Client
	app      *gitHubApp
}

func newFileAccount(host fileHost, c config.FileAccount) (account, error) {
	rules, err := outbound.Restricted(c.URLRestrictions)
	if err != nil {
		return account{}, err
	}
	s := &fileSource{host: host, settings: c, rules: rules, client: outbound.NewClient(rules)}
	if host.tokenHeader == nil && c.Token+c.TokenFile != "" {
		return account{}, fmt.Errorf("%s takes a username and a password, and no token", host.artifactType)
	}
	if host.artifactType == typeGitHub {
		s.app, err = newGitHubApp(c.GitHubApp)
	}
	return newAccount(c.Name, host.kind, s.fetch, host.artifactType), err
}

// hasLogin leaves GitHub Apps out: their tokens go to GitHub's hosts alone.
func hasLogin(c config.FileAccount) bool {
	return c.Password+c.UsernamePasswordFile+c.Token+c.TokenFile != ""
}

func (s *fileSource) fetch(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
	target, err := outbound.Parse(a.Reference)
	if err != nil {
		return content{}, fmt.Errorf("the reference is %w", err)
	}
	// The client would refuse it too, but only after a token was minted for it.
	if err := s.rules.CheckURL(target); err != nil {
		return content{}, err
	}
	if s.host.versioned {
		setRef(target, a.Version)
	}
	secret, err := s.login(ctx, target)
	if err != nil {
		return content{}, err
	}
	request := outbound.Request{URL: target, Secret: secret}
	if s.host.artifactType == typeGitHub {
		if request, err = s.locateOnGitHub(ctx, request); err != nil {
			return content{}, err
		}
	}
	return download(ctx, s.client, request)
}

// setRef puts version in the query. Without one, a ref that is there already
// stands. The rest of the query keeps its order and its spelling.
func setRef(u *url.URL, version string) {
	if version == "" && u.Query().Has("ref") {
		return
	}
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		return pair == "" || strings.HasPrefix(pair, "ref=")
	})
	u.RawQuery = strings.Join(append(pairs, "ref="+url.QueryEscape(cmp.Or(version, defaultBranch))), "&")
}

func (s *fileSource) login(ctx context.Context, target *url.URL) (http.Header, error) {
	c := s.settings
	var token string
	var err error
	switch {
	case s.app != nil:
		token, err = s.app.tokenForAPI(ctx, target)
	case c.Token+c.TokenFile != "":
		token, err = outbound.Secret(c.Token, c.TokenFile)
	default:
		return basicLogin(c.Username, c.Password, c.UsernamePasswordFile)
	}
	return s.host.tokenHeader(token), err
}

// basicLogin returns no header if it is given no credentials.
func basicLogin(user, password, file string) (http.Header, error) {
	if password+file == "" {
		return http.Header{}, nil
	}
	pair, err := outbound.Secret(user+":"+password, file)
	return outbound.Basic(pair), err
}

func download(ctx context.Context, client *outbound.Client, r outbound.Request) (content, error) {
	resp, err := client.Do(ctx, r) //nolint:bodyclose // The content's reader closes it.
	if err != nil {
		return content{}, err
	}
	return content{resp.Body, resp.ContentLength}, nil
}

// parseAddress reads a server's address from the settings.
func parseAddress(setting, text string) (*url.URL, error) {
	u, err := outbound.ParseServer(text)
	if err != nil {
		return nil, fmt.Errorf("%s is %w", setting, err)
	}
	return u, nil
}
