// Package auth says who a caller is and what they may do.
//
// A token or a client certificate proves a user. A header only claims one, and is
// believed from any peer until the settings name those that may send it. Rights
// fail closed: what neither Fiat nor an account's permissions grant is denied. Only
// a believed header, or a caller who needs none, goes unchecked while Fiat is off.
package auth

import (
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// Action is one of Fiat's authorizations. None implies another.
type Action string

// The actions.
const (
	Read    Action = "READ"
	Write   Action = "WRITE"
	Execute Action = "EXECUTE"
)

// Anonymous is the user of a request that names none.
const Anonymous = "anonymous"

// Caller is the sender of one request.
type Caller struct {
	Identity
	// grants is nil when Fiat is off and the user is not a proved one.
	grants *grants
}

// grants are Fiat's answer, or what accounts' permissions give, with names in lower case.
type grants struct {
	admin, manager, unknownApplications bool
	accounts, applications              map[string][]Action
	roles                               []string
	// exactAccounts keeps the case of accounts, since without Fiat two may differ only in that.
	exactAccounts bool
}

// Unchecked returns a caller who may do everything, without asking Fiat.
func Unchecked(user string) *Caller { return &Caller{Identity: Identity{User: user}} }

// SeesAll reports whether nothing is hidden from the caller, or denied to them.
func (c *Caller) SeesAll() bool { return c.grants == nil || c.grants.admin }

// CanAccount reports whether the caller may take that action on an account.
func (c *Caller) CanAccount(name string, action Action) bool {
	if c.SeesAll() {
		return true
	}
	if !c.grants.exactAccounts {
		name = strings.ToLower(name)
	}
	return slices.Contains(c.grants.accounts[name], action)
}

// CanApplication reports whether the caller may take that action on an application.
func (c *Caller) CanApplication(name string, action Action) bool {
	if c.SeesAll() {
		return true
	}
	actions, known := c.grants.applications[strings.ToLower(name)]
	return slices.Contains(actions, action) || !known && c.grants.unknownApplications
}

// CanSee reports whether the caller may read something in an account. It may
// belong to no application.
func (c *Caller) CanSee(account, application string) bool {
	return c.CanAccount(account, Read) && (application == "" || c.CanApplication(application, Read))
}

// CheckSee is CanSee for each application, with an error that names only what was asked for.
func (c *Caller) CheckSee(what, account string, applications ...string) error {
	hidden := func(application string) bool { return !c.CanSee(account, application) }
	if !c.CanAccount(account, Read) || slices.ContainsFunc(applications, hidden) {
		return fault.New(fault.Forbidden,
			"Access denied to %s - required authorization: READ on its account and application", what)
	}
	return nil
}

// HasRole reports whether the caller has one of those roles.
func (c *Caller) HasRole(roles []string) bool {
	return c.SeesAll() || hasAny(c.grants.roles, roles)
}

// hasAny reports whether one of the wanted roles is among those held, which are in lower case.
func hasAny(held, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(role string) bool { return slices.Contains(held, strings.ToLower(role)) })
}

func denied(resource, name string, action Action) error {
	return fault.New(fault.Forbidden, "Access denied to %s %s - required authorization: %s", resource, name, action)
}

// CheckAccount is CanAccount with an error for the caller.
func (c *Caller) CheckAccount(name string, action Action) error {
	if !c.CanAccount(name, action) {
		return denied("account", name, action)
	}
	return nil
}

// CheckApplication is CanApplication with an error for the caller.
func (c *Caller) CheckApplication(name string, action Action) error {
	if !c.CanApplication(name, action) {
		return denied("application", name, action)
	}
	return nil
}

// CheckManager refuses a caller who may not manage accounts.
func (c *Caller) CheckManager() error {
	if !c.SeesAll() && !c.grants.manager {
		return fault.New(fault.Forbidden, "Access is denied: user %s is neither an account manager nor an admin", c.User)
	}
	return nil
}

// CheckOperation refuses a caller who may not change things in an account.
func (c *Caller) CheckOperation(account config.Account) error {
	if !c.canOperate(Account{account.Name, account.Permissions, account.RequiredGroupMembership}) {
		return denied("account", account.Name, Write)
	}
	return nil
}

// canOperate lets a caller who has no grants change a restricted account only if
// Gate vouched for it.
func (c *Caller) canOperate(account Account) bool {
	if c.grants == nil && account.restricted() {
		return slices.Contains(c.claimed, strings.ToLower(account.Name))
	}
	return c.CanAccount(account.Name, Write)
}
