package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// The field managers of a deploy. They are kubectl's, so that kubectl and Java
// Clouddriver can take an object back.
const (
	clientSideManager = "kubectl-client-side-apply"
	serverSideManager = "kubectl"
	createManager     = "kubectl-create"
	replaceManager    = "kubectl-replace"
	// goClouddriverManager owns what go-clouddriver applied server-side.
	goClouddriverManager = "spinnaker"
)

// The field managers of the service's other writes. They are its own, so that a
// deploy can tell them from somebody's kubectl.
const (
	// OperationManager's fields stay until a manifest sets them, which is no conflict.
	OperationManager = "clouddriver"
	// undoManager's fields come from an earlier deploy, and count as a deploy's.
	undoManager = "clouddriver-undo"
)

// IsOwnManager reports whether the service writes under that name, as kubectl may too.
func IsOwnManager(name string) bool {
	return slices.Contains([]string{clientSideManager, serverSideManager, createManager, replaceManager, OperationManager, undoManager}, name)
}

// IsClientSideApply reports whether a field manager is that of a client-side apply.
func IsClientSideApply(manager string) bool { return manager == clientSideManager }

// IsHandEdit reports whether a field manager is that of kubectl edit or kubectl patch.
func IsHandEdit(manager string) bool { return manager == "kubectl-edit" || manager == "kubectl-patch" }

// managers sorts a live object's field managers into those of earlier deploys,
// by any strategy, and other writers.
type managers struct {
	// applier is the manager for a server-side apply.
	applier string
	// updaters are the managers of deploys by other strategies.
	updaters sets.Set[string]
	// ours is what deploys own, theirs what others do, and all is both.
	ours, theirs, all *fieldSet
}

func managersOf(live *manifest.Object, hasValidRecord bool) managers {
	entries := managedEntries(live)
	applied := func(manager string) bool {
		return slices.ContainsFunc(entries, func(e managedEntry) bool { return e.isApply() && e.manager() == manager })
	}
	m := managers{serverSideManager, sets.New[string](), &fieldSet{}, &fieldSet{}, &fieldSet{}}
	if applied(goClouddriverManager) && !applied(serverSideManager) {
		m.applier = goClouddriverManager
	}

	// A replace leaves an unchanged field with whichever manager set it first.
	replaced := manifest.Flag(live, manifest.Replace, false)
	for _, e := range entries {
		ownsRecord := manifest.Map(e.fields(), "f:metadata", "f:annotations")["f:"+manifest.LastApplied] != nil
		switch name := e.manager(); {
		case e.isApply(), e.subresource() != "":
		case name == clientSideManager && (hasValidRecord || !hasRecord(live)),
			(name == createManager || name == replaceManager) && (replaced || hasValidRecord),
			name == undoManager,
			ownsRecord && hasValidRecord:
			m.updaters.Insert(name)
		}
	}
	for _, e := range entries {
		m.all.add(e.fields())
		if m.isOurs(e) {
			m.ours.add(e.fields())
		} else {
			m.theirs.add(e.fields())
		}
	}
	if m.updaters.Has(undoManager) {
		// An undo may have changed another writer's sidecar, which is still theirs.
		m.ours.cedeEntries(m.theirs)
	}
	return m
}

func (m managers) isOurs(e managedEntry) bool {
	if e.subresource() != "" {
		return false
	}
	if e.isApply() {
		return e.manager() == m.applier
	}
	return m.updaters.Has(e.manager())
}

// owned returns the part of live that earlier deploys set.
func (m managers) owned(live *manifest.Object) map[string]any {
	if m.ours.isWhole() {
		return nil
	}
	return asMap(m.ours.pick(live.Object))
}

// withoutTheirs returns obj without the fields that other writers own too.
func (m managers) withoutTheirs(obj map[string]any) map[string]any {
	if m.theirs.isWhole() {
		return obj
	}
	return asMap(m.theirs.omit(obj))
}
