package app

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/config"
)

func (a *App) wireAccounts(_ context.Context, _ func(context.Context) (*config.Config, error)) (err error) {
	p := &a.parts
	p.Accounts, err = account.Load(p.Config, p.Log, p.Metrics.ObserveClusterCall)
	return err
}
