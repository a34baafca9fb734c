package facts

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

const (
	// Past this many names, one list of everything is cheaper than a selector.
	maxSelected = 50
	// Past this many objects, a list is cheaper than reading each.
	maxReadSingly = 16
)

// families are those of one kind in one namespace, by name.
type families struct {
	collection kube.Target
	byName     map[string]*version.Family
}

// readFamilies reads many families at the cost of one, and downloads only the
// objects on which the store and the cluster's names disagree.
func (g *Gatherer) readFamilies(ctx context.Context, collection kube.Target, names []string) error {
	var all families
	var unknown error
	// A listed number above all that the store knew may have been reserved since,
	// and so may a lower one, for the very content that this task is to deploy.
	const maxRounds = 5
	highestListed := map[string]int{}
	for round := range maxRounds {
		// The store comes first: a version passes through it and then the cluster.
		var err error
		if all, err = g.readRows(ctx, collection, names); err != nil {
			return err
		}
		var likely safe.Group
		if round == 0 {
			targets := g.likelyVersions(all)
			likely.Go(func() error {
				return safe.Each(targets, kube.Parallelism, func(_ int, t kube.Target) error { return g.readObject(ctx, t) })
			})
		}
		var listed []string
		listed, unknown = g.listNames(ctx, all)
		if err := likely.Wait(); err != nil {
			return err
		}
		if !all.take(listed, highestListed) {
			break
		}
	}

	switch {
	case fault.Is(unknown, fault.Forbidden):
		unknown = g.probe(ctx, all)
	case unknown == nil:
		unknown = g.observeEach(ctx, all, (*version.Family).Disputed)
	}
	g.locked(func() {
		for name, family := range all.byName {
			g.setFamily(collection.Named(name), family, unknown)
		}
	})
	return nil
}

// setFamily makes the family agree with the objects that are known already.
func (g *Gatherer) setFamily(name kube.Target, family *version.Family, unknown error) {
	f := g.Facts
	f.Families.Set(name, family, unknown)
	for _, v := range slices.Clone(family.Versions) {
		t := VersionAt(name, v.Number)
		live, known := f.Objects.Peek(t)
		observed := family.Seen[v.Number]
		switch {
		case !known:
		case live == nil, observed != nil && observed.GetUID() != live.GetUID():
			// It may have been read before the version was made.
			delete(f.Objects.known, t)
		case observed == nil:
			family.Observe(f.Observer, v.Number, live)
		}
	}
}

func (g *Gatherer) readRows(ctx context.Context, collection kube.Target, names []string) (families, error) {
	keys := map[string]string{}
	for _, name := range names {
		keys[name] = version.ReservationKey(g.Facts.Server, collection.Named(name).Ref())
	}
	rows, reservations, err := g.source.Store.FamiliesAndReservations(
		ctx, g.Facts.Account, collection.Resource.Wire(), collection.Namespace, keys, g.Facts.TaskID)
	if err != nil {
		return families{}, err
	}
	rowsOf := map[string][]store.Version{}
	for _, row := range rows {
		noteOwner(ctx, row)
		rowsOf[row.Name] = append(rowsOf[row.Name], row)
	}
	all := families{collection, map[string]*version.Family{}}
	for _, name := range names {
		all.byName[name] = version.NewFamily(collection.Named(name).Ref(), rowsOf[name])
	}
	for _, r := range reservations {
		if name, number, ok := manifest.SplitVersion(r.Name); ok {
			all.byName[name].Reserved[number] = r.Digest
		}
	}
	return all, nil
}

func (g *Gatherer) likelyVersions(all families) (targets []kube.Target) {
	for name, family := range all.byName {
		likely := g.Facts.likely[all.collection.Named(name)]
		if likely == nil {
			continue
		}
		for _, v := range slices.Backward(family.Versions) {
			if likely(v) {
				targets = append(targets, all.collection.Named(v.Reference()))
				break
			}
		}
	}
	return targets
}

// take marks the listed names as taken. It reports whether one has a number above
// all that the store, and any earlier list, knew.
func (all families) take(listed []string, highestListed map[string]int) (higher bool) {
	for _, text := range listed {
		name, number, ok := manifest.SplitVersion(text)
		family := all.byName[name]
		if !ok || family == nil {
			continue
		}
		family.Taken[number] = true
		if _, reserved := family.Reserved[number]; !reserved && number > max(family.Highest, highestListed[name]) {
			highestListed[name] = number
			higher = true
		}
	}
	return higher
}

// selectors return, between them, at least the families' versions. Once a family
// is known, labels narrow that to ours of that name and any other Clouddriver's.
func (g *Gatherer) selectors(all families) []string {
	var labels []string
	for name, family := range all.byName {
		if g.ListAll || family.Highest < 0 || len(all.byName) > maxSelected {
			return []string{""}
		}
		labels = append(labels, version.Label(name))
	}
	return []string{
		manifest.FamilyLabel + " in (" + strings.Join(labels, ",") + ")",
		manifest.MonikerSequence + ",!" + manifest.FamilyLabel,
	}
}

func (g *Gatherer) listNames(ctx context.Context, all families) ([]string, error) {
	// A consistent list reads the whole namespace or waits for the server's cache
	// to catch up. A stale one costs only a conflict on create and a second plan.
	cached := true
	for _, family := range all.byName {
		cached = cached && len(family.Reserved) == 0
	}
	selectors := g.selectors(all)
	lists := make([][]string, len(selectors))
	err := safe.Each(selectors, len(selectors), func(i int, labels string) (err error) {
		in := all.collection
		lists[i], err = g.Client.Names(ctx, in.Resource, in.Namespace, kube.Selector{Labels: labels}, cached && labels != "")
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

// probe serves an account that may not list: it believes the store, and asks
// for one number after another until it meets a free one.
func (g *Gatherer) probe(ctx context.Context, all families) error {
	for name, family := range all.byName {
		for number, taken := family.Highest+1, true; taken; number++ {
			live, err := g.Client.Get(ctx, VersionAt(all.collection.Named(name), number))
			if err != nil {
				return err
			}
			family.Observe(g.Facts.Observer, number, live)
			taken = live != nil
		}
	}
	return nil
}

// observeEach shows each family its objects with the chosen numbers, and keeps
// only their metadata.
func (g *Gatherer) observeEach(ctx context.Context, all families, choose func(*version.Family) []int) error {
	unseen := map[string]bool{}
	for name, family := range all.byName {
		for _, number := range choose(family) {
			unseen[manifest.VersionedName(name, number)] = true
		}
	}
	observe := func(versioned string, live *manifest.Object) {
		name, number, _ := manifest.SplitVersion(versioned)
		g.locked(func() { all.byName[name].Observe(g.Facts.Observer, number, live) })
	}
	for _, labels := range g.selectors(all) {
		if len(unseen) <= maxReadSingly {
			break
		}
		// What a failed list has missed is read below.
		_ = g.Client.Each(ctx, all.collection.Resource, all.collection.Namespace, kube.Selector{Labels: labels}, func(live *manifest.Object) {
			if name := live.GetName(); unseen[name] {
				delete(unseen, name)
				observe(name, live)
			}
		})
	}
	return safe.Each(slices.Collect(maps.Keys(unseen)), kube.Parallelism, func(_ int, name string) error {
		live, err := g.Client.Get(ctx, all.collection.Named(name))
		if err != nil {
			return err
		}
		observe(name, live)
		return nil
	})
}

func (g *Gatherer) readWholeFamily(ctx context.Context, name kube.Target) error {
	one := families{collection: name.Named("")}
	var unseen []int
	g.locked(func() {
		family, _ := g.Facts.Families.Peek(name)
		one.byName = map[string]*version.Family{name.Name: family}
		for _, v := range family.Versions {
			if family.Seen[v.Number] == nil {
				unseen = append(unseen, v.Number)
			}
		}
	})
	err := g.observeEach(ctx, one, func(*version.Family) []int { return unseen })
	g.locked(func() { g.Facts.Whole.Set(name, true, err) })
	return nil
}
