package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/store"
)

const (
	// lookTimeout bounds one look for changes, which a request may be waiting for.
	lookTimeout = 10 * time.Second
	// refreshPatience is for a request that can do without the database.
	refreshPatience = 2 * time.Second
)

// stored is the last change of an account in the database. After a deletion, or
// if it cannot be read, it has neither def nor account.
type stored struct {
	version int64
	def     *Definition
	account *Account
}

// catchUp applies the changes that the database has had. Callers who wait
// together share one look, so unknown names cannot swamp the database.
func (r *Registry) catchUp(ctx context.Context) error {
	called := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked.After(called) {
		return r.answer
	}
	// The answer is shared, so it must not end with one caller's patience.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
	defer cancel()
	r.asked = time.Now()
	r.answer = r.sync(ctx)
	r.databaseAway.Store(r.answer != nil)
	return r.answer
}

// catchUpIfBehind costs one query and no lock while nothing has changed, and
// nothing at all if there can be no other replica.
func (r *Registry) catchUpIfBehind(ctx context.Context) error {
	if r.store == nil || !r.store.Shared() {
		return nil
	}
	last, err := r.store.AccountRevision(ctx)
	if err != nil || last == r.now.Load().revision {
		return err
	}
	return r.catchUp(ctx)
}

// Refresh applies the changes that other replicas have made so far. While the
// database is away the accounts stay as they were, so that clusters can still be read.
func (r *Registry) Refresh(ctx context.Context) {
	if r.databaseAway.Load() {
		return
	}
	patient, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	if err := r.catchUpIfBehind(patient); err != nil && ctx.Err() == nil {
		r.databaseAway.Store(true)
	}
}

// sync needs r.mu.
func (r *Registry) sync(ctx context.Context) error {
	if r.store == nil {
		return nil
	}
	last, err := r.store.AccountRevision(ctx)
	if err != nil || last == r.revision {
		return err
	}
	since := r.revision
	if last < since {
		// The database has been restored from a backup.
		since = 0
	}
	changes, err := r.store.AccountChanges(ctx, since)
	if err != nil {
		return err
	}
	if r.revision = since; since == 0 {
		clear(r.stored)
	}
	for _, change := range changes {
		entry, err := r.readStored(change)
		if err != nil {
			r.log.Error("skipping a stored account", "account", change.Name, "error", err)
		}
		r.stored[change.Name], r.revision = entry, change.Revision
	}
	r.publish()
	return nil
}

func (r *Registry) readStored(change store.AccountChange) (*stored, error) {
	none := &stored{version: change.Version}
	if change.Unreadable != nil || change.Definition == nil {
		return none, change.Unreadable
	}
	var def Definition
	if err := json.Unmarshal(change.Definition, &def); err != nil {
		return none, err
	}
	if r.isRegistry(change.Name) {
		// It can still be deleted.
		return &stored{version: change.Version, def: &def}, errors.New("a registry account has its name")
	}
	account, err := r.fromDefinition(def)
	return &stored{change.Version, &def, account}, err
}

func (r *Registry) isRegistry(name string) bool {
	return slices.ContainsFunc(r.registryNames(), func(registry string) bool { return fold(registry) == fold(name) })
}

// fromDefinition leaves the credentials alone until they are needed. So an
// account whose credentials are unusable stays listed, with its permissions.
func (r *Registry) fromDefinition(def Definition) (*Account, error) {
	if def.Account.DangerouslyShowSecretValues {
		return nil, fmt.Errorf("account %s: dangerouslyShowSecretValues can be set only in the operator's files", def.Account.Name)
	}
	account, err := newAccount(def.Account, r.opts, func() (way, error) { return r.find(def) })
	if err == nil {
		account.confined = def.Provider != nil && len(def.Account.Namespaces) > 0
	}
	return account, err
}

// FollowStore applies other replicas' changes until ctx ends.
func (r *Registry) FollowStore(ctx context.Context) {
	failing := false
	r.every(ctx, func() {
		err := r.catchUp(ctx)
		if err != nil && !failing {
			r.log.Warn("stored accounts cannot be checked for changes, so they stay as they were", "error", err)
		}
		failing = err != nil
	})
}

// renewStored replaces the stored accounts whose file or secret has changed.
func (r *Registry) renewStored() {
	r.mu.Lock()
	all := maps.Clone(r.stored)
	r.mu.Unlock()
	for name, entry := range all {
		if entry.account == nil || entry.def.local() == "" || !entry.account.outdated() {
			continue
		}
		renewed, err := r.fromDefinition(*entry.def)
		r.mu.Lock()
		if err == nil && r.stored[name] == entry {
			r.stored[name] = &stored{entry.version, entry.def, renewed}
			r.publish()
		}
		r.mu.Unlock()
	}
}

// Definitions returns the stored accounts as the database has them now, by name.
func (r *Registry) Definitions(ctx context.Context) ([]Definition, error) {
	if err := r.catchUp(ctx); err != nil {
		return nil, fault.Wrap(fault.Unavailable, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []Definition
	for _, name := range slices.Sorted(maps.Keys(r.stored)) {
		if def := r.stored[name].def; def != nil {
			all = append(all, *def)
		}
	}
	return all, nil
}

// Revision is one change of a stored account, in Spinnaker's form.
type Revision struct {
	Version int64 `json:"version"`
	// Timestamp is in milliseconds since 1970.
	Timestamp int64  `json:"timestamp"`
	User      string `json:"user"`
	// Account is a Summary. A deletion has none.
	Account json.RawMessage `json:"account,omitempty"`
}

// History returns an account's changes, newest first.
func (r *Registry) History(ctx context.Context, name string) ([]Revision, error) {
	changes, err := r.store.AccountHistory(ctx, name)
	history := make([]Revision, len(changes))
	for i, c := range changes {
		history[i] = Revision{c.Version, c.At, c.User, c.Summary}
	}
	return history, err
}
