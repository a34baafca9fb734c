package kube

import (
	"maps"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Strategy is how a manifest replaces what is live.
type Strategy string

// The strategies. ClientSide is kubectl's three-way apply.
const (
	ClientSide       Strategy = ""
	ServerSide       Strategy = "server-side"
	ServerSideForced Strategy = "server-side-forced"
	Replace          Strategy = "replace"
)

func (s Strategy) isServerSide() bool { return s == ServerSide || s == ServerSideForced }

// Desired is a manifest and how to write it. Writing never changes Object.
type Desired struct {
	Target   Target
	Object   *manifest.Object
	Strategy Strategy
	// Notes and NoteLabels are set on the object but kept out of its
	// last-applied annotation. Apply ignores them.
	Notes, NoteLabels map[string]string
	// KeepReplicas says that spec.replicas has left the manifest, and that the
	// live count must stay, now and on later applies of that manifest.
	KeepReplicas bool
}

// Apply returns the write that makes live, which is nil if there is none, what d
// says. It returns nil if nothing would change.
func Apply(d Desired, live *manifest.Object) (*Write, error) {
	a := newApplyDecision(d, live)
	// Folding in a Secret's stringData would hide that it has the wrong type.
	if !a.unchanged && (live != nil || a.Strategy.isServerSide()) {
		if err := checkTypes(d.Target.Resource.GroupVersionKind, d.Object); err != nil {
			return nil, fault.New(fault.Invalid, "apply %s: %w", d.Target, err)
		}
	}
	if live == nil {
		return a.create(), nil
	}
	return a.update(), nil
}

// Create returns the write that makes the object. It fails with AlreadyExists if
// the name is taken.
func Create(d Desired) *Write {
	obj, manager := withOwnMetadata(d.Object), createManager
	if record, ok := d.record(); ok {
		manifest.Annotate(obj, manifest.LastApplied, record)
		manager = clientSideManager
	}
	d.addNotes(obj)
	return &Write{Target: d.Target, wanted: obj, given: d.Object, opts: WriteOptions{Manager: manager}, how: sender.create}
}

// ApplyMetadata returns the write that brings live's labels and annotations in
// line with d, notes included, and leaves its content alone. It returns nil if
// nothing would change.
func ApplyMetadata(d Desired, live *manifest.Object) *Write {
	want := withOwnMetadata(d.Object)
	if record, ok := d.record(); ok {
		manifest.Annotate(want, manifest.LastApplied, record)
	}
	var before map[string]any
	if recorded := manifest.LastAppliedOf(live); recorded != nil {
		before = recorded.Object
	}
	wanted := withOwnMetadata(live)
	for _, path := range openMaps {
		merged := new(merger).value(place{open: true}, valueAt(before, path), valueAt(want.Object, path),
			valueAt(live.Object, path))
		manifest.Map(wanted.Object, "metadata")[path[1]] = merged
	}
	wanted = withOwnMetadata(wanted)
	keepNotes(wanted, live)
	d.addNotes(wanted)
	return edit(d.Target, live, wanted, WriteOptions{Manager: clientSideManager})
}

// DropsReplicas reports whether applying d without KeepReplicas would reset the
// live spec.replicas.
func DropsReplicas(d Desired, live *manifest.Object) bool {
	if live == nil || valueAt(d.Object.Object, replicasPath) != nil {
		return false
	}
	count := valueAt(live.Object, replicasPath)
	if count == nil || count == int64(1) && scheme.Scheme.Recognizes(live.GroupVersionKind()) {
		// Every built-in kind falls back to 1.
		return false
	}
	d.KeepReplicas = false
	a := newApplyDecision(d, live)
	return !a.KeepReplicas && valueAt(a.before(), replicasPath) != nil
}

// record returns the last-applied annotation for d, if it is to have one.
func (d Desired) record() (string, bool) {
	if d.Strategy != ClientSide {
		return "", false
	}
	record := lastAppliedText(d.Object)
	return record, recordFits(d.Object, record)
}

func (d Desired) addNotes(obj *manifest.Object) {
	for key, value := range d.Notes {
		manifest.Annotate(obj, key, value)
	}
	for key, value := range d.NoteLabels {
		manifest.EnsureMap(obj.Object, "metadata", "labels")[key] = value
	}
}

// applyDecision holds what decides how one manifest is applied to one object.
type applyDecision struct {
	Desired
	live *manifest.Object
	// recorded is the manifest in live's record, or nil.
	recorded *manifest.Object
	// The object is to have one of these, or neither.
	record, digest string
	// unchanged says that live was last applied from this very manifest.
	unchanged bool
	// managers is set only for a strategy that needs it.
	managers managers
}

func newApplyDecision(d Desired, live *manifest.Object) *applyDecision {
	a := &applyDecision{Desired: d, live: live}
	text := lastAppliedText(a.Object)
	fits := recordFits(d.Object, text)
	if a.Strategy == ClientSide && !fits {
		// Forced, because a client-side apply would have overwritten too.
		a.Strategy = ServerSideForced
	}
	// A server-side apply keeps a record that is there, as it does under kubectl.
	if a.Strategy == ClientSide || a.Strategy.isServerSide() && fits && hasRecord(live) {
		a.record = text
	} else {
		a.digest = digestOf(d.Target, text)
	}
	if live == nil {
		return a
	}

	a.recorded = manifest.LastAppliedOf(live)
	switch noted := manifest.Annotation(live, manifest.AppliedDigest); {
	case a.recorded != nil && a.record != "":
		// Another program may have spelt the same manifest otherwise.
		a.unchanged = equal(a.recorded.Object, a.Object.Object)
		if a.unchanged {
			a.record = manifest.Annotation(live, manifest.LastApplied)
		}
	case !hasRecord(live) && a.digest != "":
		a.KeepReplicas = a.KeepReplicas || noted == a.digest+replicasKept && a.Strategy == Replace
		a.unchanged = noted == a.digest || noted == a.digest+replicasKept
	}
	if a.Strategy.isServerSide() || a.Strategy == ClientSide && a.recorded == nil {
		a.managers = managersOf(live, a.recorded != nil)
		// An undo amends a record, but cannot amend a digest.
		a.unchanged = a.unchanged && (a.recorded != nil || !a.managers.updaters.Has(undoManager))
	}
	return a
}

func (a *applyDecision) create() *Write {
	w := &Write{Target: a.Target, given: a.Object, wanted: withOwnMetadata(a.Object), how: sender.createIfMissing}
	a.remember(w.wanted)
	switch a.Strategy {
	case ClientSide:
		w.opts.Manager = clientSideManager
	case Replace:
		w.opts.Manager = createManager
	default:
		a.managers.applier = serverSideManager
		a.onServer(w, false)
	}
	return w
}

func (a *applyDecision) update() *Write {
	before := a.before()
	handOver := a.KeepReplicas && valueAt(before, replicasPath) != nil
	if handOver {
		before["spec"] = maps.Clone(manifest.Map(before, "spec"))
		delete(manifest.Map(before, "spec"), "replicas")
	}
	mustHandOver := handOver && a.Strategy.isServerSide()
	needsNoWrite := func(wanted *manifest.Object) bool {
		return !mustHandOver && equal(withOpenMaps(wanted).Object, withOpenMaps(a.live).Object)
	}
	if a.unchanged {
		// Most redeploys are settled without the cost of reading who owns what.
		if wanted, _ := a.merge(before, owners{}); needsNoWrite(wanted) {
			return nil
		}
	}
	wanted, needsPatch := a.merge(before, managersOf(a.live, a.recorded != nil).owners())
	if needsNoWrite(wanted) {
		return nil
	}

	w := &Write{Target: a.Target, Repair: a.unchanged, live: a.live, wanted: wanted, given: a.Object}
	a.remember(wanted)
	switch a.Strategy {
	case ClientSide:
		w.opts.Manager = clientSideManager
		w.how = sender.patch
	case Replace:
		w.opts.Manager = replaceManager
		w.how = sender.replace
	default:
		a.onServer(w, handOver || needsPatch || hasRecord(a.live) || a.managers.updaters.Len() > 0)
	}
	return w
}

// merge returns the object as the apply is to leave it, and whether the server's
// own apply would fall short of that.
func (a *applyDecision) merge(before map[string]any, o owners) (wanted *manifest.Object, needsPatch bool) {
	m := &merger{unchanged: a.unchanged, exact: a.Strategy == Replace, isPod: a.Target.Resource.Wire() == manifest.Pod}
	at := place{shape: shapeOf(a.Target.Resource.GroupVersionKind), owners: o}
	if a.Strategy.isServerSide() && len(managedEntries(a.live)) > 0 {
		at.managed = a.managers.all
		at.theirs = a.managers.theirs
	}
	wanted = withOwnMetadata(&manifest.Object{Object: m.object(at, before, a.want().Object, a.live.Object)})
	keepNotes(wanted, a.live)
	delete(annotationsOf(wanted), manifest.LastApplied)
	if a.record != "" {
		manifest.Annotate(wanted, manifest.LastApplied, a.record)
	}
	return wanted, m.needsPatch
}

// remember has obj say which manifest it was applied from.
func (a *applyDecision) remember(obj *manifest.Object) {
	switch {
	case a.record != "":
		manifest.Annotate(obj, manifest.LastApplied, a.record)
	case a.digest != "" && a.KeepReplicas && a.Strategy == Replace:
		manifest.Annotate(obj, manifest.AppliedDigest, a.digest+replicasKept)
	case a.digest != "":
		manifest.Annotate(obj, manifest.AppliedDigest, a.digest)
	}
}

// want returns the manifest in the form that the server would store.
func (a *applyDecision) want() *manifest.Object {
	// Unless stringData is folded in, it always differs from what is live, and a
	// key that leaves it is never removed.
	want := withOwnMetadata(manifest.AsStored(a.Object))
	delete(want.Object, "status")
	if !a.Target.Resource.Namespaced {
		delete(manifest.Map(want.Object, "metadata"), "namespace")
	}
	return want
}

// before returns the fields that go from the object if the manifest lacks them.
func (a *applyDecision) before() map[string]any {
	var before map[string]any
	switch {
	case a.Strategy == Replace:
		before = a.live.Object
	case a.recorded != nil:
		before = manifest.AsStored(a.recorded).Object
	case a.unchanged && a.managers.updaters.Len() == 0:
		// Nothing has left the manifest, and what it owns may have defaults inside.
	default:
		before = a.managers.owned(a.live)
	}
	if a.Strategy.isServerSide() {
		before = a.managers.withoutTheirs(before)
	}

	obj := withOwnMetadata(&manifest.Object{Object: before})
	delete(obj.Object, "status")
	maps.DeleteFunc(manifest.Map(obj.Object, "metadata"), func(field string, _ any) bool {
		return field != "labels" && field != "annotations" && field != "finalizers" && field != "ownerReferences"
	})
	// A controller would only put these back.
	delete(annotationsOf(obj), manifest.DeploymentRevision)
	delete(annotationsOf(obj), manifest.RolloutRevision)
	if a.Target.Resource.Wire() == manifest.Secret && obj.Object["type"] == "Opaque" {
		delete(obj.Object, "type")
	}
	return obj.Object
}
