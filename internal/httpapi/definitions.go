package httpapi

import (
	"net/http"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// definitionRoutes are Spinnaker's API for stored accounts.
func (s *server) definitionRoutes() []route {
	return []route{
		{http.MethodGet, "/credentials/type/:type", manager, s.listDefinitions},
		{http.MethodPost, "/credentials", manager, s.saveDefinition(account.Create)},
		{http.MethodPut, "/credentials", manager, s.saveDefinition(account.Either)},
		{http.MethodPut, "/credentials/:account", ownAccount, s.saveDefinition(account.Replace)},
		{http.MethodDelete, "/credentials/:account", ownAccount, func(c *call) (any, error) {
			return withStatus(http.StatusOK, nil), s.Accounts.Delete(c, c.caller.User, c.param("account"), false)
		}},
		{http.MethodGet, "/credentials/:account/history", ownAccount, func(c *call) (any, error) {
			return s.Accounts.History(c, c.param("account"))
		}},
	}
}

func (s *server) listDefinitions(c *call) (any, error) {
	limit, err := c.queryNumber("limit", 1, 100)
	if err != nil {
		return nil, err
	}
	all, err := s.Accounts.Definitions(c)
	page, start := []account.Summary{}, c.query("startingAccountName")
	for _, def := range all {
		// Java filters after paging, which ends a caller's paging early.
		if name := def.Account.Name; c.param("type") == account.Type && def.Provider == nil && name >= start && len(page) < limit && c.caller.CanAccount(name, auth.Write) {
			page = append(page, def.Summary())
		}
	}
	return page, err
}

func (s *server) saveDefinition(mode account.Mode) handler {
	return func(c *call) (any, error) {
		body, err := c.smallBody("an account")
		if err != nil {
			return nil, err
		}
		def, notices, err := account.Decode(body)
		if err != nil {
			return nil, err
		}
		name := def.Account.Name
		if c.logged = append(c.logged, "account", name); len(notices) > 0 {
			c.logged = append(c.logged, "notices", notices)
		}
		if mode == account.Replace {
			if name != c.param("account") {
				return nil, fault.New(fault.Invalid, "the path names account %s, and the body names %s", c.param("account"), name)
			}
			if _, err := c.account(); fault.Is(err, fault.NotFound) {
				return nil, fault.Wrap(fault.Invalid, err)
			}
		}
		saved, err := s.Accounts.Save(c, c.caller, def, mode)
		if fault.Is(err, fault.Conflict) {
			// Java has no 409 here, and Gate passes the status on.
			err = fault.Wrap(fault.Invalid, err)
		}
		return saved.Summary(), err
	}
}
