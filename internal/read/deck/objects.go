package deck

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// podPlaces is the most accounts, or else namespaces, whose pods one search reads.
const podPlaces = 20

type kindsOf func(*account.Account) []manifest.Kind

func searchedKinds(typ string) kindsOf {
	for c := range usualKinds {
		if strings.EqualFold(string(c), typ) {
			return only(c).subjects
		}
	}
	kind := manifest.ParseKind(typ)
	return func(acct *account.Account) []manifest.Kind {
		if _, builtin := kind.API(); builtin && kind != manifest.Event {
			return []manifest.Kind{kind}
		}
		// Any other word must not start a watch.
		return slices.DeleteFunc(kindsIn(acct, slices.Collect(maps.Keys(usualKinds))...), func(known manifest.Kind) bool {
			return !known.Is(kind)
		})
	}
}

// inIndex reports whether the index has every object of a kind.
func inIndex(kind manifest.Kind) bool { return summary.Holds(kind) && kind != manifest.Pod }

func (kinds kindsOf) where(indexed bool) kindsOf {
	return func(acct *account.Account) []manifest.Kind {
		return slices.DeleteFunc(slices.Clone(kinds(acct)), func(kind manifest.Kind) bool {
			return inIndex(kind) != indexed || acct.Omits(kind)
		})
	}
}

// eachName visits what Deck may see of some kinds in the index, if its names or its account's hold a text.
func (r *Reader) eachName(
	ctx context.Context, coverage index.Coverage, kinds kindsOf, text string, visit func(*account.Account, store.IndexRow),
) error {
	holdsText := func(a index.Account) bool { return strings.Contains(strings.ToLower(a.Name), text) }
	for len(coverage) > 0 {
		// Each query is for a few accounts, which bounds the rows that are held.
		size := 1
		for size < min(len(coverage), 50) && holdsText(coverage[size]) == holdsText(coverage[0]) {
			size++
		}
		q := store.ObjectSearch{Accounts: coverage[:size].Names()}
		if !holdsText(coverage[0]) {
			q.Text = text
		}
		if uuid.Validate(q.Text) == nil {
			q.UID = `{"uid":"` + text
		}
		if err := r.visitNames(ctx, coverage[:size], kinds, q, visit); err != nil {
			return err
		}
		coverage = coverage[size:]
	}
	return nil
}

func (r *Reader) visitNames(
	ctx context.Context, accounts index.Coverage, kinds kindsOf, q store.ObjectSearch, visit func(*account.Account, store.IndexRow),
) error {
	type key struct {
		account string
		kind    manifest.Kind
	}
	wanted := map[key]*account.Account{}
	for _, a := range accounts {
		for _, kind := range kinds(a.Account) {
			kind = a.Spelling(kind)
			wanted[key{a.Name, kind}] = a.Account
			if !slices.Contains(q.Kinds, kind) {
				q.Kinds = append(q.Kinds, kind)
			}
		}
	}
	if len(q.Kinds) == 0 {
		return nil
	}
	rows, err := r.Index.Store.SearchObjects(ctx, q)
	for _, row := range rows {
		if acct := wanted[key{row.Account, row.Kind}]; acct != nil && row.Text != "" && acct.CheckNamespace(row.Namespace) == nil {
			visit(acct, row)
		}
	}
	return err
}

func (r *Reader) searchObjects(ctx context.Context, caller *auth.Caller, typ string, found results) error {
	accounts := slices.DeleteFunc(readable(caller, r.Accounts.All()), func(acct *account.Account) bool {
		return !passes(found.asked.Account, acct.Name)
	})
	coverage, err := r.Index.Cover(ctx, accounts, patience)
	if err != nil {
		return err
	}
	kinds, asked := searchedKinds(typ), manifest.ParseKind(typ)
	err = r.eachName(ctx, coverage, kinds.where(true), found.text, func(acct *account.Account, row store.IndexRow) {
		// Only the hits of the page are decoded, unless a filter needs them all.
		filed := func() summary.Moniker {
			o, _ := summary.ObjectOf(row)
			return o.Filed()
		}
		if passes(found.asked.Region, row.Namespace) && caller.CanSee(acct.Name, row.Application) &&
			(found.asked.Stack == "" || passes(found.asked.Stack, filed().Stack)) {
			found.add(func() any { return hitOn(acct, row.Ref(), filed(), asked) })
		}
	})
	if err == nil {
		err = r.searchLive(ctx, caller, coverage, kinds.where(false), asked, found)
	}
	if err == nil && found.TotalMatches == 0 {
		err = coverage.CheckEmpty()
	}
	return err
}

// searchLive reads from the clusters the kinds that the index does not hold.
func (r *Reader) searchLive(
	ctx context.Context, caller *auth.Caller, coverage index.Coverage, kinds kindsOf, asked manifest.Kind, found results,
) (err error) {
	coverage = slices.DeleteFunc(slices.Clone(coverage), func(a index.Account) bool { return len(kinds(a.Account)) == 0 })
	var narrowed map[string][]string
	if len(coverage) > podPlaces && slices.Contains(kinds(coverage[0].Account), manifest.Pod) {
		if narrowed, err = r.likelyPodPlaces(ctx, caller, coverage, found); err != nil {
			return err
		}
		coverage = slices.DeleteFunc(coverage, func(a index.Account) bool { return narrowed[a.Name] == nil })
	}
	for chunk := range slices.Chunk(coverage, 4*accountsAtOnce) {
		hits, err := gather(chunk, func(a index.Account) []Hit {
			namespaces := narrowed[a.Name]
			if namespaces == nil {
				namespaces = a.Reach()
			}
			var collections []cache.Collection
			for _, namespace := range namespaces {
				collections = append(collections, collectionsIn(namespace, withOwners(a.Account, kinds(a.Account)))...)
			}
			return r.read(ctx, a, collections).hits(caller, kinds(a.Account), asked, found)
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, hit := range hits {
			found.add(func() any { return hit })
		}
	}
	return nil
}

// likelyPodPlaces returns, by account, the first namespaces in which a server group matches
// the text, or the text less the ending that it gives its pods.
func (r *Reader) likelyPodPlaces(
	ctx context.Context, caller *auth.Caller, coverage index.Coverage, found results,
) (map[string][]string, error) {
	places, count := map[string][]string{}, 0
	makers := func(acct *account.Account) []manifest.Kind { return append(kindsIn(acct, serverGroups), manifest.Pod) }
	note := func(acct *account.Account, row store.IndexRow) {
		if count == podPlaces || slices.Contains(places[acct.Name], row.Namespace) || !passes(found.asked.Region, row.Namespace) {
			return
		}
		o, err := summary.ObjectOf(row)
		if err == nil && o.Runner != nil && o.Runner.Pods > 0 && caller.CanSee(acct.Name, row.Application) {
			places[acct.Name] = append(places[acct.Name], row.Namespace)
			count++
		}
	}
	text := strings.TrimPrefix(found.text, "pod ")
	err := r.eachName(ctx, coverage, makers, text, note)
	if end := strings.LastIndexByte(text, '-'); err == nil && count == 0 && end > 0 {
		err = r.eachName(ctx, coverage, makers, text[:end], note)
	}
	return places, err
}

// withOwners adds the kinds that a hit on a pod is described from.
func withOwners(acct *account.Account, kinds []manifest.Kind) []manifest.Kind {
	if slices.Contains(kinds, manifest.Pod) {
		return slices.Concat(kinds, kindsIn(acct, serverGroups))
	}
	return kinds
}

func (s *scope) hits(caller *auth.Caller, kinds []manifest.Kind, asked manifest.Kind, found results) (hits []Hit) {
	name := s.Account.Name
	for _, kind := range kinds {
		for _, o := range s.selectShown(kind, func(o *cache.Object) bool {
			matches := found.matches(name, o.Namespace, o.Moniker.App, o.Moniker.Cluster, o.FullName()) || o.UID == found.text
			return matches && found.asked.admits(o) && caller.CanSee(name, o.Moniker.App)
		}) {
			hit := hitOn(s.Account, o.Ref, summary.Moniker{App: o.Moniker.App, Cluster: o.Moniker.Cluster}, asked)
			// Deck opens a pod by looking for its UID among the application's server groups.
			if group := s.serverGroupOf(o); hit.Type == instances && group != nil && caller.CanSee(name, group.Moniker.App) {
				hit.InstanceID, hit.ServerGroup = o.UID, group.FullName()
				hit.Application, hit.Cluster = group.Moniker.App, group.Moniker.Cluster
			}
			hits = append(hits, hit)
		}
	}
	return hits
}

func hitOn(acct *account.Account, ref manifest.Ref, filed summary.Moniker, asked manifest.Kind) Hit {
	hit := Hit{
		Type: categoryOf(acct, ref.Kind), Provider: Provider, Name: ref.FullName(), Application: filed.App, Cluster: filed.Cluster,
		Account: acct.Name, Namespace: ref.Namespace, Region: ref.Namespace, KubernetesKind: ref.Kind, Group: ref.Kind,
	}
	if asked.Is(ref.Kind) {
		// Deck's name picker drops a result whose kind is spelled otherwise.
		hit.KubernetesKind = asked
	}
	switch hit.Type {
	case serverGroups:
		hit.ServerGroup = hit.Name
	case loadBalancers:
		hit.LoadBalancer = hit.Name
	case instances:
		hit.InstanceID = hit.Name
	case securityGroups:
		hit.ID = hit.Name
	}
	return hit
}

func (s *scope) serverGroupOf(pod *cache.Object) *cache.Object {
	group := s.controller(pod)
	if group == nil || !s.shows(group) || categoryOf(s.Account, group.Kind) != serverGroups {
		return nil
	}
	return s.inherited(group)
}
