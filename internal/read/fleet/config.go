package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/diff"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// NameKeys adds to each difference of config the keys in which it lies, as far as the caller may see that config.
func (f *Fleet) NameKeys(ctx context.Context, caller *auth.Caller, drift *apiv1.Drift) error {
	// A few contents say enough, however many the accounts have.
	const mostCompared = 10
	for i, d := range drift.Differences {
		if d.Kind != apiv1.ConfigDiffers {
			continue
		}
		contents := map[string]map[string]string{}
		for _, value := range d.Values {
			if value.Digest == "" || contents[value.Digest] != nil || len(contents) == mostCompared {
				continue
			}
			ref := manifest.Ref{Kind: manifest.KindOfArtifact(d.Type), Namespace: value.Namespace, Name: value.Reference}
			configs, err := f.indexedConfig(ctx, value.Account, ref)
			if err != nil {
				return err
			}
			if o := configs[ref.Name]; o != nil && o.Config.Keys != nil && caller.CanSee(value.Account, applicationOf(o)) {
				contents[value.Digest] = o.Config.Keys
			}
		}
		drift.Differences[i].Keys = differingKeys(slices.Collect(maps.Values(contents)))
	}
	return nil
}

// applicationOf goes by what an object states, as a read of its manifest does.
func applicationOf(o *summary.Object) string {
	if o.Stated {
		return o.App
	}
	return ""
}

// indexedConfig returns, by name, the objects that have ref's name or a version of it, and perhaps others.
func (f *Fleet) indexedConfig(ctx context.Context, account string, ref manifest.Ref) (map[string]*summary.Object, error) {
	rows, err := f.Index.Store.ObjectsFrom(ctx, account, ref)
	found := map[string]*summary.Object{}
	for _, row := range rows {
		if found[row.Name], err = summary.ObjectOf(row); err != nil {
			break
		}
	}
	return found, err
}

func differingKeys[V comparable](contents []map[string]V) (keys []string) {
	for _, content := range contents {
		for key, value := range content {
			differs := func(other map[string]V) bool {
				theirs, has := other[key]
				return !has || theirs != value
			}
			if slices.ContainsFunc(contents, differs) {
				keys = append(keys, key)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// ConfigAt is a ConfigMap or Secret in an account. Its name may lack a version, and its namespace may be empty for the account's default.
type ConfigAt struct {
	Account string
	manifest.Ref
}

// ConfigDiff reads two ConfigMaps or Secrets from their clusters, and says how they differ.
func (f *Fleet) ConfigDiff(ctx context.Context, caller *auth.Caller, from, to ConfigAt) (answer apiv1.ConfigDiff, err error) {
	if !from.Kind.IsConfig() {
		return answer, fault.New(fault.Invalid, "only a configMap or a secret can be compared, not a %s", from.Kind)
	}
	var sides [2]*manifest.Object
	for i, at := range []ConfigAt{from, to} {
		if sides[i], err = f.liveConfig(ctx, caller, at); err != nil {
			return answer, err
		}
	}
	valueOf := func(at ConfigAt, live *manifest.Object) apiv1.Value {
		return apiv1.Value{
			Account: at.Account, Namespace: live.GetNamespace(), Reference: live.GetName(), Digest: f.Cleaner.Store.Keys().Digest(live),
		}
	}
	answer = apiv1.ConfigDiff{Type: from.Kind.ArtifactType(), From: valueOf(from, sides[0]), To: valueOf(to, sides[1])}
	answer.Keys = append([]string{}, differingKeys([]map[string]any{summary.Values(sides[0]), summary.Values(sides[1])})...)
	if from.Kind == manifest.ConfigMap {
		answer.Diff = diff.Contents(from.Account+": "+sides[0].GetName(), to.Account+": "+sides[1].GetName(),
			manifest.Content(sides[0]), manifest.Content(sides[1]))
	}
	return answer, nil
}

func (f *Fleet) liveConfig(ctx context.Context, caller *auth.Caller, at ConfigAt) (*manifest.Object, error) {
	r, err := f.read(ctx, Query{Caller: caller, Accounts: []string{at.Account}}, "", configKinds, "neither ConfigMaps nor Secrets")
	if err != nil {
		return nil, err
	}
	ctx = kube.WithPatience(ctx, time.Second)
	client, t, err := r.coverage[0].Locate(ctx, at.Ref)
	if err != nil {
		return nil, err
	}
	if t.Name, err = f.nameInUse(ctx, r, t.Ref()); err != nil {
		return nil, err
	}
	live, err := client.Get(ctx, t)
	switch {
	case err != nil:
		return nil, err
	case live == nil:
		return nil, cmp.Or(r.coverage[0].Err, fault.New(fault.NotFound, "account %s has no %s, and no version of it", at.Account, t))
	}
	return live, caller.CheckSee(at.String(), at.Account, manifest.Annotation(live, manifest.MonikerApplication))
}

// nameInUse returns the version of a name that workloads want or, if none does, the one that was deployed last.
func (f *Fleet) nameInUse(ctx context.Context, r *reading, ref manifest.Ref) (string, error) {
	configs, err := f.indexedConfig(ctx, r.coverage[0].Name, ref)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(configs, func(name string, _ *summary.Object) bool { return name != ref.Name && plainName(name) != ref.Name })
	used := map[string]bool{}
	filter := store.WorkloadFilter{
		Accounts: r.coverage.Names(), Namespace: ref.Namespace, Containing: Question{Config: ref}.rowText(), Limit: rowsAtOnce,
	}
	err = r.each(ctx, f.Index.Store.Workloads, filter, func(w workload) bool {
		for _, use := range w.stored.Wanted.Configs {
			used[use.Name] = used[use.Name] || use.Kind == ref.Kind && w.standing() == serving
		}
		return true
	})
	if len(configs) == 0 {
		return ref.Name, err
	}
	names := slices.Sorted(maps.Keys(configs))
	if inUse := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !used[name] }); len(inUse) > 0 {
		names = inUse
	}
	return slices.MaxFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(configs[a].Config.DeployedAt, configs[b].Config.DeployedAt), cmp.Compare(a, b))
	}), err
}
