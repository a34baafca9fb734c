package app

import (
	"context"
	"time"

	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/deck"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/observe"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// wireIndex builds the fleet index with its observers, and what spans accounts.
func (a *App) wireIndex(ctx context.Context) (err error) {
	p, cfg := &a.parts, a.parts.Config.Service
	db := p.Store
	if cfg.ReadOnly {
		if db, err = store.OpenInMemory(ctx, p.Log); err != nil {
			return err
		}
		a.ownIndex = db
	}
	lease := time.Duration(cfg.Tasks.Lease)
	observers := observe.New(observe.Options{
		Accounts: p.Accounts, Store: p.Store, Index: db, Lease: lease,
		Retention: time.Duration(cfg.Index.Retention), Log: p.Log,
		Reducer: summary.Reducer{Table: p.Live.Table, Health: p.Live.Health, Digest: p.Store.Keys().Digest},
	})
	a.background = append(a.background, observers.Run)
	p.Metrics.Gauge("observed_accounts", "Accounts that this replica keeps the fleet index for.", observers.Count)
	p.Index = &index.Index{Store: db, Wake: observers.Wake, StaleAfter: 4 * lease, AtStart: p.Accounts.All()}
	p.Versions = &fleet.Versions{Source: p.Dispatcher.Cleaner.Source, Accounts: p.Accounts, Index: p.Index}
	p.Metrics.Accounts(func(ctx context.Context) (map[string]bool, error) { return p.Index.Up(ctx, p.Accounts.All()) })
	p.Fleet = &fleet.Fleet{Accounts: p.Accounts, Index: p.Index, Cleaner: p.Dispatcher.Cleaner, Retention: observers.Retention}
	return nil
}

// wireScreens builds the watch caches, and what Deck reads from them and from the index.
func (a *App) wireScreens() {
	p, cfg := &a.parts, a.parts.Config
	caches := cache.New(cache.Options{
		Accounts: p.Accounts, Table: p.Live.Table, IdleAfter: time.Duration(cfg.Service.Cache.IdleAfter),
		Budget: cfg.Service.Cache.HeldBytes,
	})
	a.background = append(a.background, caches.Run)
	p.Metrics.Gauge("cache_bytes", "What the watches behind Deck's screens hold, of cache.heldBytes.", caches.Bytes)
	p.Screens = &deck.Reader{Index: p.Index, Caches: caches, Accounts: p.Accounts, Store: p.Store, Log: p.Log}
	if front50 := cfg.Services.Front50; front50.Enabled {
		p.Screens.Front50 = deck.NewFront50(front50.BaseURL, front50.UseProxy)
	}
}
