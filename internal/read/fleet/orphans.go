package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const (
	// scansAtOnce accounts are searched for users together, so that a small page
	// does not cost a scan of the whole fleet.
	scansAtOnce = 16
	scanTimeout = 30 * time.Second
)

// Orphan is a version that is not current and that nothing uses, or a leftover.
type Orphan struct {
	Key store.VersionKey
	apiv1.Artifact
}

type orphansOf struct {
	items []Orphan
	// unsure is the cluster's fault, and err the store's.
	unsure, err error
}

// Orphans returns up to limit orphans that follow a key, which may be nil. The
// index only suggests them: each is checked against its cluster as a cleanup
// would, and is left out if that check fails. Leftovers are added if asked for.
func (f *Fleet) Orphans(
	ctx context.Context, q Query, withLeftovers bool, after *store.VersionKey, limit int,
) (items []Orphan, covered index.Coverage, err error) {
	after = cmp.Or(after, &store.VersionKey{})
	r, err := f.read(ctx, q, after.Account, configKinds, "neither ConfigMaps nor Secrets")
	if err != nil {
		return nil, nil, err
	}
	for batch := range slices.Chunk(r.coverage, scansAtOnce) {
		all := make([]orphansOf, len(batch))
		err := safe.Each(batch, scansAtOnce, func(i int, a index.Account) error {
			if !fault.Is(a.Err, fault.Unavailable) {
				all[i] = f.orphans(ctx, a.Account, q, withLeftovers, *after, limit)
			}
			return all[i].err
		})
		if err != nil {
			return nil, nil, err
		}
		for i, a := range batch {
			a.Err = cmp.Or(all[i].unsure, a.Err)
			covered = append(covered, a)
			items = append(items, all[i].items...)
			if len(items) >= limit {
				return items[:limit], covered, nil
			}
		}
	}
	return items, covered, nil
}

func (f *Fleet) orphans(
	ctx context.Context, acct *account.Account, q Query, withLeftovers bool, after store.VersionKey, limit int,
) (found orphansOf) {
	survey, err := f.Cleaner.NewSurvey(ctx, acct.Name, q.Namespace)
	if err != nil {
		return orphansOf{err: err}
	}
	contents, err := f.observeIndexed(ctx, survey, acct, q.Namespace)
	if err != nil {
		return orphansOf{err: err}
	}
	var left leftovers
	if withLeftovers {
		scanning, cancel := context.WithTimeout(ctx, scanTimeout)
		left, err = findLeftovers(scanning, f.Cleaner.Source, acct, survey, q.Namespace)
		cancel()
		found.unsure = fault.Wrap(fault.Unavailable, err)
	}
	old := slices.DeleteFunc(findSuperseded(survey, q.Application, left), func(v superseded) bool {
		return compareKeys(v.VersionKey, after) <= 0 || !q.Caller.CanSee(acct.Name, v.Application)
	})
	for _, group := range byNamespace(old) {
		scanning, cancel := context.WithTimeout(ctx, scanTimeout)
		evidence, err := f.Cleaner.Examine(scanning, acct, candidatesOf(group))
		cancel()
		if err != nil {
			return orphansOf{err: err}
		}
		if err := evidence.Unknown[group[0].Namespace]; err != nil {
			found.unsure = fault.New(fault.Unavailable, "cannot tell what is in use in namespace %s: %w", group[0].Namespace, err)
			if fault.Is(err, fault.Forbidden) {
				continue
			}
			return found
		}
		for _, v := range group {
			if cleanup.Verdict(acct.Name, v.candidate(), evidence) != "" {
				continue
			}
			found.items = append(found.items, orphanOf(v, contents))
			if len(found.items) == limit {
				return found
			}
		}
	}
	return found
}

// orphanOf takes the digest of each version's content, by UID.
func orphanOf(v superseded, contents map[string]string) Orphan {
	orphan := Orphan{v.VersionKey, v.API(v.leftOver != "" && len(v.newer) == 0 && v.DeployedAt > 0)}
	orphan.LeftOver = v.leftOver
	isSame := func(newer version.Found) bool { return contents[newer.UID] == contents[v.UID] }
	if i := slices.IndexFunc(v.newer, isSame); i >= 0 && v.Kind.IsConfig() {
		orphan.DuplicateOf = v.newer[i].Reference()
	}
	return orphan
}

// observeIndexed shows a survey the versions that the index has, and returns the digest of each by UID.
func (f *Fleet) observeIndexed(
	ctx context.Context, survey *facts.Survey, acct *account.Account, namespace string,
) (map[string]string, error) {
	contents := map[string]string{}
	// The index has no content to take a digest of, but it has the digest.
	survey.By.Digest = func(live *manifest.Object) string { return contents[string(live.GetUID())] }
	rows, err := f.Index.Store.SearchObjects(ctx, store.ObjectSearch{Accounts: []string{acct.Name}, Kinds: configKinds})
	for _, row := range rows {
		if namespace != "" && row.Namespace != namespace || acct.CheckNamespace(row.Namespace) != nil {
			continue
		}
		o, err := summary.ObjectOf(row)
		if err != nil {
			return nil, err
		}
		if o.Config.Stamps == nil {
			continue
		}
		live := &manifest.Object{}
		live.SetGroupVersionKind(kube.Builtin(o.Kind).GroupVersionKind)
		live.SetNamespace(o.Namespace)
		live.SetName(o.Name)
		live.SetUID(types.UID(o.UID))
		live.SetAnnotations(o.Config.Stamps)
		manifest.Map(live.Object, "metadata")["creationTimestamp"] = store.Time(o.Config.Created).Format(time.RFC3339)
		contents[o.UID] = o.Config.Digest
		survey.Observe(live)
	}
	return contents, err
}
