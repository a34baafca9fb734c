package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Rules say what counts as drift. The zero value counts all but a missing workload.
type Rules struct {
	// Everywhere says that each account should have every workload.
	Everywhere bool
	// Only, if set, holds the kinds of difference that count.
	Only []apiv1.DifferenceKind
	// Ignore names config whose content may differ, workloads, and containers by the kind Container.
	Ignore []manifest.Ref
}

// Container stands in Rules.Ignore for the kind of a container.
const Container manifest.Kind = "container"

func (r Rules) counts(kind apiv1.DifferenceKind) bool {
	return len(r.Only) == 0 || slices.Contains(r.Only, kind)
}

func (r Rules) wantsEverywhere(kind manifest.Kind) bool {
	return r.Everywhere && kind != manifest.Pod && !kind.Can(manifest.RunsOnce)
}

func (r Rules) ignores(kind manifest.Kind, name string) bool {
	return slices.ContainsFunc(r.Ignore, func(ref manifest.Ref) bool { return ref.Name == name && ref.Kind.Is(kind) })
}

// aspect is a container or a config that workloads are compared by.
type aspect struct{ typ, name string }

func (a aspect) isImage() bool { return a.typ == string(refs.Image) }

func (a aspect) compare(other aspect) int {
	return cmp.Or(cmp.Compare(a.typ, other.typ), cmp.Compare(a.name, other.name))
}

// aspectValue is what one workload has for an aspect.
type aspectValue struct {
	aspect
	reference, digest string
	// content is what is compared. Unknown content is not.
	content                              string
	unknown, missing, edited, perAccount bool
}

type aspectValues []aspectValue

func (all aspectValues) of(a aspect) (aspectValue, bool) {
	if i := slices.IndexFunc(all, func(h aspectValue) bool { return h.aspect == a }); i >= 0 {
		return all[i], true
	}
	return aspectValue{}, false
}

func aspectValuesOf(w *workload) aspectValues {
	held := make(aspectValues, 0, len(w.Images)+len(w.Configs))
	// A custom resource may have several templates, and a pod two versions of a name.
	add := func(h aspectValue) {
		i := slices.IndexFunc(held, func(earlier aspectValue) bool { return earlier.aspect == h.aspect })
		if i < 0 {
			held = append(held, h)
			return
		}
		both := &held[i]
		both.reference += ", " + h.reference
		both.content += " " + h.content
		both.digest = ""
		both.unknown = both.unknown || h.unknown
		both.missing = both.missing || h.missing
		both.edited = both.edited || h.edited
	}
	for _, image := range w.Images {
		add(aspectValue{
			aspect:    aspect{string(refs.Image), image.Container},
			reference: image.Image, digest: image.Digest, content: cmp.Or(image.Digest, image.Image),
		})
	}
	for _, c := range w.Configs {
		if c.Name != manifest.ClusterCA {
			add(aspectValue{
				aspect: aspect{c.Type, c.Name}, reference: c.Reference, digest: c.Digest, content: c.Digest,
				unknown: c.Unreadable || c.Missing(), missing: c.Missing(), edited: c.Edited, perAccount: c.PerAccount,
			})
		}
	}
	return held
}

// compare takes the accounts that should have the workload.
func compare(key GroupKey, peers []workload, rules Rules, expected []string) Group {
	g := Group{
		Drift:     apiv1.Drift{Application: key.Application, Kind: key.Kind, Name: key.Name, Namespace: key.Namespace},
		ByAccount: map[string][]apiv1.DifferenceKind{}, Workloads: make([]apiv1.Workload, len(peers)),
	}
	var current []*workload
	has := make(map[string]bool, len(peers))
	for i := range peers {
		w := &peers[i]
		g.Workloads[i] = w.Workload
		has[w.Account] = true
		if w.stale {
			g.Stale = append(g.Stale, w.Account)
		} else {
			current = append(current, w)
		}
	}
	if rules.ignores(manifest.Kind(key.Kind), key.Name) {
		return g
	}
	g.compareAspects(rules, current)
	g.addTroubles(rules, apiv1.RolloutUnfinished, current, unfinished)
	g.addTroubles(rules, apiv1.EditedByHand, current, editedBy)
	g.addMissing(rules, slices.DeleteFunc(slices.Clone(expected), func(account string) bool { return has[account] }))
	return g
}

func (g *Group) compareAspects(rules Rules, current []*workload) {
	held, aspects := make([]aspectValues, len(current)), map[aspect]bool{}
	for i, w := range current {
		held[i] = aspectValuesOf(w)
		for _, h := range held[i] {
			aspects[h.aspect] = true
		}
	}
	for _, a := range slices.SortedFunc(maps.Keys(aspects), aspect.compare) {
		kind, ignoredAs := apiv1.ConfigDiffers, manifest.KindOfArtifact(a.typ)
		if a.isImage() {
			kind, ignoredAs = apiv1.ImageDiffers, Container
		}
		ignored := rules.ignores(ignoredAs, a.name)
		mayDiffer, values := ignored, make([]apiv1.Value, len(current))
		var lacking, edited []apiv1.Value
		accountsWith := map[string][]string{}
		for i, w := range current {
			h, ok := held[i].of(a)
			if !ok && !a.isImage() {
				h = underAnotherName(a, held[i], held)
			}
			values[i] = apiv1.Value{Account: w.Account, Namespace: w.Namespace, Reference: h.reference, Digest: h.digest}
			if h.missing {
				lacking = append(lacking, values[i])
			}
			if h.edited && !ignored {
				edited = append(edited, values[i])
			}
			mayDiffer = mayDiffer || h.perAccount
			if !h.unknown {
				accountsWith[h.content] = append(accountsWith[h.content], w.Account)
			}
		}
		if len(accountsWith) > 1 && !mayDiffer && g.add(rules, kind, a, values) {
			g.mark(kind, minorities(accountsWith))
		}
		g.add(rules, apiv1.ConfigMissing, a, lacking)
		if g.add(rules, apiv1.EditedByHand, a, edited) {
			g.mark(apiv1.EditedByHand, accountsOf(edited))
		}
	}
}

// add reports whether it has added a difference.
func (g *Group) add(rules Rules, kind apiv1.DifferenceKind, a aspect, values []apiv1.Value) bool {
	if len(values) == 0 || !rules.counts(kind) {
		return false
	}
	g.Differences = append(g.Differences, apiv1.Difference{Kind: kind, Type: a.typ, Name: a.name, Values: values})
	return true
}

func (g *Group) mark(kind apiv1.DifferenceKind, accounts []string) {
	for _, account := range accounts {
		if !slices.Contains(g.ByAccount[account], kind) {
			g.ByAccount[account] = append(g.ByAccount[account], kind)
		}
	}
}

func accountsOf(values []apiv1.Value) (accounts []string) {
	for _, value := range values {
		accounts = append(accounts, value.Account)
	}
	return accounts
}

func (g *Group) itself() aspect {
	if g.Kind == "" {
		return aspect{}
	}
	return aspect{manifest.Kind(g.Kind).ArtifactType(), g.Name}
}

// addTroubles adds the workloads of which trouble has something to say.
func (g *Group) addTroubles(rules Rules, kind apiv1.DifferenceKind, workloads []*workload, trouble func(*workload) string) {
	var values []apiv1.Value
	for _, w := range workloads {
		if reason := trouble(w); reason != "" {
			values = append(values, apiv1.Value{Account: w.Account, Namespace: w.Namespace, Reference: w.Name, Reason: reason})
		}
	}
	if g.add(rules, kind, g.itself(), values) {
		g.mark(kind, accountsOf(values))
	}
}

func (g *Group) addMissing(rules Rules, accounts []string) {
	var values []apiv1.Value
	for _, account := range accounts {
		values = append(values, apiv1.Value{Account: account, Namespace: g.Namespace})
	}
	if g.add(rules, apiv1.WorkloadMissing, g.itself(), values) {
		g.mark(apiv1.WorkloadMissing, accounts)
	}
}

// keepsPods reports whether a kind's pods should all come to run its template. Other controllers
// make pods of their own design, and a Job's or a CronJob's are meant to end.
func keepsPods(kind manifest.Kind) bool {
	return kind.Can(manifest.RollsOut) || kind == manifest.ReplicaSet
}

// unfinished says how a workload does not run what it wants, or returns "".
func unfinished(w *workload) string {
	kind := manifest.Kind(w.Kind)
	var parts []string
	others, ready, makers := false, 0, 0
	for _, running := range w.Running {
		if running.Disabled && !running.Wanted {
			continue
		}
		others = others || !running.Wanted
		if !running.Disabled {
			ready += running.Ready
			makers++
		}
		parts = append(parts, fmt.Sprintf("%d of %d pods of %s", running.Ready, running.Pods, cmp.Or(running.Release, running.Tag)))
	}
	wantsPods := w.stored.Replicas > 0 || len(parts) > 0
	// Two ReplicaSets of one Deployment differ in something, if not in images or config.
	changingOver := makers > 1 && kind.Can(manifest.Pauses)
	switch {
	case w.Health == apiv1.HealthFailed || w.stored.Updating:
	case !keepsPods(kind):
		return ""
	case w.RunningUnknown && w.Health == apiv1.HealthStable:
		return ""
	case !w.RunningUnknown && !others && !changingOver && (ready > 0 || !wantsPods):
		return ""
	}
	text := fmt.Sprintf("it wants %s, and is %s", cmp.Or(w.Release, w.Tag), w.Health)
	if w.stored.Updating && !others && !changingOver {
		text += ", with its latest template not yet rolled out"
	}
	if len(parts) > 0 {
		text += "; ready are " + strings.Join(parts, " and ")
	}
	if w.HealthMessage != "" {
		text += " (" + w.HealthMessage + ")"
	}
	return text
}

func editedBy(w *workload) string {
	switch {
	case !w.Edited:
		return ""
	case w.LastChange != nil && w.LastChange.Tool != "":
		return "it has been changed since its revision, last with " + w.LastChange.Tool
	}
	return "it has been changed since its revision"
}

// underAnotherName finds in own the content that another workload has for an
// aspect, under a name which that workload does not use.
func underAnotherName(a aspect, own aspectValues, all []aspectValues) aspectValue {
	for _, other := range all {
		wanted, _ := other.of(a)
		if wanted.content == "" {
			continue
		}
		for _, h := range own {
			if _, shared := other.of(h.aspect); !shared && h.typ == a.typ && h.content == wanted.content {
				return h
			}
		}
	}
	return aspectValue{}
}

// minorities returns the accounts outside the largest set that agrees, or all if no set is larger than the rest.
func minorities(accountsWith map[string][]string) []string {
	sets := slices.SortedFunc(maps.Values(accountsWith), func(a, b []string) int { return len(b) - len(a) })
	if len(sets[0]) > len(sets[1]) {
		sets = sets[1:]
	}
	return slices.Concat(sets...)
}
