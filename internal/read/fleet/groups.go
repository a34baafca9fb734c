package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Group is one workload across the accounts that run it.
type Group struct {
	// Drift may have no differences.
	apiv1.Drift
	// Workloads has one for each account and namespace, in their order. Of a versioned workload
	// it is the version that serves, with the pods of the other versions beside its own.
	Workloads []apiv1.Workload
	// ByAccount says what is wrong in each account, and how it differs from most others. Where no
	// value has more accounts than the rest, all of them differ.
	ByAccount map[string][]apiv1.DifferenceKind
	// Stale are the accounts whose workloads are as they were last seen.
	Stale []string
}

// GroupKey is a group's place among the others.
type GroupKey struct{ Application, Name, Kind, Namespace string }

// Key returns the group's key.
func (g Group) Key() GroupKey { return GroupKey{g.Application, g.Name, g.Kind, g.Namespace} }

// Compare orders keys as Groups does.
func (k GroupKey) Compare(other GroupKey) int {
	return cmp.Or(cmp.Compare(k.Application, other.Application), cmp.Compare(k.Name, other.Name),
		cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Namespace, other.Namespace))
}

// Groups matches the selected workloads across accounts and compares them, and visits
// those that follow a key, which may be nil, until visit returns false. An unreachable
// account's are included as last seen, but not compared.
func (f *Fleet) Groups(ctx context.Context, q Query, rules Rules, after *GroupKey, visit func(Group) bool) (index.Coverage, error) {
	r, err := f.readWorkloads(ctx, q, "")
	if err != nil {
		return nil, err
	}
	found, hidden := false, map[string]manifest.Ref{}
	err = f.eachPeers(ctx, r, cmp.Or(after, &GroupKey{}), func(peers []workload) bool {
		found = true
		for _, account := range r.unableToList(peers, rules) {
			hidden[account] = manifest.Ref{Kind: manifest.Kind(peers[0].Kind), Name: peers[0].base}
		}
		for _, g := range group(peers, rules, r.expected(rules, manifest.Kind(peers[0].Kind))) {
			if (after == nil || g.Key().Compare(*after) > 0) && !visit(g) {
				return false
			}
		}
		return true
	})
	if err == nil && !found && after == nil {
		if g := r.nowhere(rules); len(g.Differences) > 0 {
			visit(g)
		}
	}
	for account, ref := range hidden {
		a := r.accounts[account]
		a.Err = cmp.Or(a.Err, fault.New(fault.Forbidden,
			"account %s omits or may not list the kind of %s, so it was not compared there", account, ref))
	}
	return r.coverage, err
}

// nowhere is the group for an application or a namespace that has no workload in any named account.
// A misspelled name must not pass for one that is the same everywhere, whichever kinds of drift count.
func (r *reading) nowhere(rules Rules) Group {
	g := Group{
		Drift:     apiv1.Drift{Application: summary.Fold(r.Application), Namespace: r.Namespace},
		ByAccount: map[string][]apiv1.DifferenceKind{},
	}
	if r.Application != "" || r.Namespace != "" {
		g.addMissing(Rules{}, r.expected(rules, manifest.Deployment))
	}
	return g
}

// Group returns one group, or nil.
func (f *Fleet) Group(ctx context.Context, q Query, key GroupKey) (found *Group, _ index.Coverage, _ error) {
	r, err := f.readWorkloads(ctx, q, "")
	if err != nil {
		return nil, nil, err
	}
	err = f.eachPeers(ctx, r, &key, func(peers []workload) bool {
		for _, g := range group(peers, Rules{}, nil) {
			if g.Key() == key {
				found = &g
			}
		}
		return false
	})
	return found, r.coverage, err
}

// expected returns the accounts that should have every workload of a kind, and can be seen to lack one.
func (r *reading) expected(rules Rules, kind manifest.Kind) (accounts []string) {
	if !rules.wantsEverywhere(kind) {
		return nil
	}
	for _, a := range r.coverage {
		if a.Err == nil && !slices.Contains(r.unread[a.Name], kind) {
			accounts = append(accounts, a.Name)
		}
	}
	return append(accounts, r.elsewhere...)
}

// unableToList returns the accounts that should have a workload, and cannot show whether they do.
func (r *reading) unableToList(peers []workload, rules Rules) (accounts []string) {
	kind := manifest.Kind(peers[0].Kind)
	if !rules.wantsEverywhere(kind) || rules.ignores(kind, peers[0].base) {
		return nil
	}
	for account, unread := range r.unread {
		if slices.Contains(unread, kind) && !slices.ContainsFunc(peers, func(w workload) bool { return w.Account == account }) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// eachPeers holds the workloads of only one application, name and kind at a time.
func (f *Fleet) eachPeers(ctx context.Context, r *reading, from *GroupKey, visit func(peers []workload) bool) error {
	filter := r.filter()
	filter.After = &store.IndexRow{Application: from.Application, Text: summary.PeerText(from.Name, manifest.Kind(from.Kind))}
	filter.Limit = rowsAtOnce
	var peers []workload
	var failure error
	more := true
	finish := func() {
		failure = f.attribute(ctx, peers, time.Time{})
		more = failure == nil && visit(peers)
		peers = peers[:0]
	}
	err := r.each(ctx, f.Index.Store.Peers, filter, func(w workload) bool {
		if len(peers) > 0 && peers[0].peerKey() != w.peerKey() {
			finish()
		}
		peers = append(peers, w)
		return more
	})
	if err == nil && more && len(peers) > 0 {
		finish()
	}
	return cmp.Or(err, failure)
}

func (w *workload) peerKey() GroupKey {
	return GroupKey{Application: summary.Fold(w.Application), Name: w.base, Kind: w.Kind}
}

// group takes the peers of one key, by account and namespace. If every account has them in the same
// namespaces, each of those is compared by itself. Otherwise all are compared, so that none is hidden.
func group(peers []workload, rules Rules, expected []string) (groups []Group) {
	key, peers := peers[0].peerKey(), mergeVersions(peers)
	perNamespace, accounts := map[string]int{}, 0
	for i := range peers {
		perNamespace[peers[i].Namespace]++
		if i == 0 || peers[i-1].Account != peers[i].Account {
			accounts++
		}
	}
	if len(peers) != accounts*len(perNamespace) {
		return []Group{compare(key, peers, rules, expected)}
	}
	for _, key.Namespace = range slices.Sorted(maps.Keys(perNamespace)) {
		here := peers
		if len(perNamespace) > 1 {
			here = slices.DeleteFunc(slices.Clone(peers), func(w workload) bool { return w.Namespace != key.Namespace })
		}
		groups = append(groups, compare(key, here, rules, expected))
	}
	return groups
}

// mergeVersions merges the versions of a workload in each namespace into the one that counts.
func mergeVersions(all []workload) []workload {
	merged := make([]workload, 0, len(all))
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Account == all[0].Account && all[n].Namespace == all[0].Namespace {
			n++
		}
		best := slices.MaxFunc(all[:n], func(a, b workload) int { return cmp.Or(a.standing()-b.standing(), a.number-b.number) })
		for _, other := range all[:n] {
			if other.Name == best.Name {
				continue
			}
			for _, running := range other.Running {
				running.Wanted = running.Wanted && other.stored.Wanted.Same(best.stored.Wanted)
				best.Running = append(slices.Clip(best.Running), running)
			}
		}
		merged = append(merged, best)
		all = all[n:]
	}
	return merged
}

// The standings of a workload's versions, from the lowest.
const (
	scaledToZero = iota
	disabled
	serving
)

func (w *workload) standing() int {
	switch {
	case w.idle:
		return scaledToZero
	case len(w.Running) > 0 && !slices.ContainsFunc(w.Running, func(running apiv1.Running) bool { return !running.Disabled }):
		return disabled
	}
	return serving
}
