package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Past this many names, one list of everything is cheaper than a selector.
const maxSelected = 50

// Family returns the versions of the name that t has.
func (v *View) Family(ctx context.Context, t kube.Target) (*Family, error) {
	if err := v.Load(ctx, []kube.Target{t}); err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.families[t], nil
}

// Load reads many families at the cost of one for each kind and namespace.
func (v *View) Load(ctx context.Context, targets []kube.Target) error {
	collections := map[kube.Target]map[string]*Family{}
	v.mu.Lock()
	for _, t := range targets {
		if v.families[t] != nil {
			continue
		}
		if collections[t.Named("")] == nil {
			collections[t.Named("")] = map[string]*Family{}
		}
		collections[t.Named("")][t.Name] = &Family{Target: t, view: v, reserved: map[int]string{}, taken: map[int]bool{}, highest: -1}
	}
	v.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(kube.Parallelism)
	for collection, families := range collections {
		group.Go(func() error {
			if err := v.load(ctx, collection, families); err != nil {
				return err
			}
			v.mu.Lock()
			defer v.mu.Unlock()
			for _, f := range families {
				v.families[f.Target] = f
			}
			return nil
		})
	}
	return group.Wait()
}

// load reads the store, then the cluster. A version passes through them in that
// order as its task goes on, so it cannot slip between.
func (v *View) load(ctx context.Context, collection kube.Target, families map[string]*Family) error {
	// A listed number above all that the store knew may have been reserved since,
	// and so may a lower one, for the very content that this task is to deploy.
	const maxRounds = 5
	listedBefore := map[*Family]int{}
	for round, overtaken := 0, true; overtaken && round < maxRounds; round++ {
		if err := v.loadStored(ctx, collection, families); err != nil {
			return err
		}
		names, err := v.listNames(ctx, collection, families)
		switch {
		case fault.Is(err, fault.Forbidden):
			return probe(ctx, families)
		case err != nil && !fault.Is(err, fault.NotFound):
			return err
		}
		overtaken = false
		for _, listed := range names {
			if name, number, ok := manifest.SplitVersion(listed); ok && families[name] != nil {
				f := families[name]
				f.taken[number] = true
				if _, reserved := f.reserved[number]; !reserved && number > max(f.highest, listedBefore[f]) {
					listedBefore[f], overtaken = number, true
				}
			}
		}
	}

	// Wherever the list and the store disagree, the object itself decides.
	disputed := map[*Family][]int{}
	var targets []kube.Target
	for _, f := range families {
		unmatched := maps.Clone(f.taken)
		for _, version := range f.versions {
			unmatched[version.Number] = !unmatched[version.Number]
		}
		for number, differs := range unmatched {
			if differs {
				disputed[f], targets = append(disputed[f], number), append(targets, f.At(number))
			}
		}
	}
	v.Prefetch(ctx, targets)
	for f, numbers := range disputed {
		for _, number := range numbers {
			if _, err := f.Confirm(ctx, number); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *View) loadStored(ctx context.Context, collection kube.Target, families map[string]*Family) error {
	keys := map[string]string{}
	for name, f := range families {
		keys[name], f.versions = f.key(), nil
		clear(f.reserved)
		clear(f.taken)
	}
	rows, reservations, err := v.store.FamiliesAndReservations(ctx, v.Account.Name, collection.Resource.Wire(), collection.Namespace, keys, v.taskID)
	if err != nil {
		return err
	}
	for _, r := range reservations {
		if name, number, ok := manifest.SplitVersion(r.Name); ok {
			families[name].reserved[number] = r.Digest
		}
	}
	slices.SortFunc(rows, func(a, b store.Version) int { return a.Number - b.Number })
	for _, row := range rows {
		f := families[row.Name]
		if f.highest = row.Number; row.DeletedAt == 0 {
			f.versions = append(f.versions, row)
		}
	}
	return nil
}

// listNames returns at least the names of the families' versions. Once a family
// is known, labels narrow that to ours of that name and any other Clouddriver's.
func (v *View) listNames(ctx context.Context, collection kube.Target, families map[string]*Family) ([]string, error) {
	// A consistent list reads the whole namespace or waits for the server's cache
	// to catch up. A stale one costs only a conflict on create and a second plan.
	cached := true
	list := func(selector string) ([]string, error) {
		return v.Client.Names(ctx, collection.Resource, collection.Namespace, kube.Selector{Labels: selector}, cached && selector != "")
	}
	var labels []string
	for name, f := range families {
		if v.thorough || f.highest < 0 || len(families) > maxSelected {
			return list("")
		}
		labels, cached = append(labels, Label(name)), cached && len(f.reserved) == 0
	}
	var foreign []string
	var group errgroup.Group
	group.Go(func() (err error) {
		foreign, err = list(manifest.MonikerSequence + ",!" + manifest.FamilyLabel)
		return err
	})
	ours, err := list(manifest.FamilyLabel + " in (" + strings.Join(labels, ",") + ")")
	if foreignErr := group.Wait(); err == nil {
		err = foreignErr
	}
	return append(ours, foreign...), err
}

// probe serves an account that may not list: it believes the store, and asks
// for one number after another until it meets a free one.
func probe(ctx context.Context, families map[string]*Family) error {
	for _, f := range families {
		for number := f.highest + 1; ; number++ {
			if _, err := f.Confirm(ctx, number); err != nil {
				return err
			}
			if !f.taken[number] {
				break
			}
		}
	}
	return nil
}
