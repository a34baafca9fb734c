// Package catalog joins the artifact store to the cluster that it indexes. It
// answers "which versions of this name exist here" without downloading them,
// adopts the versions that something else made, and notices those that have gone.
package catalog

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Catalog makes views.
type Catalog struct {
	Store *store.Store
	// Unlabelled says that this Spinnaker puts no sequence label on versions, so
	// that they can be found only by listing every name.
	Unlabelled bool
}

// View is one look at one account. It reads each thing at most once, so that a
// plan is made from one set of facts. It is safe for concurrent use.
type View struct {
	Account *account.Account
	Client  *kube.Client
	store   *store.Store
	lessons

	mu       sync.Mutex
	objects  map[kube.Target]func() (*manifest.Object, error)
	families map[kube.Target]*Family
	news     []store.Version
}

// lessons are what a task's earlier plans found out the hard way.
type lessons struct {
	taskID string
	// thorough lists every name, because labels have missed a version.
	thorough bool
	// doomed are the UIDs of objects that a cleanup is deleting.
	doomed []string
}

// View starts a look at an account.
func (c *Catalog) View(acct *account.Account) (*View, error) { return c.view(acct, lessons{}) }

func (c *Catalog) view(acct *account.Account, l lessons) (*View, error) {
	client, err := acct.Client()
	l.thorough = l.thorough || c.Unlabelled
	return &View{
		Account: acct, Client: client, store: c.Store, lessons: l,
		objects: map[kube.Target]func() (*manifest.Object, error){}, families: map[kube.Target]*Family{},
	}, err
}

// Get returns the live object, or nil. Callers must not change it.
func (v *View) Get(ctx context.Context, t kube.Target) (*manifest.Object, error) {
	if manifest.CheckName(t.Name) != nil || manifest.CheckName(t.Namespace) != nil {
		return nil, nil
	}
	v.mu.Lock()
	get := v.objects[t]
	if get == nil {
		get = sync.OnceValues(func() (*manifest.Object, error) { return v.Client.Get(ctx, t) })
		v.objects[t] = get
	}
	v.mu.Unlock()
	return get()
}

// Usable is Get, except that an object which is being deleted counts as gone.
func (v *View) Usable(ctx context.Context, t kube.Target) (*manifest.Object, error) {
	live, err := v.Get(ctx, t)
	if live == nil || live.GetDeletionTimestamp() != nil || slices.Contains(v.doomed, string(live.GetUID())) {
		return nil, err
	}
	return live, nil
}

// Prefetch reads objects side by side. A failure is kept for the Get that needs
// the object, which may be none.
func (v *View) Prefetch(ctx context.Context, targets []kube.Target) {
	var group errgroup.Group
	group.SetLimit(kube.Parallelism)
	for _, t := range targets {
		group.Go(func() error {
			_, _ = v.Get(ctx, t)
			return nil
		})
	}
	_ = group.Wait()
}

// Digest fingerprints an object's content.
func (v *View) Digest(obj *manifest.Object) string { return v.store.Keys().Digest(obj) }

// DigestOf returns the digest that the store has for any account's version.
func (v *View) DigestOf(ctx context.Context, key store.VersionKey) (string, error) {
	return v.store.DigestOf(ctx, key)
}

// News returns the rows that the view has found to be missing or outdated.
func (v *View) News() []store.Version {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.news)
}

func (v *View) note(row store.Version) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.news = append(v.news, row)
}

// Pin returns the pin that holds a live object.
func Pin(live *manifest.Object) store.Pin {
	ref := manifest.RefOf(live)
	return store.Pin{Namespace: ref.Namespace, Kind: ref.Kind, Name: ref.Name, UID: string(live.GetUID())}
}
