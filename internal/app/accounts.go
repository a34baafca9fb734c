package app

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/config"
)

func (a *App) wireAccounts(ctx context.Context, reload func(context.Context) (*config.Config, error)) (err error) {
	p := &a.parts
	for _, warning := range p.Config.Warnings {
		p.Log.Warn(warning)
	}
	if arcade := p.Config.Service.Arcade; arcade.APIKey != "" && len(arcade.AllowedHosts) == 0 {
		p.Log.Warn("clouddriver.arcade.allowedHosts is not set, " +
			"so whoever may register a provider can have Arcade's tokens sent to any host")
	}
	if p.Config.Service.Accounts.DangerouslyAllowLocalCredentials && !p.Config.Services.Fiat.Enabled {
		p.Log.Warn("clouddriver.accounts.dangerouslyAllowLocalCredentials is set and Fiat is off, " +
			"so every caller can run commands as this service")
	}
	if p.Accounts, err = account.Load(p.Config, p.Log, p.Metrics.ObserveClusterCall); err != nil {
		return err
	}
	a.background = append(a.background, p.Accounts.FollowStore,
		func(ctx context.Context) { p.Accounts.FollowFiles(ctx, reload) })
	return p.Accounts.Attach(ctx, p.Store)
}
