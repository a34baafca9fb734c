package httpapi

import (
	"strings"

	"github.com/clouddriver/clouddriver/internal/auth"
)

// access is who may call a route. With any but open and ownIdentity, the caller must
// have some rights first. A check reads the path's "account" and "application".
type access struct {
	name  string
	check func(*call) error
}

// providerAccess starts the name of an access that the operator can waive for
// callers with no user, which is how go-clouddriver's providers were registered.
const providerAccess = "providers: "

func (a access) ofProviders() access { return access{providerAccess + a.name, a.check} }

// admit finds out who is calling, unless the route is open, and checks them.
func (a access) admit(c *call) error {
	if a.name != open.name {
		// Without Fiat, the accounts also decide the caller's rights.
		c.server.Accounts.Refresh(c)
	}
	waived := c.server.Config.Service.Accounts.DangerouslyAllowAnonymousProviders
	switch {
	case a.name == open.name, a.name == ownIdentity.name:
	case strings.HasPrefix(a.name, providerAccess) && c.identity.MayBeAnonymous() && waived:
		c.caller = auth.Unchecked(auth.Anonymous)
	default:
		if err := c.identify(); err != nil {
			return err
		}
	}
	return a.check(c)
}

func allow(*call) error { return nil }

var (
	// open routes never wait on Fiat, because Fiat, Gate, Igor and probes call
	// them with no user.
	open = access{"open", allow}
	// ownIdentity tells callers only of themselves.
	ownIdentity = access{"own identity", allow}
	// anyUser routes hold nothing that belongs to an account or an application.
	anyUser = access{"any user", allow}
	// byContent routes are checked or filtered by their handlers, because the
	// account is in the body or in the answer.
	byContent = access{"by content", allow}

	readAccount     = onAccount(auth.Read)
	writeAccount    = onAccount(auth.Write)
	readApplication = onApplication(auth.Read)
	runApplication  = onApplication(auth.Execute)
	manager         = access{"account manager", func(c *call) error { return c.caller.CheckManager() }}
	readBoth        = readApplication.and(readAccount)
)

func onAccount(action auth.Action) access {
	return access{"account " + string(action), func(c *call) error {
		return c.caller.CheckAccount(c.param("account"), action)
	}}
}

func onApplication(action auth.Action) access {
	return access{"application " + string(action), func(c *call) error {
		return c.caller.CheckApplication(c.param("application"), action)
	}}
}

func (a access) and(b access) access {
	return access{a.name + " and " + b.name, func(c *call) error {
		if err := a.check(c); err != nil {
			return err
		}
		return b.check(c)
	}}
}
