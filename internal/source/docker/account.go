package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// account is one registry account, with its defaults filled in.
type account struct {
	config.RegistryAccount
	client *client
	wanted *regexp.Regexp
	policy *policy

	catalog  *memo[[]string]
	listings map[Kind]*memo[[]listed]

	mu           sync.Mutex
	repositories map[string]*repository
}

// listed is one repository's part of a listing.
type listed struct {
	repository string
	tags       []tag
}

func newAccount(c config.RegistryAccount, jobs *jobs, log *slog.Logger) (*account, error) {
	if min(c.CacheThreads, c.CacheIntervalSeconds, c.ClientTimeoutMillis, c.PaginateSize) < 0 {
		return nil, errors.New("cacheThreads, cacheIntervalSeconds, clientTimeoutMillis and paginateSize cannot be negative")
	}
	c.Environment = cmp.Or(c.Environment, c.Name)
	c.AccountType = cmp.Or(c.AccountType, c.Name)
	c.CacheThreads = cmp.Or(c.CacheThreads, 1)
	c.CacheIntervalSeconds = cmp.Or(c.CacheIntervalSeconds, 30)
	c.ClientTimeoutMillis = cmp.Or(c.ClientTimeoutMillis, 60000)
	c.PaginateSize = cmp.Or(c.PaginateSize, 100)

	if !strings.Contains(c.Address, "://") {
		c.Address = "https://" + c.Address
	}
	address, err := outbound.Parse(c.Address)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("address must be a host, or an http or https URL")
	}
	c.Address = outbound.Display(address)

	c.Permissions, c.RequiredGroupMembership = config.NormalRoles(c.Permissions, c.RequiredGroupMembership)
	// Fiat would drop the whole account list over a name that it does not know.
	for name := range c.Permissions {
		if !slices.Contains([]string{"READ", "WRITE", "EXECUTE", "CREATE"}, name) {
			return nil, fmt.Errorf("permissions: %s is not READ, WRITE, EXECUTE or CREATE", name)
		}
	}
	for _, name := range slices.Concat(c.Repositories, c.HelmOCIRepositories) {
		if err := checkRepository(name); err != nil {
			return nil, err
		}
	}
	wanted, err := regexp.Compile(`^(?:` + cmp.Or(c.RepositoriesRegex, ".*") + `)$`)
	if err != nil {
		return nil, fmt.Errorf("repositoriesRegex: %w", err)
	}

	interval := time.Duration(c.CacheIntervalSeconds) * time.Second
	a := &account{
		RegistryAccount: c, client: newClient(c, address), wanted: wanted,
		policy:       &policy{jobs: jobs, log: log, interval: interval, callerWait: callerWait},
		listings:     map[Kind]*memo[[]listed]{},
		repositories: map[string]*repository{},
	}
	a.catalog = newMemo(a.policy, a.readCatalog)
	for _, kind := range []Kind{Images, Charts} {
		a.listings[kind] = newMemo(a.policy, func(ctx context.Context) ([]listed, error) { return a.list(ctx, kind) })
	}
	return a, nil
}

// names returns the account's repositories of one kind, in order. It calls
// catalog only if the settings do not list them.
func (a *account) names(ctx context.Context, kind Kind, catalog func(context.Context) ([]string, error)) ([]string, error) {
	names := a.Repositories
	switch {
	case kind == Charts:
		names = a.HelmOCIRepositories
	case len(names) == 0:
		var err error
		if names, err = catalog(ctx); err != nil {
			return nil, err
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(a.Skip, name) }), nil
}

func (a *account) readCatalog(ctx context.Context) ([]string, error) {
	if a.CatalogFile != "" {
		var catalog struct{ Repositories []string }
		data, err := textfile.ReadFile(a.CatalogFile)
		if err == nil {
			err = json.Unmarshal(data, &catalog)
		}
		if err != nil {
			return nil, fault.New(fault.Unavailable, "read catalogFile: %w", err)
		}
		return catalog.Repositories, nil
	}
	names, err := a.client.catalog(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the catalog (a registry that has none needs the account's repositories set): %w", err)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !a.wanted.MatchString(name) }), nil
}

// list reads every repository of one kind afresh.
func (a *account) list(ctx context.Context, kind Kind) ([]listed, error) {
	names, err := a.names(ctx, kind, a.readCatalog)
	if err != nil {
		return nil, err
	}
	listing := make([]listed, len(names))
	group, ctx := safe.WithContext(ctx)
	group.SetLimit(a.CacheThreads)
	for i, name := range names {
		group.Go(func() error {
			tags, err := a.repository(name).read(ctx)
			if fault.Is(err, fault.Forbidden) {
				err = fmt.Errorf("%w (to list the other repositories, add this one to the account's skip)", err)
			}
			listing[i] = listed{name, tags}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if kind == Images {
		a.forgetAllBut(names)
	}
	return listing, nil
}

// repository must be given only the account's own names, or callers could grow
// the map without end.
func (a *account) repository(name string) *repository {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.repositories[name] == nil {
		a.repositories[name] = newRepository(a, name)
	}
	return a.repositories[name]
}

func (a *account) forgetAllBut(sorted []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.repositories, func(name string, _ *repository) bool {
		_, kept := slices.BinarySearch(sorted, name)
		return !kept && !slices.Contains(a.HelmOCIRepositories, name)
	})
}
