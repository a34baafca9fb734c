package account

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// IsFree reports whether an account manager could store a new account under that name.
func (r *Registry) IsFree(ctx context.Context, name string) (bool, error) {
	seen, err := r.look(ctx, name)
	return err == nil && r.isFree(name, seen), err
}

func (r *Registry) isFree(name string, seen nameState) bool {
	return !seen.exists && seen.twin == "" && !r.isRegistry(name) && r.cfg.Account.Storage.Enabled
}

// Purge deletes a stored account, if there still is one, and then the records of all that was
// done under its name. The log of its own changes stays. One that fails midway can be repeated.
// The caller must be one who may manage accounts.
func (r *Registry) Purge(ctx context.Context, caller *auth.Caller, name string) (apiv1.AccountRemoval, error) {
	removal := apiv1.AccountRemoval{Name: name}
	seen, err := r.look(ctx, name)
	if err != nil {
		return removal, err
	}
	// Nobody is granted WRITE on an account that has gone, and a manager could get it by taking the name.
	if err := caller.CheckAccount(name, auth.Write); err != nil && !r.isFree(name, seen) && !seen.managedBy(caller) {
		return removal, err
	}
	r.mu.Lock()
	_, inFile := r.configured[name]
	r.mu.Unlock()
	if inFile {
		return removal, fault.New(fault.Conflict, "account %s is in the service's files; take it out of those before its records are purged", name)
	}
	unfinished, err := r.store.UnfinishedTasks(ctx, name)
	if err != nil {
		return removal, err
	}
	if unfinished > 0 {
		return removal, fault.New(fault.Conflict, "account %s has unfinished tasks (%d); wait for them, or cancel them", name, unfinished)
	}
	if seen.def != nil {
		err = r.Delete(ctx, caller.User, name, false)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return removal, err
		}
		removal.Removed = err == nil
	}
	purged, err := r.store.PurgeAccount(ctx, name)
	removal.Tasks, removal.Revisions, removal.Artifacts = purged.Tasks, purged.Revisions, purged.Artifacts
	if err == nil && removal == (apiv1.AccountRemoval{Name: name}) {
		err = fault.New(fault.NotFound, "account %s is not stored, and has no records", name)
	}
	return removal, err
}
