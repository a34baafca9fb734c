package auth

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Account is what decides who may use a cluster or a registry.
type Account struct {
	Name string
	// Permissions and RequiredGroups are as config.NormalRoles leaves them.
	Permissions    map[string][]string
	RequiredGroups []string
}

func (a Account) restricted() bool { return len(a.Permissions) > 0 || len(a.RequiredGroups) > 0 }

// rolesFor reads the older list of groups as Fiat does.
func (a Account) rolesFor(action Action) []string {
	return slices.Concat(a.Permissions[string(action)], a.RequiredGroups)
}

// grantsFromPermissions gives a proved user their grants while Fiat is off. A proof adds only what
// a role is granted: an account that names no role is theirs only if no proof is
// required, since it is then everybody's.
func (a *Authorizer) grantsFromPermissions(id Identity) (*grants, error) {
	g := &grants{
		roles: id.roles, manager: hasAny(id.roles, a.settings.AccountManagers), unknownApplications: true,
		accounts: map[string][]Action{}, exactAccounts: true,
	}
	for _, account := range a.accounts() {
		allowed, seen := g.accounts[account.Name]
		if !seen {
			allowed = []Action{Read, Write}
		}
		// A registry and a cluster of one name must both agree.
		g.accounts[account.Name] = slices.DeleteFunc(allowed, func(action Action) bool {
			if !account.restricted() {
				return a.settings.RequiresProof()
			}
			return !hasAny(id.roles, account.rolesFor(action))
		})
	}
	for _, allowed := range g.accounts {
		if len(allowed) > 0 {
			return g, nil
		}
	}
	if g.manager {
		return g, nil
	}
	// Anyone can get a token from a public issuer, and must not reach the artifact accounts with it.
	return nil, fault.New(fault.Forbidden,
		"Access is denied: no account's permissions name user %s, or a role of theirs", id.User)
}

// WhoAmI describes an identity. Caller is nil if it was refused.
func (a *Authorizer) WhoAmI(id Identity, caller *Caller) apiv1.WhoAmI {
	rights := apiv1.Rights{
		Roles: append([]string{}, id.roles...), Accounts: map[string][]string{}, Applications: map[string][]string{},
	}
	if caller == nil {
		return apiv1.WhoAmI{User: id.User, Proof: id.Proof, Rights: rights}
	}
	rights.AccountManager = caller.CheckManager() == nil
	rights.OtherApplications = caller.SeesAll()
	for _, account := range a.accounts() {
		var actions []string
		if caller.CanAccount(account.Name, Read) {
			actions = append(actions, string(Read))
		}
		if caller.canOperate(account) {
			actions = append(actions, string(Write))
		}
		if actions != nil {
			rights.Accounts[account.Name] = actions
		}
	}
	if g := caller.grants; g != nil {
		rights.Admin = g.admin
		rights.Roles = append([]string{}, g.roles...)
	}
	if g := caller.grants; !caller.SeesAll() {
		rights.OtherApplications = g.unknownApplications
		for name, actions := range g.applications {
			// One that is closed to the caller is not theirs to know of.
			for _, action := range actions {
				rights.Applications[name] = append(rights.Applications[name], string(action))
			}
		}
	}
	return apiv1.WhoAmI{User: id.User, Proof: id.Proof, Rights: rights}
}
