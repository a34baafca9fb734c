package index

import (
	"context"
	"maps"
	"slices"
	"time"
	"unique"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Contents are the namespaces and applications of one account. They are read again only
// when they have changed, since Gate and Fiat poll for the whole fleet's. Readers share them.
type Contents struct {
	Namespaces []string
	Places     []Place

	// seen is the account as it was when these were last known to be its contents.
	seen Account
}

// Place is what one application has in one namespace.
type Place struct {
	// Application is in lower case.
	Namespace, Application string
	*summary.Place
}

// AccountContents is an account with its contents.
type AccountContents struct {
	Account
	*Contents
}

// Of returns the places of an application, whose name may be in any case.
func (h *Contents) Of(application string) (places []Place) {
	application = summary.Fold(application)
	for _, place := range h.Places {
		if place.Application == application {
			places = append(places, place)
		}
	}
	return places
}

// CoverWithContents is Cover with each account's contents. While the database is away, it gives the last that it had.
func (x *Index) CoverWithContents(
	ctx context.Context, accounts []*account.Account, patience time.Duration,
) ([]AccountContents, Coverage, error) {
	covered, err := x.coverWithContents(ctx, accounts, store.DepthAll, patience)
	coverage := make(Coverage, len(covered))
	for i, h := range covered {
		coverage[i] = h.Account
	}
	Note(ctx, coverage...)
	return covered, coverage, err
}

// Namespaces returns, by account, those that it is limited to, or else the last ones
// seen in its cluster. It waits for no cluster, so at first there are none.
func (x *Index) Namespaces(ctx context.Context, accounts []*account.Account) map[string][]string {
	names := make(map[string][]string, len(accounts))
	var unlimited []*account.Account
	for _, acct := range accounts {
		names[acct.Name] = append([]string{}, acct.Namespaces...)
		if len(acct.Namespaces) == 0 {
			unlimited = append(unlimited, acct)
		}
	}
	// Fiat needs the list of accounts, with or without these.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	covered, _ := x.coverWithContents(ctx, unlimited, store.DepthNamespaces, 0)
	for _, h := range covered {
		names[h.Name] = slices.DeleteFunc(append([]string{}, h.Contents.Namespaces...), func(name string) bool {
			return h.CheckNamespace(name) != nil
		})
	}
	return names
}

func (x *Index) coverWithContents(
	ctx context.Context, accounts []*account.Account, depth store.Depth, patience time.Duration,
) ([]AccountContents, error) {
	coverage, err := x.cover(ctx, accounts, depth, patience)
	x.mu.Lock()
	defer x.mu.Unlock()
	if err == nil {
		err = x.refresh(ctx, coverage)
	}
	covered := make([]AccountContents, len(accounts))
	for i, acct := range accounts {
		held := x.contents[acct.Name]
		switch {
		case err == nil:
			held.seen = coverage[i]
			covered[i] = AccountContents{coverage[i], held}
		case held == nil || held.seen.row.Tried < depth:
			return nil, err
		default:
			covered[i] = AccountContents{Account{Account: acct, AsOf: held.seen.AsOf, Err: Unreachable(acct, err)}, held}
		}
	}
	return covered, nil
}

// refresh reads the contents that have changed.
func (x *Index) refresh(ctx context.Context, coverage Coverage) error {
	changed := slices.DeleteFunc(slices.Clone(coverage), func(a Account) bool {
		held := x.contents[a.Name]
		return held != nil && held.seen.row.Version == a.row.Version
	})
	if x.contents == nil {
		x.contents = map[string]*Contents{}
	}
	// Most accounts have much the same, which is then decoded and held once.
	decoded := map[string]*summary.Place{}
	for chunk := range slices.Chunk(changed, 100) {
		fresh, err := x.read(ctx, chunk, decoded)
		if err != nil {
			return err
		}
		maps.Copy(x.contents, fresh)
	}
	return nil
}

func (x *Index) read(ctx context.Context, accounts Coverage, decoded map[string]*summary.Place) (map[string]*Contents, error) {
	fresh := map[string]*Contents{}
	for _, a := range accounts {
		fresh[a.Name] = &Contents{seen: a}
	}
	shared := func(text string) string { return unique.Make(text).Value() }
	places, err := x.Store.PlacesOf(ctx, accounts.Names())
	if err != nil {
		return nil, err
	}
	for _, row := range places {
		place := decoded[string(row.Detail)]
		if place == nil {
			if err := jsonv2.Unmarshal(row.Detail, &place); err != nil {
				return nil, err
			}
			decoded[string(row.Detail)] = place
		}
		fresh[row.Account].Places = append(fresh[row.Account].Places, Place{shared(row.Namespace), shared(row.Name), place})
	}
	search := store.ObjectSearch{Accounts: accounts.Names(), Kinds: []manifest.Kind{manifest.Namespace}}
	namespaces, err := x.Store.SearchObjects(ctx, search)
	for _, row := range namespaces {
		fresh[row.Account].Namespaces = append(fresh[row.Account].Namespaces, shared(row.Name))
	}
	return fresh, err
}
