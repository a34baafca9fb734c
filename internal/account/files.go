package account

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/poll"
)

// configured is an account from a file, with all that it was made from.
type configured struct {
	def     config.Account
	way     way
	account *Account
}

// reading is what one pass over the files found.
type reading struct {
	accounts map[string]configured
	// paths are the files that it depends on.
	paths []string
	// mistakes are wrong on any machine, and missing only lacks something on this
	// one. Either makes the reading useless. Skipped are kubeconfig contexts.
	mistakes, missing, skipped []error
}

func (read *reading) err() error { return errors.Join(slices.Concat(read.mistakes, read.missing)...) }

// readFiles makes the accounts that cfg names, or takes them from earlier.
func (r *Registry) readFiles(cfg *config.Config, earlier map[string]configured) *reading {
	read, files := &reading{accounts: map[string]configured{}}, &kubeconfigs{}
	defer func() { read.paths = slices.Concat(cfg.Files, files.paths) }()
	registries, spelled := map[string]bool{}, map[string]string{}
	for _, name := range r.registryNames() {
		registries[fold(name)] = true
	}
	add := func(def config.Account, mistakes, missing *[]error) {
		folded := fold(def.Name)
		if twin := spelled[folded]; registries[folded] {
			*mistakes = append(*mistakes, fmt.Errorf("account %s has the name of a registry account; Fiat and Gate could not tell them apart", def.Name))
			return
		} else if twin != "" && r.cfg.Services.Fiat.Enabled {
			*mistakes = append(*mistakes, fmt.Errorf("accounts %s and %s differ only in case, so Fiat would give each the other's permissions", twin, def.Name))
			return
		}
		spelled[folded] = def.Name
		w, err := files.find(def)
		if known, ok := earlier[def.Name]; ok && err == nil && reflect.DeepEqual(known.def, def) && known.way.equal(w) {
			read.accounts[def.Name] = known
			return
		}
		if err == nil {
			_, _, err = w.restConfig()
		}
		account, mistake := newAccount(def, r.opts, func() (way, error) { return w, nil })
		switch {
		case mistake != nil:
			*mistakes = append(*mistakes, mistake)
		case isAbsent(err):
			*missing = append(*missing, fmt.Errorf("account %s: %w", def.Name, err))
		case err != nil:
			*mistakes = append(*mistakes, fmt.Errorf("account %s: %w", def.Name, err))
		default:
			read.accounts[def.Name] = configured{def, w, account}
		}
	}

	named := map[string]bool{}
	if cfg.Kubernetes.Enabled {
		for _, def := range cfg.Kubernetes.Accounts {
			named[def.Name] = true
			add(def, &read.mistakes, &read.missing)
		}
	}
	// An edit that removes the last account must not open every context that the
	// machine happens to have, so the settings at start-up count too.
	lookUp := func(c *config.Config) bool { return c.Kubernetes.Enabled && len(c.Kubernetes.Accounts) == 0 }
	if cfg.Service.Kubeconfig == "" && (!lookUp(cfg) || !lookUp(r.cfg) || r.cfg.Service.Kubeconfig != "") {
		return read
	}
	contexts, err := files.contexts(cfg.Service.Kubeconfig)
	switch {
	case isAbsent(err):
		read.missing = append(read.missing, err)
	case err != nil:
		read.mistakes = append(read.mistakes, err)
	}
	for _, def := range contexts {
		// A configured account of the same name has limits, which must hold.
		if !named[def.Name] {
			// People's kubeconfigs collect dead contexts; the others are still good.
			add(def, &read.skipped, &read.skipped)
		}
	}
	return read
}

func (r *Registry) adopt(read *reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, changed := r.configured == nil, []string{}
	for name, c := range read.accounts {
		if r.configured[name].account != c.account {
			changed = append(changed, name)
			if warning := c.warning(); warning != "" {
				r.log.Warn(warning)
			}
		}
	}
	for name := range r.configured {
		if _, kept := read.accounts[name]; !kept {
			changed = append(changed, name)
		}
	}
	if !first && len(changed) == 0 {
		return
	}
	for _, err := range read.skipped {
		r.log.Warn("skipping a kubeconfig context", "error", err)
	}
	if slices.Sort(changed); !first {
		r.log.Info("accounts changed in the files", "accounts", changed)
	}
	r.configured = read.accounts
	r.publish()
}

// stamp changes when a file does. A missing file has the zero stamp.
type stamp struct {
	size, modified int64
	// fresh makes a file count as changed once more when it has aged, because a
	// second write within one tick of the file system's clock leaves no trace.
	fresh bool
}

type stamps map[string]stamp

func stampsOf(paths []string) stamps {
	all := make(stamps, len(paths))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			all[path] = stamp{info.Size(), info.ModTime().UnixNano(), time.Since(info.ModTime()) < 2*time.Second}
		} else {
			all[path] = stamp{}
		}
	}
	return all
}

func (s stamps) again() stamps { return stampsOf(slices.Collect(maps.Keys(s))) }

const (
	// settleFor is how long files must rest before they are believed. A file that
	// is being rewritten in place is empty for a moment, and empty is valid.
	settleFor = 200 * time.Millisecond
	// retryAfter is how soon a failed reload is repeated, in case a secret store
	// was to blame.
	retryAfter = 30 * time.Second
)

// FollowFiles applies edits to the configuration and to kubeconfigs until ctx
// ends. An edit with any mistake is left out whole. Secret stores are asked only
// after an edit, and every accounts.refetchEvery. Reload may be nil.
func (r *Registry) FollowFiles(ctx context.Context, reload func(context.Context) (*config.Config, error)) {
	if reload == nil {
		reload = func(context.Context) (*config.Config, error) { return r.cfg, nil }
	}
	refetch := time.Duration(r.cfg.Service.Accounts.RefetchEvery)
	due, complaint := time.Now().Add(refetch), ""
	r.every(ctx, func() {
		before := r.watched.again()
		if maps.Equal(before, r.watched) && time.Now().Before(due) {
			return
		}
		read, err := r.reread(ctx, reload)
		if poll.Sleep(ctx, settleFor) != nil || !maps.Equal(before, before.again()) {
			return
		}
		r.watch(before, read, err == nil)
		if err == nil {
			due, complaint = time.Now().Add(refetch), ""
			r.adopt(read)
		} else if due = time.Now().Add(min(refetch, retryAfter)); complaint != err.Error() {
			complaint = err.Error()
			r.log.Error("the configuration cannot be reloaded, so its accounts stay as they were", "error", err)
		}
		r.renewStored()
	})
}

func (r *Registry) reread(ctx context.Context, reload func(context.Context) (*config.Config, error)) (*reading, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cfg, err := reload(ctx)
	if err != nil {
		return &reading{}, err
	}
	r.mu.Lock()
	earlier := r.configured
	r.mu.Unlock()
	read := r.readFiles(cfg, earlier)
	return read, read.err()
}

// watch notes what the files were like before they were read. One that was not
// watched then gets the zero stamp, and so is read once more if it exists.
func (r *Registry) watch(before stamps, read *reading, complete bool) {
	r.watched = stamps{}
	if !complete {
		maps.Copy(r.watched, before)
	}
	for _, path := range read.paths {
		r.watched[path] = before[path]
	}
}
