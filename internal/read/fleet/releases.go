package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// ReleaseKey is a release's place in the list.
type ReleaseKey struct{ Account, Application string }

func (k ReleaseKey) compare(other ReleaseKey) int {
	return cmp.Or(cmp.Compare(k.Account, other.Account), cmp.Compare(k.Application, other.Application))
}

// Releases returns what each account runs of each application, up to limit of them
// after a key, which may be nil. Label may be empty.
func (f *Fleet) Releases(
	ctx context.Context, q Query, label string, after *ReleaseKey, limit int,
) ([]apiv1.Release, index.Coverage, error) {
	first := cmp.Or(after, &ReleaseKey{}).Account
	r, err := f.readWorkloads(ctx, q, first)
	if err != nil {
		return nil, nil, err
	}
	filter := r.filter()
	filter.After, filter.Limit = &store.IndexRow{Account: first}, rowsAtOnce
	var all []workload
	places := map[ReleaseKey][]int{}
	err = r.each(ctx, f.Index.Store.Workloads, filter, func(w workload) bool {
		// An account's workloads are not in the order of their applications, so it is read to its end.
		if len(places) >= limit && w.Account != all[len(all)-1].Account {
			return false
		}
		key := ReleaseKey{w.Account, w.Application}
		if w.standing() == serving && !w.stored.Kind.Can(manifest.RunsOnce) && (after == nil || key.compare(*after) > 0) {
			places[key] = append(places[key], len(all))
			all = append(all, w)
		}
		return true
	})
	if err == nil {
		err = f.attribute(ctx, all, time.Time{})
	}
	keys := slices.SortedFunc(maps.Keys(places), ReleaseKey.compare)
	items := make([]apiv1.Release, min(len(keys), limit))
	for i, key := range keys[:len(items)] {
		items[i] = apiv1.Release{Account: key.Account, Application: key.Application}
		for _, place := range places[key] {
			items[i].Components = append(items[i].Components, componentOf(all[place], label))
		}
		items[i].Release, items[i].Mixed = releaseOf(items[i].Components)
	}
	return items, r.coverage, err
}

// componentOf lets a label's value name the release, if there is a label.
func componentOf(w workload, label string) apiv1.Component {
	c := apiv1.Component{
		Object: w.Object, Release: w.Release, Revision: w.Revision, Health: w.Health, Images: w.Images, Tag: w.Tag, Running: w.Running,
	}
	if label == "" {
		return c
	}
	c.Release = cmp.Or(w.stored.Wanted.Labels[label], w.stored.Labels[label])
	for i, rev := range w.stored.Running {
		c.Running[i].Release = c.Release
		if rev.Template != nil {
			c.Running[i].Release = rev.Template.Labels[label]
		}
	}
	return c
}

// releaseOf calls components mixed unless all that they want and serve is of one release.
func releaseOf(components []apiv1.Component) (release string, mixed bool) {
	release = components[0].Release
	for _, c := range components {
		servesOther := func(running apiv1.Running) bool {
			return running.Ready > 0 && !running.Disabled && !running.Wanted && (running.Release != release || release == "")
		}
		if c.Release != release || keepsPods(manifest.Kind(c.Kind)) && slices.ContainsFunc(c.Running, servesOther) {
			return "", true
		}
	}
	return release, false
}
