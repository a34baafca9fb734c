package cache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// View reads the collections that it was made for, within its account's namespaces.
// It is for one request: each call sees the caches as they are then. Lists are
// sorted by namespace and name, and belong to the caller.
type View struct {
	Account *account.Account
	// Err is a fault.Unavailable that names the account, if what the view holds
	// may be stale or incomplete.
	Err error
	// Loading says that a first list is still awaited. Err is then set too.
	Loading bool

	feeds map[manifest.Kind][]*feed
}

func (v *View) fail(err error) {
	v.Loading = v.Loading || errors.Is(err, errLoading)
	if v.Err == nil && err != nil {
		v.Err = fault.New(fault.Unavailable, "account %s cannot be read: %w", v.Account.Name, err)
	}
}

// Read returns some of an account's collections, and starts the watches that this needs. It waits
// for a first list until ctx ends, or for ten seconds at most. A kind that the cluster
// does not serve, or that the account may not list, has no objects.
func (c *Caches) Read(ctx context.Context, acct *account.Account, collections []Collection) *View {
	v := &View{Account: acct, feeds: map[manifest.Kind][]*feed{}}
	client, err := acct.Client()
	if err != nil {
		v.fail(err)
		return v
	}
	// Every feed is started before any is waited for.
	listings := map[*feed]*listing{}
	for _, collection := range collections {
		if api, builtin := collection.Kind.API(); builtin && !api.Namespaced {
			collection.Namespace = ""
		}
		malformed := collection.Namespace != "" && validation.IsDNS1123Label(collection.Namespace) != nil
		if malformed || acct.Omits(collection.Kind) || acct.CheckNamespace(collection.Namespace) != nil {
			continue
		}
		if !slices.ContainsFunc(v.feeds[collection.Kind], func(f *feed) bool { return f.key.Collection == collection }) {
			f, l := c.open(acct, client, collection)
			v.feeds[collection.Kind] = append(v.feeds[collection.Kind], f)
			listings[f] = l
		}
	}
	for f, l := range listings {
		l.await(ctx)
		if !refused(f.failure()) {
			v.fail(f.failure())
		}
	}
	return v
}

// visit calls pick with the index of each feed that may hold a namespace.
func (v *View) visit(kind manifest.Kind, namespace string, pick func(*index)) {
	for _, f := range v.feeds[kind] {
		if namespace == "" || f.key.Namespace == "" || f.key.Namespace == namespace {
			f.mu.RLock()
			pick(&f.index)
			f.mu.RUnlock()
		}
	}
}

func (v *View) allows(o *Object) bool {
	namespace := o.Namespace
	if o.Kind == manifest.Namespace {
		namespace = o.Name
	}
	return v.Account.CheckNamespace(namespace) == nil
}

func (v *View) sorted(objects []*Object) []*Object {
	objects = slices.DeleteFunc(objects, func(o *Object) bool { return !v.allows(o) })
	slices.SortFunc(objects, func(a, b *Object) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return objects
}

// Get returns one object, or nil.
func (v *View) Get(ref manifest.Ref) (found *Object) {
	v.visit(ref.Kind, ref.Namespace, func(x *index) { found = cmp.Or(found, x.byNamespace[ref.Namespace][ref.Name]) })
	if found == nil || !v.allows(found) {
		return nil
	}
	return found
}

// List returns the objects of a kind. An empty namespace means all.
func (v *View) List(kind manifest.Kind, namespace string) []*Object {
	if namespace == "" {
		return v.Select(kind, func(*Object) bool { return true })
	}
	var found []*Object
	v.visit(kind, namespace, func(x *index) { found = slices.AppendSeq(found, maps.Values(x.byNamespace[namespace])) })
	return v.sorted(found)
}

// Select returns the objects of a kind that match, which must not call the view.
func (v *View) Select(kind manifest.Kind, match func(*Object) bool) []*Object {
	var found []*Object
	v.visit(kind, "", func(x *index) {
		for _, objects := range x.byNamespace {
			for _, o := range objects {
				if v.allows(o) && match(o) {
					found = append(found, o)
				}
			}
		}
	})
	return v.sorted(found)
}

// OfApplication returns the objects of a kind whose moniker names an
// application, in any case. It costs what that application holds.
func (v *View) OfApplication(kind manifest.Kind, application string) []*Object {
	var found []*Object
	v.visit(kind, "", func(x *index) {
		found = slices.AppendSeq(found, maps.Values(x.byApplication[strings.ToLower(application)]))
	})
	return v.sorted(found)
}

// OwnedBy returns the objects of a kind that name an owner, by kind and name.
func (v *View) OwnedBy(kind manifest.Kind, owner manifest.Ref) []*Object {
	var found []*Object
	v.visit(kind, owner.Namespace, func(x *index) { found = slices.AppendSeq(found, maps.Values(x.byOwner[owner])) })
	return v.sorted(found)
}
