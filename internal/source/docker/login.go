package docker

import (
	"context"
	"encoding/base64"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// commandReuse spares running passwordCommand for each repository's token.
const commandReuse = time.Minute

// login finds an account's password whenever the registry challenges it.
type login struct {
	settings config.RegistryAccount
	host     string

	mu        sync.Mutex
	printed   string
	printedAt time.Time
	// tokens holds what the registry has accepted since renewedAt.
	tokens    auth.Cache
	renewedAt time.Time
}

func (l *login) currentTokens() auth.Cache {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tokens
}

// renew forgets tokens that the registry has refused, and reports whether there
// is a new login to try. A repository that is simply denied causes one a minute.
func (l *login) renew(refused auth.Cache) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tokens == refused && time.Since(l.renewedAt) > commandReuse {
		l.tokens = auth.NewCache()
		l.renewedAt = time.Now()
		l.printedAt = time.Time{}
	}
	return l.tokens != refused
}

func (l *login) credential(ctx context.Context, host string) (auth.Credential, error) {
	if registryOf(host) != registryOf(l.host) {
		return auth.EmptyCredential, nil
	}
	s := l.settings
	var password string
	var err error
	switch {
	case s.PasswordCommand != "":
		password, err = l.runCommand(ctx)
	case s.PasswordFile != "", s.Password != "":
		password, err = outbound.Secret(s.Password, s.PasswordFile)
	case s.DockerconfigFile != "":
		return fromDockerConfig(s.DockerconfigFile, l.host)
	default:
		return auth.EmptyCredential, nil
	}
	return auth.Credential{Username: s.Username, Password: password}, err
}

func (l *login) runCommand(ctx context.Context) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.printedAt) > commandReuse {
		printed, err := outbound.SecretFromCommand(ctx, "passwordCommand", l.settings.PasswordCommand)
		if err != nil {
			return "", err
		}
		l.printed = printed
		l.printedAt = time.Now()
	}
	return l.printed, nil
}

// fromDockerConfig reads the file that "docker login" writes. It runs none of
// the credential helpers that the file may name.
func fromDockerConfig(file, host string) (auth.Credential, error) {
	data, err := textfile.ReadFile(file)
	if err != nil {
		return auth.EmptyCredential, fault.New(fault.Unavailable, "read dockerconfigFile: %w", err)
	}
	var logins struct {
		Auths map[string]struct{ Auth, Username, Password, IdentityToken string }
	}
	if json.Unmarshal(data, &logins, json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true)) != nil {
		return auth.EmptyCredential, fault.New(fault.Invalid, "dockerconfigFile is not Docker's config.json")
	}
	for address, entry := range logins.Auths {
		if registryOf(address) != registryOf(host) {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
			entry.Username, entry.Password, _ = strings.Cut(string(pair), ":")
		}
		return auth.Credential{Username: entry.Username, Password: entry.Password, RefreshToken: entry.IdentityToken}, nil
	}
	return auth.EmptyCredential, fault.New(fault.Forbidden, "dockerconfigFile has no login for %s", host)
}

// registryOf reduces an address to its host, and Docker Hub's names to one.
func registryOf(address string) string {
	address = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(address), "https://"), "http://")
	host, _, _ := strings.Cut(address, "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
