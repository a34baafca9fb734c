package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// rebinder decides one rebind, from facts alone.
type rebinder struct {
	table *refs.Table
	// name has no version.
	name kube.Target
	// application is empty for all.
	application string
	hidden      []string
}

type rebindPlan struct {
	// Moves include what is on the current version already, so that a second run
	// waits for it, and a second plan reports what the first wrote.
	Moves    []move   `json:"moves"`
	Left     []left   `json:"left,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type move struct {
	Target kube.Target `json:"target"`
	// Names maps each version that the object uses to the one that it is to use,
	// which may be the same.
	Names    map[string]string `json:"names"`
	Reason   string            `json:"reason"`
	Bindings []apiv1.Binding   `json:"bindings,omitempty"`
}

// left is an object that stays on a version other than the current one.
type left struct {
	Ref    manifest.Ref `json:"ref"`
	Reason string       `json:"reason"`
}

func (p *rebindPlan) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (r rebinder) covers(obj *manifest.Object) bool {
	return r.application == "" || strings.EqualFold(manifest.ApplicationOf(obj), r.application)
}

// sitesIn returns the fields of obj that name a version of the config.
func (r rebinder) sitesIn(obj *manifest.Object) []refs.Site {
	return slices.DeleteFunc(r.table.Find(obj), func(site refs.Site) bool {
		base, _, isVersion := manifest.SplitVersion(site.Name)
		return !isVersion || base != r.name.Name || string(site.Type) != r.name.Ref().Kind.ArtifactType() ||
			site.ProtectOnly || site.Namespace != "" && site.Namespace != r.name.Namespace
	})
}

func (r rebinder) plan(known *facts.Facts) (plan rebindPlan, pins []store.Pin, err error) {
	consumers, unknown := known.Consumers.Get(r.name.Ref())
	family, err := known.WholeFamily(r.name)
	if err != nil {
		return plan, nil, fmt.Errorf("look for the versions of %s: %w", r.name, err)
	}
	if len(family.Versions) == 0 {
		return plan, nil, r.noVersions(known)
	}
	if unknown != nil {
		return plan, nil, unknown
	}
	for _, c := range consumers.Found {
		if !r.covers(c.Live) {
			continue
		}
		held, err := r.planOne(known, family, c, &plan)
		if facts.Failed(err) {
			return plan, nil, err
		}
		pins = append(pins, held...)
	}
	if len(plan.Left) > 0 && !slices.ContainsFunc(family.Versions, wasOnItsOwn) {
		return plan, nil, fault.New(fault.Conflict, "every version of %s came with a workload, which may be a canary, so none is known to be meant "+
			"for the others; deploy it on its own, and then rebind", r.name)
	}
	r.warn(&plan, family, consumers.Unread)
	return plan, pins, nil
}

func wasOnItsOwn(v store.Version) bool { return version.HistoryOf(v).LatestOnItsOwn() > 0 }

func (r rebinder) noVersions(known *facts.Facts) error {
	plain, err := known.Object(r.name)
	base, _, isVersion := manifest.VersionOf(plain)
	switch {
	case err != nil:
		return err
	case isVersion:
		return fault.New(fault.Invalid, "%s is one version; name it as %s", r.name, base)
	case plain != nil:
		return fault.New(fault.Invalid, "%s has no versions, so its users already name it; restart them to have them read it again", r.name)
	}
	return fault.New(fault.NotFound, "%s has no version in account %s", r.name, known.Account)
}

func (r rebinder) warn(plan *rebindPlan, family *version.Family, unread []manifest.Kind) {
	var stay, kinds []string
	for _, l := range plan.Left {
		stay = append(stay, l.Ref.FullName())
	}
	for _, kind := range unread {
		kinds = append(kinds, string(kind))
	}
	if len(stay) > 0 {
		plan.warnf("not everything is on the current version of %s; left as it was: %s", r.name, execute.Abridged(stay))
	}
	if len(kinds) > 0 {
		plan.warnf("the account may not list these kinds, so any that use %s stay as they are: %s", r.name, strings.Join(kinds, ", "))
	}
	if len(family.Reserved) > 0 {
		plan.warnf("an unfinished task is deploying another version of %s; rebind again when it has ended", r.name)
	}
	switch {
	case len(plan.Moves)+len(plan.Left) > 0:
	case r.application != "":
		plan.warnf("nothing of application %s was found to use a version of %s", r.application, r.name)
	default:
		plan.warnf("nothing was found to use a version of %s", r.name)
	}
}

// planOne adds one object to the plan, and returns the pins that it needs.
func (r rebinder) planOne(known *facts.Facts, family *version.Family, c usage.Consumer, plan *rebindPlan) (pins []store.Pin, err error) {
	ref, sites := c.Target.Ref(), r.sitesIn(c.Live)
	m := move{Target: c.Target, Names: map[string]string{}}
	var moves, stays, current []string
	for _, site := range sites {
		if _, decided := m.Names[site.Name]; decided {
			continue
		}
		m.Names[site.Name] = site.Name
		to, why, err := r.destination(known, family, c, site.Name)
		switch {
		case err != nil:
			return nil, err
		case to != nil:
			m.Names[site.Name] = to.Reference()
			moves = append(moves, site.Name+" → "+to.Reference())
			pins = append(pins, known.Pin(to.Live))
		case why != "":
			stays = append(stays, fmt.Sprintf("it stays on %s: %s", site.Name, why))
		default:
			current = append(current, site.Name)
		}
	}
	for _, site := range sites {
		if to := m.Names[site.Name]; to != site.Name {
			m.Bindings = append(m.Bindings, apiv1.Binding{
				Consumer: ref.API(), Field: site.Path, Type: string(site.Type), Name: site.Name, Reference: to,
				Rule: apiv1.RuleCurrent, Reason: "it was deployed on its own after " + site.Name,
			})
		}
	}

	switch {
	case len(moves) > 0:
		m.Reason = strings.Join(moves, ", ")
		plan.Moves = append(plan.Moves, m)
		for _, note := range slices.Concat(stays, slowToRoll(c.Live)) {
			plan.warnf("%s: %s", ref, note)
		}
	case len(stays) > 0:
		plan.Left = append(plan.Left, left{ref, strings.Join(stays, "; ")})
	case len(current) > 0 && cannotMove(c.Live) == "" && r.mayNotMove(c.Live) == "":
		m.Reason = "it uses " + strings.Join(current, ", ")
		plan.Moves = append(plan.Moves, m)
	}
	for _, name := range r.mentions(family, c.Live) {
		plan.warnf("%s seems to name %s in a field that cannot be rebound", ref, name)
	}
	return pins, nil
}

// destination returns the version that replaces inUse, or why inUse stays. It
// returns neither if inUse is current.
func (r rebinder) destination(
	known *facts.Facts, family *version.Family, c usage.Consumer, inUse string,
) (to *version.Found, why string, err error) {
	_, number, _ := manifest.SplitVersion(inUse)
	used, isVersion := family.Version(number)
	if !isVersion && family.Taken[number] {
		return nil, "that object is not a version", nil
	}
	var deploys version.History
	if live := family.Seen[number]; isVersion && live != nil {
		// The object's own record counts too, since its task may have failed afterwards.
		deploys = version.HistoryOf(used).Merge(version.NotedOn(live))
	}
	line := lineageOf(manifest.ApplicationOf(c.Live), deploys, family.Versions)
	if to, err = known.Best(r.name, line.score, nil); err != nil {
		return nil, "", err
	}
	if to == nil {
		return nil, line.whyNot(inUse, family.Versions), nil
	}
	if why = cmp.Or(r.mayNotMove(c.Live), cannotMove(c.Live)); why != "" {
		return nil, why, nil
	}
	deployed, err := known.Deploys.Get(manifest.ApplicationOf(c.Live))
	if err != nil {
		return nil, "", err
	}
	if namesOutright(deployed, c.Target.Ref(), r.name.Ref().Named(inUse)) {
		return nil, "its manifest names that very version", nil
	}
	return to, "", nil
}

// lineage says whose later deploys replace a version, for one user of it. Two
// applications may each keep content of their own under one name.
type lineage struct {
	// applications is empty for any.
	applications []string
	// since is when they last deployed the version in use, or 0 if that is gone.
	since int64
}

// lineageOf takes the user's application and the deploys of the version that it uses.
func lineageOf(application string, deploys version.History, versions []store.Version) (l lineage) {
	deployedAny := func(v store.Version) bool { return version.HistoryOf(v)[application].At > 0 }
	if deploys[application].At > 0 || len(deploys) == 0 && slices.ContainsFunc(versions, deployedAny) {
		return lineage{[]string{application}, deploys[application].At}
	}
	for deployer := range deploys {
		l.applications = append(l.applications, deployer)
	}
	l.since = deploys.Latest()
	return l
}

// score is positive for a version that was deployed on its own after the one in
// use. One that came with a workload may be a canary's, and is for nobody else.
func (l lineage) score(v store.Version) (score int64) {
	for application, deploy := range version.HistoryOf(v) {
		if len(l.applications) == 0 || slices.Contains(l.applications, application) {
			score = max(score, deploy.OnItsOwn-l.since)
		}
	}
	return score
}

// whyNot says why no version replaces inUse, or returns "" if it is the current one.
func (l lineage) whyNot(inUse string, versions []store.Version) string {
	current, ok := version.Current(versions)
	switch {
	case !ok:
		return "no deploy of any version has succeeded"
	case current.Reference() == inUse:
		return ""
	case current.DeployedAt <= l.since:
		return "that was deployed after " + current.Reference() + ", by a task that has not succeeded"
	case version.HistoryOf(current)[current.Application].OnItsOwn == current.DeployedAt:
		return fmt.Sprintf("%s was deployed by another application, %q", current.Reference(), current.Application)
	}
	return current.Reference() + " came with a workload, which may be a canary; deploy it on its own to have it rebound"
}

// namesOutright reports whether an object's last deploy asked for that version by its full name.
func namesOutright(newestFirst []*revision.Revision, object, config manifest.Ref) bool {
	for _, r := range newestFirst {
		for _, o := range r.Objects {
			if o.Ref() == object && o.Written() {
				return slices.ContainsFunc(o.Uses, func(use revision.Use) bool {
					return use.Name == config.Name && use.Type == config.Kind.ArtifactType()
				})
			}
		}
	}
	return false
}

func (r rebinder) mayNotMove(live *manifest.Object) string {
	if application := manifest.ApplicationOf(live); slices.Contains(r.hidden, notWritable(application)) {
		return "the sender may not write its application"
	}
	return ""
}

// cannotMove says why an object's references must not be rewritten, or returns "".
func cannotMove(live *manifest.Object) string {
	kind, controller := manifest.RefOf(live).Kind, metav1.GetControllerOf(live)
	switch {
	case live.GetDeletionTimestamp() != nil:
		return "it is being deleted"
	case controller != nil:
		return fmt.Sprintf("it is controlled by %s %s", controller.Kind, controller.Name)
	case !manifest.Flag(live, manifest.Bind, true):
		return "its annotation " + manifest.Bind + " turns binding off"
	case kind == manifest.Pod, kind.Can(manifest.RunsOnce):
		return "its pods cannot be changed; deploy it again"
	case kind == manifest.ReplicaSet, kind == "ReplicationController":
		return "it would not replace its pods; deploy it again"
	case manifest.IsVersion(live):
		return "it is itself a version, which is never overwritten; deploy it again"
	case kind.Can(manifest.Pauses) && (isPaused(live) || len(manifest.Maps(live.Object, "status", "pauseConditions")) > 0):
		return "it is paused; resume it, and rebind again"
	}
	return ""
}

// slowToRoll says why a changed template will not reach all of an object's pods.
func slowToRoll(live *manifest.Object) []string {
	if manifest.String(live.Object, "spec", "updateStrategy", "type") == "OnDelete" {
		return []string{"its update strategy is OnDelete, so each pod keeps the old version until it is deleted"}
	}
	if partition, _ := manifest.Int(live.Object, "spec", "updateStrategy", "rollingUpdate", "partition"); partition > 0 {
		return []string{fmt.Sprintf("its pods below the partition, %d, keep the old version", partition)}
	}
	return nil
}

// mentions returns the old versions whose names an object holds where no rule can rewrite them.
func (r rebinder) mentions(family *version.Family, live *manifest.Object) (names []string) {
	rest := live.DeepCopy()
	for _, site := range r.table.Find(rest) {
		site.Set("")
	}
	current, _ := version.Current(family.Versions)
	for _, v := range family.Versions {
		if v.Number != current.Number && refs.Contains(rest, v.Reference()) {
			names = append(names, v.Reference())
		}
	}
	return names
}
