package account

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Registry is the set of accounts, from files and from the database. An account
// that has not changed stays the same *Account, so that what hangs on it lasts.
// It is safe for concurrent use.
type Registry struct {
	// cfg is what the service started with. Only accounts are read again.
	cfg    *config.Config
	log    *slog.Logger
	opts   kube.Options
	arcade *arcade
	store  *store.Store
	now    atomic.Pointer[snapshot]
	// databaseAway says that the last look for changes failed, so that no request waits for another.
	databaseAway atomic.Bool
	// watched is for FollowFiles alone, once Load has returned.
	watched stamps

	// mu guards the rest, and the making of snapshots. Readers never take it.
	mu         sync.Mutex
	configured map[string]configured
	stored     map[string]*stored
	revision   int64
	// asked is when the last look at the database began, and answer how it ended.
	asked  time.Time
	answer error
}

type snapshot struct {
	byName map[string]*Account
	sorted []*Account
	// revision is the last change in the database that it holds.
	revision int64
}

func newRegistry(cfg *config.Config, log *slog.Logger, observe func(string, int, time.Duration)) *Registry {
	return &Registry{
		cfg: cfg, log: log, arcade: newArcade(cfg.Service.Arcade), stored: map[string]*stored{},
		opts: kube.Options{
			Timeout:         time.Duration(cfg.Service.Clusters.RequestTimeout),
			RetryFor:        time.Duration(cfg.Service.Clusters.RetryFor),
			FieldValidation: cfg.Service.Apply.FieldValidation,
			ReadOnly:        cfg.Service.ReadOnly,
			PodNamespace:    cfg.PodNamespace,
			Observe:         observe,
		},
	}
}

// Load reads the accounts that cfg names. It contacts no cluster. Observe is
// told of every call that the accounts' clients make.
func Load(cfg *config.Config, log *slog.Logger, observe func(method string, status int, took time.Duration)) (*Registry, error) {
	plugins.setLimit(cfg.Service.Limits.ExecPlugins)
	r := newRegistry(cfg, log, observe)
	read := r.readFiles(cfg, nil)
	if err := read.err(); err != nil {
		return nil, err
	}
	r.watched = stampsOf(read.paths)
	r.adopt(read)
	return r, nil
}

// Attach adds the accounts that are stored in s, which may be nil. Call it before
// any other method.
func (r *Registry) Attach(ctx context.Context, s *store.Store) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store = s
	return r.sync(ctx)
}

// publish makes the accounts visible. A stored account beats one from a file.
func (r *Registry) publish() {
	byName := make(map[string]*Account, len(r.configured)+len(r.stored))
	spelled := make(map[string]string, len(r.configured))
	for name, c := range r.configured {
		byName[name], spelled[fold(name)] = c.account, name
	}
	for name, s := range r.stored {
		switch twin := spelled[fold(name)]; {
		case s.account == nil:
		case twin != "" && byName[name] == nil && r.cfg.Services.Fiat.Enabled:
			r.log.Error("skipping a stored account, whose permissions Fiat would give to a configured one", "account", name, "configured", twin)
		default:
			byName[name] = s.account
		}
	}
	sorted := slices.SortedFunc(maps.Values(byName), func(a, b *Account) int { return strings.Compare(a.Name, b.Name) })
	r.now.Store(&snapshot{byName, sorted, r.revision})
}

// Get returns the account of that name, or a fault.NotFound. Another replica may
// have stored it a moment ago, so on a miss it asks the database.
func (r *Registry) Get(name string) (*Account, error) {
	if account := r.now.Load().byName[name]; account != nil {
		return account, nil
	}
	err := r.catchUp(context.Background())
	if account := r.now.Load().byName[name]; account != nil {
		return account, nil
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot tell whether account %s exists: %w", name, err)
	}
	return nil, notFound(name)
}

// Current is Get for an operation, which must not use an account that another
// replica has just replaced or removed. It fails if the database cannot say.
func (r *Registry) Current(ctx context.Context, name string) (*Account, error) {
	if err := r.catchUpIfBehind(ctx); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot tell whether account %s has changed: %w", name, err)
	}
	return r.Get(name)
}

func notFound(name string) error {
	return fault.New(fault.NotFound, "Account does not exist (name: %s)", name)
}

// All returns the accounts, by name.
func (r *Registry) All() []*Account { return slices.Clone(r.now.Load().sorted) }

// registryNames returns the names of the Docker registry accounts, which share
// /credentials and Fiat's permissions with ours.
func (r *Registry) registryNames() (names []string) {
	if r.cfg.DockerRegistry.Enabled {
		for _, registry := range r.cfg.DockerRegistry.Accounts {
			names = append(names, registry.Name)
		}
	}
	return names
}

func (r *Registry) every(ctx context.Context, work func()) {
	for poll.Sleep(ctx, time.Duration(r.cfg.Service.Accounts.ReloadEvery)) == nil {
		safe.Run(work)
	}
}
