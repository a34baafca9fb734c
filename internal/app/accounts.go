package app

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/config"
)

func (a *App) wireAccounts(ctx context.Context, reload func(context.Context) (*config.Config, error)) (err error) {
	p := &a.parts
	if p.Accounts, err = account.Load(p.Config, p.Log, p.Metrics.ObserveClusterCall); err != nil {
		return err
	}
	a.background = append(a.background, p.Accounts.FollowStore, func(ctx context.Context) { p.Accounts.FollowFiles(ctx, reload) })
	return p.Accounts.Attach(ctx, p.Store)
}
