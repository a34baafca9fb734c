// Package facts holds what is known of one account, as a value that plans are
// made from, and gathers it.
//
// A fact is present, absent or unknown. Only the API server's word on that very
// object, or a complete list, makes it absent. Whatever could not be read is
// unknown, and comes back as the error that says why.
//
// Reading a fact does no I/O. One that has not been gathered gives ErrMissing
// and is noted as wanted, and Solve gathers it and calls the plan again.
package facts

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// ErrMissing says that a fact has not been gathered yet. A plan that meets it
// may go on asking for others, since whatever it returns is thrown away.
var ErrMissing = errors.New("a fact has not been gathered")

// Failed tells an error that ends a plan from a fact that is yet to be gathered.
func Failed(err error) bool { return err != nil && !errors.Is(err, ErrMissing) }

// Table holds the facts of one sort. The zero value is empty.
type Table[K comparable, V any] struct {
	known  map[K]fact[V]
	wanted map[K]bool
}

type fact[V any] struct {
	value   V
	unknown error
}

// Get returns a fact. An absent one is the zero value with no error.
func (t *Table[K, V]) Get(key K) (V, error) {
	f, ok := t.known[key]
	if ok {
		return f.value, f.unknown
	}
	if t.wanted == nil {
		t.wanted = map[K]bool{}
	}
	t.wanted[key] = true
	return f.value, ErrMissing
}

// Peek returns a fact that is present or absent, and asks for nothing.
func (t *Table[K, V]) Peek(key K) (value V, known bool) {
	f, ok := t.known[key]
	return f.value, ok && f.unknown == nil
}

// Set records a fact or, given an error, that it is unknown.
func (t *Table[K, V]) Set(key K, value V, unknown error) {
	if t.known == nil {
		t.known = map[K]fact[V]{}
	}
	t.known[key] = fact[V]{value, unknown}
	delete(t.wanted, key)
}

// Wanted returns the keys that have been asked for and not set.
func (t *Table[K, V]) Wanted() []K { return slices.Collect(maps.Keys(t.wanted)) }

// List selects the objects of a collection.
type List struct {
	Collection kube.Target
	Labels     string
	// MetadataOnly leaves their content out.
	MetadataOnly bool
}

// Children selects the objects of a built-in kind that a workload controls.
type Children struct {
	Owner *manifest.Object
	Kind  manifest.Kind
}

// Facts is one look at one account. Each thing is read at most once. It is not
// safe for concurrent use, and the objects in it must not be changed.
type Facts struct {
	version.Observer
	// Server is the API server's address, and Namespace the account's default one.
	Server, Namespace string
	// PodNamespace, if set, is the default one of Java Clouddriver; see CheckPlace.
	PodNamespace string
	// BeingDeleted holds the UIDs of objects that another task is deleting.
	BeingDeleted []string

	// Kinds are by a manifest's apiVersion and kind, and NamedKinds by Spinnaker's name.
	Kinds      Table[schema.GroupVersionKind, kube.Resource]
	NamedKinds Table[manifest.Kind, kube.Resource]
	Objects    Table[kube.Target, *manifest.Object]
	Lists      Table[List, []*manifest.Object]
	Owned      Table[Children, []*manifest.Object]
	// Families are by unversioned name. One that is unknown because the account
	// may not read the kind still has the store's rows.
	Families Table[kube.Target, *version.Family]
	// Records are the store's rows, of any account, with nil for none.
	Records Table[store.VersionKey, *store.Version]
	// Workloads are the ones that use a ConfigMap or Secret.
	Workloads Table[manifest.Ref, []manifest.Ref]
	// Consumers may name a version of a ConfigMap or Secret, by its unversioned name.
	Consumers Table[manifest.Ref, usage.Consumers]
	// Deploys are an application's recent ones in the account, newest first.
	Deploys Table[string, []*revision.Revision]
	// Trials are what the cluster makes of a write in a dry run; see Trial.
	Trials Table[kube.Target, *manifest.Object]
	// Whole holds the families of which every version has been observed.
	Whole Table[kube.Target, bool]

	// likely picks the version that is worth reading along with a family.
	likely map[kube.Target]func(store.Version) bool
	trials map[kube.Target]*kube.Write
}

// Incomplete reports whether any fact is wanted.
func (f *Facts) Incomplete() bool {
	return len(f.Kinds.wanted)+len(f.NamedKinds.wanted)+len(f.Objects.wanted)+len(f.Lists.wanted)+
		len(f.Owned.wanted)+len(f.Families.wanted)+len(f.Records.wanted)+len(f.Workloads.wanted)+len(f.Trials.wanted)+len(f.Whole.wanted)+
		len(f.Consumers.wanted)+len(f.Deploys.wanted) > 0
}

// Resource returns where the cluster serves a kind.
func (f *Facts) Resource(gvk schema.GroupVersionKind) (kube.Resource, error) {
	if api, ok := manifest.KindOf(gvk.GroupKind()).API(); ok && api.GroupVersionKind == gvk {
		return kube.Resource(api), nil
	}
	return f.Kinds.Get(gvk)
}

// Locate addresses the object that ref names, by default in the account's namespace.
func (f *Facts) Locate(ref manifest.Ref) (t kube.Target, err error) {
	api, builtin := ref.Kind.API()
	resource := kube.Resource(api)
	if !builtin {
		resource, err = f.NamedKinds.Get(ref.Kind)
	}
	return resource.At(cmp.Or(ref.Namespace, f.Namespace), ref.Name), err
}

// Object returns the live object, or nil if it is absent.
func (f *Facts) Object(t kube.Target) (*manifest.Object, error) {
	if manifest.CheckName(t.Name) != nil || manifest.CheckName(t.Namespace) != nil {
		return nil, nil
	}
	return f.Objects.Get(t)
}

// Usable is Object, except that an object which is being deleted counts as absent.
func (f *Facts) Usable(t kube.Target) (*manifest.Object, error) {
	live, err := f.Object(t)
	if live == nil || live.GetDeletionTimestamp() != nil || slices.Contains(f.BeingDeleted, string(live.GetUID())) {
		return nil, err
	}
	return live, nil
}

// Pin holds a live object and, for a version of config, its content.
func (f *Facts) Pin(live *manifest.Object) store.Pin {
	pin := store.PinOf(live)
	if pin.Kind.IsConfig() && manifest.IsVersion(live) {
		pin.Content = f.Digest(live)
	}
	return pin
}

// Trial returns the object as a write would leave it. An object has one trial.
func (f *Facts) Trial(w *kube.Write) (*manifest.Object, error) {
	if f.trials == nil {
		f.trials = map[kube.Target]*kube.Write{}
	}
	f.trials[w.Target] = w
	return f.Trials.Get(w.Target)
}

// Expect says which of a family's versions will probably be asked for, so that
// it is read in the same round trip as the family.
func (f *Facts) Expect(name kube.Target, likely func(store.Version) bool) {
	if f.likely == nil {
		f.likely = map[kube.Target]func(store.Version) bool{}
	}
	f.likely[name] = likely
}

// WholeFamily returns a family of which every version has been observed.
func (f *Facts) WholeFamily(name kube.Target) (*version.Family, error) {
	family, err := f.Families.Get(name)
	if err != nil {
		return nil, err
	}
	_, err = f.Whole.Get(name)
	return family, err
}

// VersionAt addresses one version of a name.
func VersionAt(name kube.Target, number int) kube.Target {
	return name.Named(manifest.VersionedName(name.Name, number))
}

// Best returns the usable version with the greatest score, and among equals the
// highest-numbered. A score of 0 rules a version out, and so may accept, if it
// is not nil. It returns nil if none is left.
func (f *Facts) Best(name kube.Target, score func(store.Version) int64, accept func(version.Found) bool) (*version.Found, error) {
	family, err := f.Families.Get(name)
	if err != nil {
		return nil, err
	}
	type scored struct {
		store.Version
		score int64
	}
	var candidates []scored
	for _, v := range family.Versions {
		if s := score(v); s > 0 {
			candidates = append(candidates, scored{v, s})
		}
	}
	slices.SortFunc(candidates, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), b.Number-a.Number) })
	for _, candidate := range candidates {
		live, err := f.Usable(VersionAt(name, candidate.Number))
		if err != nil {
			return nil, err
		}
		found := version.Found{Version: candidate.Version, Live: live}
		if live != nil && (accept == nil || accept(found)) {
			return &found, nil
		}
	}
	return nil, nil
}

// Highest is Best for versions that either match or do not.
func (f *Facts) Highest(name kube.Target, match func(store.Version) bool, accept func(version.Found) bool) (*version.Found, error) {
	return f.Best(name, func(v store.Version) int64 {
		if match(v) {
			return 1
		}
		return 0
	}, accept)
}

// Learn records an object, and corrects its family by it.
func (f *Facts) Learn(t kube.Target, live *manifest.Object, unknown error) {
	f.Objects.Set(t, live, unknown)
	if unknown == nil {
		f.observe(t, live)
	}
}

func (f *Facts) observe(t kube.Target, live *manifest.Object) {
	if name, number, ok := manifest.SplitVersion(t.Name); ok {
		if family, known := f.Families.Peek(t.Named(name)); known {
			family.Observe(f.Observer, number, live)
		}
	}
}

// Corrections returns the rows that the store lacks or has wrong. It holds back
// those that would change the content on record for an offered artifact, or the
// same request would pass the next time.
func (f *Facts) Corrections() (rows []store.Version) {
	recorded := map[store.VersionKey]string{}
	for _, record := range f.Records.known {
		if record.value != nil {
			recorded[record.value.VersionKey] = record.value.Digest
		}
	}
	for _, family := range f.Families.known {
		if family.unknown != nil {
			continue
		}
		for _, row := range family.value.Corrections {
			if digest, offered := recorded[row.VersionKey]; !offered || digest == row.Digest {
				rows = append(rows, row)
			}
		}
	}
	return rows
}
