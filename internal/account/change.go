package account

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Mode says what Save expects of the name.
type Mode int

const (
	// Create fails with a fault.Conflict if the name is in use.
	Create Mode = iota
	// Replace fails with a fault.NotFound unless the account is stored.
	Replace
	// Either does whichever is needed. A stored account may hide one from a file.
	Either
)

// Save stores an account for a caller who may manage accounts. Every replica
// knows it from then on. A definition that changes nothing adds no history.
func (r *Registry) Save(ctx context.Context, caller *auth.Caller, def Definition, mode Mode) (Definition, error) {
	name := def.Account.Name
	if !r.cfg.Account.Storage.Enabled {
		return def, fault.New(fault.Forbidden, "account %s cannot be stored, because account.storage.enabled is false", name)
	}
	for {
		seen, err := r.look(ctx, name)
		if err != nil {
			return def, err
		}
		switch isProvider := seen.def != nil && seen.def.Provider != nil; {
		case mode == Create && seen.exists:
			return def, fault.New(fault.Conflict, "an account named %s already exists", name)
		case mode == Replace && seen.def == nil:
			return def, fault.New(fault.NotFound, "account %s is not stored", name)
		case def.Provider != nil && seen.exists && !isProvider:
			return def, fault.New(fault.Conflict, "an account named %s already exists, and is not a provider", name)
		case seen.exists && !caller.CanAccount(name, auth.Write) && !seen.managedBy(caller):
			return def, caller.CheckAccount(name, auth.Write)
		case !caller.HasRole(def.writers()):
			return def, fault.New(fault.Invalid, "account %s must give WRITE to one of the roles of user %s, who is not an admin", name, caller.User)
		}
		next := def
		if err := next.unmask(seen.def); err != nil {
			return def, err
		}
		if err := r.check(next, seen); err != nil {
			return def, err
		}
		if next.Provider != nil {
			if _, err := r.arcade.issue(ctx, next.Provider.TokenProvider); err != nil {
				return def, fault.New(fault.Invalid, "provider %s: %w", name, err)
			}
		}
		if same(seen.def, &next) {
			return next, nil
		}
		if err := r.append(ctx, seen, change{name: name, user: caller.User, def: &next}); !errors.Is(err, store.ErrAccountsChanged) {
			return next, err
		}
	}
}

// IsManagedBy reports whether an account is stored, and the caller is a manager who could have stored it.
func (r *Registry) IsManagedBy(ctx context.Context, caller *auth.Caller, name string) bool {
	if caller.CheckManager() != nil {
		return false
	}
	seen, err := r.look(ctx, name)
	return err == nil && seen.managedBy(caller)
}

// Delete removes a stored account or, if onlyProvider is set, a provider. An
// account from a file that it hid comes back.
func (r *Registry) Delete(ctx context.Context, user, name string, onlyProvider bool) error {
	for {
		seen, err := r.look(ctx, name)
		if err != nil {
			return err
		}
		if seen.def == nil || onlyProvider && seen.def.Provider == nil {
			return fault.New(fault.NotFound, "account %s is not stored", name)
		}
		if err := r.append(ctx, seen, change{name: name, user: user}); !errors.Is(err, store.ErrAccountsChanged) {
			return err
		}
	}
}

// nameState is what the registry held for one name, at one revision of the database.
type nameState struct {
	stored
	revision int64
	// exists says that an account has the name, in a file or in the database.
	exists bool
	// twin is another account's name that differs only in case.
	twin string
}

// managedBy goes by the account's own permissions, since Fiat grants nothing on a new one until its next sync.
func (s nameState) managedBy(caller *auth.Caller) bool {
	return s.account != nil && caller.CheckManager() == nil && caller.HasRole(s.def.writers())
}

func (r *Registry) look(ctx context.Context, name string) (nameState, error) {
	if err := ctx.Err(); err != nil {
		return nameState{}, err
	}
	if err := r.catchUp(ctx); err != nil {
		return nameState{}, fault.Wrap(fault.Unavailable, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := nameState{revision: r.revision}
	if entry := r.stored[name]; entry != nil {
		seen.stored = *entry
	}
	for _, account := range r.now.Load().sorted {
		if account.Name == name {
			seen.exists = true
		} else if fold(account.Name) == fold(name) {
			seen.twin = account.Name
		}
	}
	return seen, nil
}

// check refuses a definition that could not be used. It contacts no cluster.
func (r *Registry) check(def Definition, seen nameState) error {
	name := def.Account.Name
	switch {
	case strings.ContainsFunc(name, func(c rune) bool { return c == ',' || unicode.IsControl(c) }) || name != strings.TrimSpace(name):
		// X-SPINNAKER-ACCOUNTS is a list of names, separated by commas.
		return fault.New(fault.Invalid, "the account name %q holds a comma or a control character, or has space around it", name)
	case r.isRegistry(name):
		return fault.New(fault.Conflict, "a registry account named %s already exists", name)
	case seen.twin != "":
		return fault.New(fault.Conflict, "an account named %s already exists, and Fiat would give it the permissions of %s", seen.twin, name)
	}
	account, err := r.fromDefinition(def)
	if err == nil {
		_, err = account.Client()
	}
	return fault.Wrap(fault.Invalid, err)
}

func same(a, b *Definition) bool { return bytes.Equal(manifest.Encode(a), manifest.Encode(b)) }

// change is an entry for the log. With no def, it is a deletion.
type change struct {
	name, user string
	def        *Definition
}

// append fails with store.ErrAccountsChanged if seen is no longer the truth.
func (r *Registry) append(ctx context.Context, seen nameState, c change) error {
	if len(c.user) > store.MaxText {
		return fault.New(fault.Invalid, "the user is longer than %d bytes", store.MaxText)
	}
	entry := store.AccountChange{Revision: seen.revision + 1, Version: seen.version + 1, Name: c.name, User: c.user}
	if c.def != nil {
		entry.Definition, entry.Summary = manifest.Encode(c.def), manifest.Encode(c.def.Summary())
	}
	if err := r.store.ChangeAccount(ctx, entry); err != nil {
		return err
	}
	// The change is made. If it cannot be read back now, FollowStore will.
	_ = r.catchUp(ctx)
	return nil
}

// fold gives one spelling to the names that Java's equalsIgnoreCase finds equal.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }
