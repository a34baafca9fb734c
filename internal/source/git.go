package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/source/gitarchive"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// gitMemory bounds the packs of all fetches together. The stock install has
// no writable volume and 1 GiB of memory.
const gitMemory = 256 << 20

type gitSource struct {
	settings config.GitAccount
	// validURL is nil unless the operator narrowed the URLs.
	validURL *regexp.Regexp
	rules    *outbound.Rules
	client   *outbound.Client
	app      *gitHubApp
	memory   *gitarchive.Budget
	maxBytes int64
}

func newGitAccount(c config.GitAccount, validURL string, memory *gitarchive.Budget, maxBytes int64) (account, error) {
	rules := outbound.Within(c.AllowedHosts...)
	s := &gitSource{settings: c, rules: rules, client: outbound.NewClient(rules), memory: memory, maxBytes: maxBytes}
	var err error
	if validURL != "" {
		if s.validURL, err = regexp.Compile(`^(?:` + validURL + `)$`); err != nil {
			return account{}, fmt.Errorf("validGitUrlRegex: %w", err)
		}
	}
	s.app, err = newGitHubApp(c.GitHubApp)
	return newAccount(c.Name, "git", s.fetch, typeGit), err
}

func (s *gitSource) fetch(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
	subPath, _ := a.Metadata["subPath"].(string)
	request := gitarchive.Request{
		Version: cmp.Or(a.Version, defaultBranch), SubPath: cmp.Or(a.Location, subPath),
		Memory: s.memory, MaxBytes: s.maxBytes,
	}
	if err := request.Check(); err != nil {
		return content{}, err
	}
	if s.validURL != nil && !s.validURL.MatchString(a.Reference) {
		return content{}, fault.New(fault.Invalid, "the reference does not match validGitUrlRegex")
	}
	address, err := gitarchive.ParseURL(a.Reference)
	if err != nil {
		return content{}, err
	}
	if err := s.rules.CheckHost(address.Hostname()); err != nil {
		return content{}, err
	}
	remote, err := s.remote(ctx, address)
	if err != nil {
		return content{}, err
	}
	archive, err := gitarchive.Open(ctx, remote, request)
	if err != nil {
		return content{}, fmt.Errorf("%s at %s: %w", outbound.Display(address), request.Version, err)
	}
	return content{ReadCloser: archive}, nil
}

func hasGitPassword(c config.GitAccount) bool { return c.Password+c.Token+c.TokenFile != "" }

func (s *gitSource) remote(ctx context.Context, address *url.URL) (gitarchive.Remote, error) {
	c := s.settings
	overHTTP := strings.HasPrefix(address.Scheme, "http")
	hasPassword := s.app != nil || hasGitPassword(c)
	switch {
	case overHTTP && (hasPassword || c.SSHPrivateKeyFilePath == ""):
		secret, err := s.login(ctx, address)
		return gitarchive.OverHTTP(s.client, address, secret), err
	case address.Scheme == "ssh" && c.SSHPrivateKeyFilePath != "":
		passphrase := c.SSHPrivateKeyPassphrase
		var err error
		if passphrase == "" && c.SSHPrivateKeyPassphraseCmd != "" {
			passphrase, err = outbound.SecretFromCommand(ctx, "sshPrivateKeyPassphraseCmd", c.SSHPrivateKeyPassphraseCmd)
		}
		return gitarchive.OverSSH(s.rules, address, gitarchive.SSHLogin{
			KeyFile: c.SSHPrivateKeyFilePath, Passphrase: passphrase,
			KnownHostsFile: c.SSHKnownHostsFilePath, TrustUnknownHosts: c.SSHTrustUnknownHosts,
		}), err
	case hasPassword:
		return nil, fault.New(fault.Invalid, "the account has a password or a token, so the reference must be an http or https URL")
	case c.SSHPrivateKeyFilePath != "":
		return nil, fault.New(fault.Invalid, "the account has an SSH key, so the reference must start with ssh:// or git@")
	case address.Scheme == "ssh":
		return nil, fault.New(fault.Invalid, "the reference is an SSH address, and the account has no sshPrivateKeyFilePath")
	}
	return gitarchive.OverTCP(s.rules, address), nil
}

func (s *gitSource) login(ctx context.Context, address *url.URL) (http.Header, error) {
	c := s.settings
	switch {
	case s.app != nil:
		token, err := s.app.token(ctx, address, address.Path)
		return outbound.Basic("x-access-token:" + token), err
	case c.Username != "" && c.Password != "":
		return outbound.Basic(c.Username + ":" + c.Password), nil
	case c.Token+c.TokenFile != "":
		token, err := outbound.Secret(c.Token, c.TokenFile)
		return outbound.Basic(cmp.Or(c.Username, "token") + ":" + token), err
	}
	// As with git itself, an account with no credentials uses those in the URL.
	password, _ := address.User.Password()
	return basicLogin(address.User.Username(), password, "")
}
