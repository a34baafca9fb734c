package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// Authorizer finds what callers may do. It is safe for concurrent use.
type Authorizer struct {
	fiat     config.Fiat
	settings config.Auth
	accounts func() []Account
	client   *http.Client
	answers  *cache.LRUExpireCache
	asking   safe.Flight[*grants]
}

// New returns an authorizer. It contacts nothing. Accounts returns all that exist now.
func New(fiat config.Fiat, settings config.Auth, accounts func() []Account) *Authorizer {
	milliseconds := func(n, unset int) time.Duration { return time.Duration(cmp.Or(n, unset)) * time.Millisecond }
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: milliseconds(fiat.ConnectTimeoutMs, 2000)}).DialContext
	if !fiat.UseProxy {
		transport.Proxy = nil
	}
	return &Authorizer{
		fiat: fiat, settings: settings, accounts: accounts, answers: cache.NewLRUExpireCache(max(fiat.Cache.MaxEntries, 1)),
		client: &http.Client{
			Transport: transport, Timeout: milliseconds(fiat.ReadTimeoutMs, 5000),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Caller returns an identity with its rights. It fails if nothing vouches for the user.
func (a *Authorizer) Caller(ctx context.Context, id Identity) (*Caller, error) {
	c := &Caller{Identity: id}
	switch {
	case id.unproved:
		return nil, fault.New(fault.Unauthenticated,
			"the request has no token or client certificate that names its user, and is not from a trusted proxy")
	case !a.fiat.Enabled && id.proved():
		matched, err := a.grantsFromPermissions(id)
		if err != nil {
			return nil, err
		}
		return &Caller{id, matched}, nil
	case !a.fiat.Enabled:
		return c, nil
	}
	if known, ok := a.answers.Get(c.User); ok {
		c.grants = known.(*grants)
		return c, nil
	}
	answer, err := a.asking.Do(ctx, c.User, func(ctx context.Context) (*grants, error) { return a.ask(ctx, c.User) })
	switch {
	case err == nil:
		c.grants = answer
	case a.fiat.LegacyFallback && !id.proved() && fault.Is(err, fault.Unavailable):
		c.grants = &grants{unknownApplications: true, accounts: map[string][]Action{}}
		for _, name := range c.claimed {
			c.grants.accounts[name] = []Action{Read, Write, Execute}
		}
	default:
		return nil, err
	}
	return c, nil
}

func (a *Authorizer) ask(ctx context.Context, user string) (*grants, error) {
	const tries = 3
	pauses := poll.Backoff{First: 150 * time.Millisecond, Longest: time.Second}
	unavailable := func(err error) bool { return fault.Is(err, fault.Unavailable) }
	var g *grants
	err := poll.Retry(ctx, tries, pauses, unavailable, func() (err error) {
		g, err = a.askOnce(ctx, user)
		return err
	})
	if err == nil {
		a.answers.Add(user, g, time.Duration(a.fiat.Cache.ExpiresAfterWriteSeconds)*time.Second)
	}
	return g, err
}

type fiatResource struct {
	Name           string   `json:"name"`
	Authorizations []Action `json:"authorizations"`
}

func (a *Authorizer) askOnce(ctx context.Context, user string) (*grants, error) {
	unknown := fault.New(fault.Forbidden, "Access is denied: Fiat does not know user %s", user)
	if strings.Trim(user, ".") == "" {
		// A server would read it as a step in the path.
		return nil, unknown
	}
	address := strings.TrimSuffix(a.fiat.BaseURL, "/") + "/authorize/" + url.PathEscape(user)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// Fiat's rules for users whom it has not met apply only with this header.
	req.Header.Set("X-SPINNAKER-USER", user)
	var answer struct {
		Admin               bool           `json:"admin"`
		AccountManager      bool           `json:"accountManager"`
		UnknownApplications bool           `json:"allowAccessToUnknownApplications"`
		Accounts            []fiatResource `json:"accounts"`
		Applications        []fiatResource `json:"applications"`
		Roles               []fiatResource `json:"roles"`
	}
	resp, err := a.client.Do(req)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		switch resp.StatusCode {
		case http.StatusOK:
			err = json.NewDecoder(io.LimitReader(resp.Body, 64<<20)).Decode(&answer)
		case http.StatusNotFound:
			return nil, unknown
		default:
			err = fmt.Errorf("status %d", resp.StatusCode)
		}
	}
	if err != nil {
		// Unavailable denies too, and makes Orca try again where 403 fails a stage.
		return nil, fault.New(fault.Unavailable, "Access is denied until Fiat answers: %w", err)
	}

	g := &grants{
		admin: answer.Admin, manager: answer.AccountManager, unknownApplications: answer.UnknownApplications,
		accounts: byName(answer.Accounts), applications: byName(answer.Applications),
	}
	for _, role := range answer.Roles {
		g.roles = append(g.roles, strings.ToLower(role.Name))
	}
	return g, nil
}

func byName(resources []fiatResource) map[string][]Action {
	index := make(map[string][]Action, len(resources))
	for _, r := range resources {
		index[strings.ToLower(r.Name)] = r.Authorizations
	}
	return index
}
