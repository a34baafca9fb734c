package facts

import (
	"cmp"
	"context"
	"sync"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// Source is where facts come from.
type Source struct {
	Store *store.Store
	Usage *usage.Scanner
	// Unlabelled says that this Spinnaker puts no sequence label on versions, so
	// that they can be found only by listing every name.
	Unlabelled bool
}

// Gatherer fills one set of facts from an account's cluster and the store.
type Gatherer struct {
	Facts  *Facts
	Client *kube.Client
	// ListAll finds versions by listing every name, and not by their labels.
	ListAll bool

	source  *Source
	account *account.Account
	// mu guards Facts while they are gathered.
	mu sync.Mutex
}

// Observer returns the account as it looks at its versions now.
func (s *Source) Observer(account string) version.Observer {
	return version.Observer{Account: account, Digest: s.Store.Keys().Digest, Now: s.Store.Now()}
}

// Look starts with no facts about an account.
func (s *Source) Look(acct *account.Account) (*Gatherer, error) {
	client, err := acct.Client()
	if err != nil {
		return nil, err
	}
	known := &Facts{Observer: s.Observer(acct.Name), Server: client.Server(), Namespace: client.Namespace()}
	known.PodNamespace = client.PodNamespace()
	return &Gatherer{Facts: known, Client: client, ListAll: s.Unlabelled, source: s, account: acct}, nil
}

// Solve calls plan, which must be pure, until it wants no more facts.
func Solve[T any](ctx context.Context, g *Gatherer, plan func(*Facts) (T, error)) (T, error) {
	for {
		result, err := plan(g.Facts)
		if !g.Facts.Incomplete() {
			return result, err
		}
		if err := g.gather(ctx); err != nil {
			var none T
			return none, err
		}
	}
}

// gather reads all that is wanted, side by side. What the cluster does not
// answer becomes unknown; it fails only if the store does, or ctx ends.
func (g *Gatherer) gather(ctx context.Context) error {
	f := g.Facts
	var reads []func() error
	for collection, names := range byCollection(f.Families.Wanted()) {
		reads = append(reads, func() error { return g.readFamilies(ctx, collection, names) })
	}
	for _, name := range f.Whole.Wanted() {
		reads = append(reads, func() error { return g.readWholeFamily(ctx, name) })
	}
	for _, t := range f.Objects.Wanted() {
		reads = append(reads, func() error { return g.readObject(ctx, t) })
	}
	for _, gvk := range f.Kinds.Wanted() {
		reads = append(reads, func() error {
			resource, err := g.Client.Resolve(ctx, gvk)
			g.locked(func() { f.Kinds.Set(gvk, resource, err) })
			return nil
		})
	}
	for _, kind := range f.NamedKinds.Wanted() {
		reads = append(reads, func() error {
			resource, err := g.Client.ResolveKind(ctx, kind)
			g.locked(func() { f.NamedKinds.Set(kind, resource, err) })
			return nil
		})
	}
	for _, list := range f.Lists.Wanted() {
		reads = append(reads, func() error { return g.readList(ctx, list) })
	}
	for _, children := range f.Owned.Wanted() {
		reads = append(reads, func() error {
			owned, err := g.Client.Owned(ctx, children.Owner, children.Kind)
			g.locked(func() { f.Owned.Set(children, owned, err) })
			return nil
		})
	}
	for _, key := range f.Records.Wanted() {
		reads = append(reads, func() error {
			row, err := g.source.Store.Recorded(ctx, key)
			if err != nil {
				return err
			}
			g.locked(func() { f.Records.Set(key, row, nil) })
			return nil
		})
	}
	for namespace, config := range byNamespace(f.Workloads.Wanted()) {
		reads = append(reads, func() error { return g.readWorkloads(ctx, namespace, config) })
	}
	for _, name := range f.Consumers.Wanted() {
		reads = append(reads, func() error {
			consumers, err := g.source.Usage.Consumers(ctx, g.account, name)
			g.locked(func() { f.Consumers.Set(name, consumers, err) })
			return nil
		})
	}
	for _, application := range f.Deploys.Wanted() {
		reads = append(reads, func() error { return g.readDeploys(ctx, application) })
	}
	for _, t := range f.Trials.Wanted() {
		reads = append(reads, func() error { return g.readTrial(ctx, f.trials[t]) })
	}
	err := safe.Each(reads, kube.Parallelism, func(_ int, read func() error) error { return read() })
	// A plan must not take what was written during a slow read for a wrong clock's.
	f.Now = g.source.Store.Now()
	return cmp.Or(context.Cause(ctx), err)
}

// locked changes the facts.
func (g *Gatherer) locked(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *Gatherer) readObject(ctx context.Context, t kube.Target) error {
	live, err := g.Client.Get(ctx, t)
	g.locked(func() { g.Facts.Learn(t, live, err) })
	return nil
}

func (g *Gatherer) readList(ctx context.Context, list List) error {
	var objects []*manifest.Object
	in := list.Collection
	err := g.Client.Each(ctx, in.Resource, in.Namespace, kube.Selector{Labels: list.Labels}, func(live *manifest.Object) {
		if list.MetadataOnly {
			live = manifest.MetadataOnly(live)
		}
		objects = append(objects, live)
	})
	if err != nil {
		objects = nil
	}
	g.locked(func() { g.Facts.Lists.Set(list, objects, err) })
	return nil
}

func (g *Gatherer) readWorkloads(ctx context.Context, namespace string, config []manifest.Ref) error {
	users, err := g.source.Usage.Workloads(ctx, g.account, namespace, config)
	g.locked(func() {
		for _, ref := range config {
			g.Facts.Workloads.Set(ref, users[ref], err)
		}
	})
	return nil
}

// RecentDeploys selects as many of an application's deploys as a plan looks back over.
func RecentDeploys(account, application string) store.RevisionFilter {
	return store.RevisionFilter{Account: account, Application: application, Deploys: true, Limit: 100}
}

func (g *Gatherer) readDeploys(ctx context.Context, application string) error {
	rows, err := g.source.Store.Revisions(ctx, RecentDeploys(g.account.Name, application))
	if err != nil {
		return err
	}
	deploys, err := revision.DecodeAll(rows)
	g.locked(func() { g.Facts.Deploys.Set(application, deploys, err) })
	return nil
}

func (g *Gatherer) readTrial(ctx context.Context, w *kube.Write) error {
	var after *manifest.Object
	var refusal error
	err := g.Client.Retry(ctx, func() (err error) {
		after, err = g.Client.Rehearse(ctx, w)
		if kube.Refused(err) {
			// The same write would meet the same conflict.
			refusal, err = err, nil
		}
		return err
	})
	if err == nil {
		err = refusal
	}
	g.locked(func() { g.Facts.Trials.Set(w.Target, after, err) })
	return nil
}

func byCollection(targets []kube.Target) map[kube.Target][]string {
	names := map[kube.Target][]string{}
	for _, t := range targets {
		names[t.Named("")] = append(names[t.Named("")], t.Name)
	}
	return names
}

func byNamespace(refs []manifest.Ref) map[string][]manifest.Ref {
	grouped := map[string][]manifest.Ref{}
	for _, ref := range refs {
		grouped[ref.Namespace] = append(grouped[ref.Namespace], ref)
	}
	return grouped
}
