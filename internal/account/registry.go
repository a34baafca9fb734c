package account

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
)

// Registry is the set of accounts. It is safe for concurrent use.
type Registry struct {
	byName map[string]*Account
}

// Load reads the accounts that cfg names. It contacts no cluster. Observe is
// told of every call that the accounts' clients make.
func Load(cfg *config.Config, log *slog.Logger, observe func(method string, status int, took time.Duration)) (*Registry, error) {
	opts := kube.Options{
		Timeout:         time.Duration(cfg.Service.Clusters.RequestTimeout),
		RetryFor:        time.Duration(cfg.Service.Clusters.RetryFor),
		FieldValidation: cfg.Service.Apply.FieldValidation,
		Observe:         observe,
	}
	r, files := &Registry{byName: map[string]*Account{}}, kubeconfigs{}
	add := func(def config.Account) error {
		connection, err := files.connect(def)
		if err != nil {
			return fmt.Errorf("account %s: %w", def.Name, err)
		}
		account, err := newAccount(def, connection, opts)
		if err == nil {
			r.byName[def.Name] = account
		}
		return err
	}

	if cfg.Kubernetes.Enabled {
		for _, def := range cfg.Kubernetes.Accounts {
			if r.byName[def.Name] != nil {
				return nil, fmt.Errorf("account %s is defined twice", def.Name)
			}
			if err := add(def); err != nil {
				return nil, err
			}
		}
	}
	if cfg.Service.Kubeconfig == "" && len(cfg.Kubernetes.Accounts) > 0 {
		return r, nil
	}
	contexts, err := files.contexts(cfg.Service.Kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, def := range contexts {
		// A configured account of the same name has limits, which must hold.
		if r.byName[def.Name] != nil {
			continue
		}
		// People's kubeconfigs collect dead contexts; the others are still good.
		if err := add(def); err != nil {
			log.Warn("skipping a kubeconfig context", "error", err)
		}
	}
	return r, nil
}

// Get returns the account of that name, or a fault.NotFound.
func (r *Registry) Get(name string) (*Account, error) {
	if account := r.byName[name]; account != nil {
		return account, nil
	}
	return nil, fault.New(fault.NotFound, "Account does not exist (name: %s)", name)
}

// All returns the accounts, by name.
func (r *Registry) All() []*Account {
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *Account) int { return strings.Compare(a.Name, b.Name) })
}
