package deck

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// accountsAtOnce bounds how many accounts' objects one request holds.
const accountsAtOnce = 32

// needs says which of an account's kinds an answer is made from.
type needs struct {
	// subjects are what the answer is about.
	subjects func(*account.Account) []manifest.Kind
	// beside are read wherever there is a subject, whichever application they belong to.
	beside []manifest.Kind
}

func only(categories ...category) needs {
	return needs{subjects: func(acct *account.Account) []manifest.Kind { return kindsIn(acct, categories...) }}
}

func (n needs) and(kinds ...manifest.Kind) needs {
	n.beside = slices.Concat(n.beside, kinds)
	return n
}

func collectionsIn(namespace string, kinds []manifest.Kind) (collections []cache.Collection) {
	for _, kind := range kinds {
		collections = append(collections, cache.Collection{Kind: kind, Namespace: namespace})
	}
	return collections
}

func (n needs) collectionsIn(acct *account.Account, namespace string) []cache.Collection {
	return collectionsIn(namespace, slices.Concat(n.subjects(acct), n.beside))
}

// collectionsOf leaves out the namespaces and kinds in which the index shows nothing of an application.
func (n needs) collectionsOf(h index.AccountContents, application string) (collections []cache.Collection) {
	places := h.Of(application)
	if len(places) == 0 {
		return nil
	}
	subjects := n.subjects(h.Account.Account)
	for _, place := range places {
		kinds := slices.DeleteFunc(slices.Clone(subjects), func(kind manifest.Kind) bool {
			return !place.Has(kind) && (summary.Holds(kind) || place.Namespace == "")
		})
		if len(kinds) > 0 && place.Namespace != "" {
			kinds = append(kinds, n.beside...)
		}
		if slices.Contains(kinds, manifest.Job) {
			// It may say that a Job is another application's.
			kinds = append(kinds, manifest.CronJob)
		}
		collections = append(collections, collectionsIn(place.Namespace, kinds)...)
	}
	return collections
}

// scope is part of one account, as Deck may see it, for the length of one request.
type scope struct {
	*cache.View
	// listed keeps the lists that relationships are worked out from.
	listed map[manifest.Ref][]*cache.Object
}

// read does not wait for a cluster that its observer cannot reach.
func (r *Reader) read(ctx context.Context, a index.Account, collections []cache.Collection) *scope {
	if a.Err != nil && !a.Loading {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patienceWithFailing)
		defer cancel()
	}
	s := &scope{View: r.Caches.Read(ctx, a.Account, collections), listed: map[manifest.Ref][]*cache.Object{}}
	if s.Err != nil {
		index.Note(ctx, index.Account{Account: a.Account, Err: s.Err})
	}
	return s
}

// readNamespace reads one namespace of one account, and fails if it has nothing to go on yet.
func (r *Reader) readNamespace(ctx context.Context, name, namespace string, n needs) (*scope, error) {
	acct, err := r.Accounts.Get(name)
	if err != nil {
		return nil, err
	}
	s := r.read(ctx, index.Account{Account: acct}, n.collectionsIn(acct, namespace))
	if s.Loading {
		return nil, s.Err
	}
	return s, nil
}

// contentsOf returns one account's contents, and fails if it has nothing to go on yet.
func (r *Reader) contentsOf(ctx context.Context, name string) (index.AccountContents, error) {
	acct, err := r.Accounts.Get(name)
	if err != nil {
		return index.AccountContents{}, err
	}
	covered, coverage, err := r.Index.CoverWithContents(ctx, []*account.Account{acct}, patienceWithOne)
	if err != nil {
		return index.AccountContents{}, err
	}
	return covered[0], coverage.CheckEmpty()
}

// readApplication is readNamespace for wherever an application is in one account.
func (r *Reader) readApplication(ctx context.Context, name, application string, n needs) (*scope, error) {
	h, err := r.contentsOf(ctx, name)
	if err != nil {
		return nil, err
	}
	s := r.read(ctx, h.Account, n.collectionsOf(h, application))
	if s.Loading {
		return nil, s.Err
	}
	if s.Err == nil {
		s.Err = h.Err
	}
	return s, nil
}

// across builds an answer from each account that has an application and that the caller may see.
func across[T any](ctx context.Context, r *Reader, caller *auth.Caller, application string, n needs, build func(*scope) []T) ([]T, error) {
	covered, coverage, err := r.Index.CoverWithContents(ctx, readable(caller, r.Accounts.All()), patience)
	if err != nil {
		return nil, err
	}
	all, err := gather(covered, func(h index.AccountContents) []T {
		if collections := n.collectionsOf(h, application); len(collections) > 0 && ctx.Err() == nil {
			return build(r.read(ctx, h.Account, collections))
		}
		return nil
	})
	if err == nil && len(all) == 0 {
		err = coverage.CheckEmpty()
	}
	return all, err
}

// gather joins what each item gives, in their order. It fails only after a panic.
func gather[Item, T any](items []Item, build func(Item) []T) ([]T, error) {
	parts := make([][]T, len(items))
	err := safe.Each(items, accountsAtOnce, func(i int, item Item) error {
		parts[i] = build(item)
		return nil
	})
	return append([]T{}, slices.Concat(parts...)...), err
}

func (s *scope) shows(o *cache.Object) bool {
	return !o.Ignored && (o.Stated || !s.Account.OnlySpinnakerManaged)
}

// shown keeps what Deck may see, with inherited monikers.
func (s *scope) shown(objects []*cache.Object) []*cache.Object {
	objects = slices.DeleteFunc(objects, func(o *cache.Object) bool { return !s.shows(o) })
	for i, o := range objects {
		objects[i] = s.inherited(o)
	}
	return objects
}

func (s *scope) ofApplication(application string, categories ...category) (objects []*cache.Object) {
	if application == "" {
		return nil
	}
	for _, kind := range kindsIn(s.Account, categories...) {
		objects = append(objects, s.kindOfApplication(kind, application)...)
	}
	return objects
}

func (s *scope) inNamespace(kind manifest.Kind, namespace string) []*cache.Object {
	key := manifest.Ref{Kind: kind, Namespace: namespace}
	objects, ok := s.listed[key]
	if !ok {
		objects = s.shown(s.List(kind, namespace))
		s.listed[key] = objects
	}
	return objects
}

// find returns one object of a category, by Spinnaker's "kind name".
func (s *scope) find(c category, namespace, fullName string) (*cache.Object, error) {
	if ref, err := manifest.ParseRef(namespace, fullName); err == nil {
		kinds := kindsIn(s.Account, c)
		if i := slices.IndexFunc(kinds, ref.Kind.Is); i >= 0 {
			ref.Kind = kinds[i]
			if o := s.Get(ref); o != nil && s.shows(o) {
				return s.inherited(o), nil
			}
		}
	}
	return nil, s.missing("%q was not found among the %s of namespace %s in account %s", fullName, c, namespace, s.Account.Name)
}

// missing is a fault.NotFound, unless the account could not be asked.
func (s *scope) missing(format string, args ...any) error {
	if s.Err != nil {
		return s.Err
	}
	return fault.New(fault.NotFound, format, args...)
}
