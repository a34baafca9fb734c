package app

import "github.com/clouddriver/clouddriver/internal/auth"

func (a *App) wireAuth() (err error) {
	p, cfg := &a.parts, a.parts.Config
	p.Auth = auth.New(cfg.Services.Fiat, cfg.Service.Auth, a.permissions)
	p.Identities, err = auth.NewAuthenticator(cfg.Service.Auth, p.Log)
	return err
}

// permissions returns those of every cluster and registry.
func (a *App) permissions() (all []auth.Account) {
	p := &a.parts
	for _, acct := range p.Accounts.All() {
		all = append(all, auth.Account{
			Name: acct.Name, Permissions: acct.Permissions, RequiredGroups: acct.RequiredGroupMembership,
		})
	}
	for _, registry := range p.Registries.Credentials(p.Config.Credentials, false) {
		all = append(all, auth.Account{
			Name: registry.Name, Permissions: registry.Permissions, RequiredGroups: registry.RequiredGroupMembership,
		})
	}
	return all
}
