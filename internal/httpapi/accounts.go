package httpapi

import (
	"net/http"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// firstContactWait is how long a list waits for an account that has never been observed.
const firstContactWait = 5 * time.Second

// orOwn also admits a manager whose role a stored account names for WRITE. Fiat grants nothing on a
// new account until its next sync, and one that cannot log in must be mended or removed before that.
func (a access) orOwn() access {
	return access{a.name + ", or a manager among its writers", func(c *call) error {
		refusal := a.check(c)
		if refusal != nil && c.server.Accounts.IsManagedBy(c, c.caller, c.param("account")) {
			return nil
		}
		return refusal
	}}
}

// ownAccount is for those who may change a stored account.
var ownAccount = manager.and(writeAccount.orOwn())

// ownOrGoneAccount lets a manager name an account that does not exist, on which nobody has WRITE.
var ownOrGoneAccount = access{ownAccount.name + ", unless it has gone", func(c *call) error {
	if gone, err := c.server.managesRemoved(c, c.param("account")); gone || err != nil {
		return err
	}
	return ownAccount.check(c)
}}

func (s *server) accountRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/accounts", byContent, s.listAccounts},
		{http.MethodGet, "/v1/accounts/:account/check", readAccount.orOwn(), s.checkAccount},
		{http.MethodDelete, "/v1/accounts/:account", ownOrGoneAccount, s.removeAccount},
	}
}

func (s *server) listAccounts(c *call) (any, error) {
	visible, err := s.Fleet.Visible(fleet.Query{Caller: c.caller, Accounts: c.queryAccounts()})
	if err != nil {
		return nil, err
	}
	return page(c,
		func(after *string, limit int) ([]apiv1.Account, error) {
			rest := slices.DeleteFunc(slices.Clone(visible), func(a *account.Account) bool { return after != nil && a.Name <= *after })
			return s.Index.States(c, rest[:min(limit, len(rest))], firstContactWait)
		},
		func(a apiv1.Account) string { return a.Name }, func(a apiv1.Account) (apiv1.Account, bool) { return a, true })
}

func (s *server) checkAccount(c *call) (any, error) {
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	return acct.TryLogin(c, c.queryList("namespace"))
}

func (s *server) removeAccount(c *call) (any, error) {
	purge, err := c.flag("purge", false)
	if err != nil {
		return nil, err
	}
	name := c.param("account")
	c.logged = append(c.logged, "purge", purge)
	if purge {
		return s.Accounts.Purge(c, c.caller, name)
	}
	return apiv1.AccountRemoval{Name: name, Removed: true}, s.Accounts.Delete(c, c.caller.User, name, false)
}
