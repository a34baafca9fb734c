package kube

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// serverSideApply is what a Write needs to apply a manifest server-side.
//
// The server's own apply takes no precondition but the resourceVersion, leaves
// behind what another strategy set and the defaults of an old value, and copies
// the request into a last-applied annotation. Where any of that matters, the
// server only rehearses the apply, to find conflicts. The merged object is then
// written as a patch, and its fields are given to the applier afterwards.
type serverSideApply struct {
	manifest *manifest.Object
	managers managers
	force    bool
}

// onServer makes w a server-side apply.
func (a *applyDecision) onServer(w *Write, asPatch bool) {
	w.serverSide = &serverSideApply{a.want(), a.managers, a.Strategy == ServerSideForced}
	// A note that an apply leaves out would be removed.
	keepNotes(w.serverSide.manifest, w.wanted)
	w.opts.Manager = clientSideManager
	w.how = sender.applyOnServer
	if asPatch {
		w.how = func(s sender, ctx context.Context) (*manifest.Object, error) { return s.applyAsPatch(ctx, s.live) }
	}
}

// sendApply sends the manifest, for that resourceVersion if one is given.
func (s sender) sendApply(ctx context.Context, version string, force, dryRun bool) (*manifest.Object, error) {
	obj := s.noted(s.serverSide.manifest)
	obj.SetResourceVersion(version)
	if s.live != nil && version != "" {
		// Without it, an object that has been deleted would be made again.
		obj.SetUID(s.live.GetUID())
	}
	opts := WriteOptions{Manager: s.serverSide.managers.applier, dryRun: dryRun, force: force, mask: s.opts.mask}
	return s.client.write(ctx, http.MethodPatch, "apply",
		s.Target, string(types.ApplyPatchType), manifest.Encode(obj.Object), opts)
}

func (s sender) applyOnServer(ctx context.Context) (*manifest.Object, error) {
	if s.live == nil {
		// No object has this version, and a create ignores it: so if the object has
		// appeared since it was found missing, the apply conflicts.
		return s.sendApply(ctx, "1", true, s.opts.dryRun)
	}
	applied, err := s.sendApply(ctx, s.live.GetResourceVersion(), s.serverSide.force, s.opts.dryRun)
	if s.conflictsOnlyWithItself(err) {
		applied, err = s.sendApply(ctx, s.live.GetResourceVersion(), true, s.opts.dryRun)
	}
	if !preconditionFailed(err) {
		return applied, err
	}
	fresh, err := s.reread(ctx, "apply", nil)
	if err != nil {
		return nil, err
	}
	return s.applyAsPatch(ctx, fresh)
}

// conflictsOnlyWithItself reports whether an apply was refused for no other reason
// than the service's own earlier writes.
func (s sender) conflictsOnlyWithItself(err error) bool {
	return len(failureOf(err).conflicts) > 0 && len(s.conflictsWithOthers(err)) == 0
}

// conflictsWithOthers leaves out of an apply's conflicts those over a note, and
// those with an earlier deploy or operation.
func (s sender) conflictsWithOthers(err error) []metav1.StatusCause {
	return slices.DeleteFunc(slices.Clone(failureOf(err).conflicts), func(conflict metav1.StatusCause) bool {
		key, isAnnotation := strings.CutPrefix(conflict.Field, ".metadata.annotations.")
		_, noted := s.notes[key]
		if isAnnotation && (noted || slices.Contains(manifest.Notes, key)) {
			return true
		}
		quoted, _ := strconv.QuotedPrefix(strings.TrimPrefix(conflict.Message, "conflict with "))
		manager, _ := strconv.Unquote(quoted)
		return manager == OperationManager || s.serverSide.managers.updaters.Has(manager)
	})
}

// explainConflicts rewords a refused apply to name only other writers, and the way out.
func (s sender) explainConflicts(err error) error {
	var parts []string
	for _, conflict := range s.conflictsWithOthers(err) {
		parts = append(parts, conflict.Message+": "+conflict.Field)
	}
	if len(parts) == 0 {
		return err
	}
	failure := *failureOf(err)
	failure.text = strings.Join(parts, "; ")
	if s.opts.mask != nil {
		failure.text = s.opts.mask(failure.text)
	}
	failure.text = cut(failure.text, longestMessage)
	return fault.New(fault.Conflict, "apply %s in account %s: %w; %s",
		s.Target, s.client.opts.Account, &failure, conflictAdvice)
}

// applyAsPatch starts from a reading of the object that is as good as live.
func (s sender) applyAsPatch(ctx context.Context, current *manifest.Object) (*manifest.Object, error) {
	// The rehearsal's warnings would be of an object that is never written.
	quiet := WithWarnings(ctx, func(string) {})
	rehearsed, err := s.sendApply(quiet, "", s.serverSide.force, true)
	switch status := Status(err); {
	case err == nil, s.conflictsOnlyWithItself(err):
	case status == http.StatusInternalServerError, !fault.Is(err, fault.Invalid) && status != http.StatusForbidden:
		// The manifest cannot be applied server-side, or the cluster gave no verdict.
		// Either way, a dry run has had no effect.
		failureOf(err).refused = true
		return nil, err
	}
	// Any other refusal is of the server's merge, and ours is judged for itself.

	patched, err := s.patchFrom(ctx, current)
	if err != nil || s.opts.dryRun {
		return patched, err
	}
	// The object is right by now. If its managers stay wrong, the next apply sees that.
	if rehearsed == nil {
		rehearsed, _ = s.sendApply(quiet, "", true, true)
	}
	if owned, err := s.giveFieldsToApplier(quiet, patched, rehearsed); err == nil {
		return owned, nil
	}
	return patched, nil
}

// giveFieldsToApplier leaves the managers of a patched object as the rehearsed
// apply would have, with no other deploy's among them.
func (s sender) giveFieldsToApplier(ctx context.Context, patched, rehearsed *manifest.Object) (*manifest.Object, error) {
	m := s.serverSide.managers
	isApplier := func(e managedEntry) bool { return e.isApply() && m.isOurs(e) }
	if rehearsed == nil || !slices.ContainsFunc(managedEntries(rehearsed), isApplier) {
		return nil, fmt.Errorf("the fields of %s are not known", s.Target)
	}
	applier := managedEntries(rehearsed)[slices.IndexFunc(managedEntries(rehearsed), isApplier)]

	next := sender{&Write{Target: s.Target, live: patched}, s.client, s.opts}
	return next.whileUnchanged(ctx, patched, nil, func(current *manifest.Object, try int) []step {
		entries := slices.DeleteFunc(managedEntries(current), func(e managedEntry) bool {
			return m.isOurs(e) || !e.isApply() && e.manager() == s.opts.Manager
		})
		set := put([]string{"metadata", "managedFields"}, append(entries, applier))
		return append(choosePrecondition(current, try).steps(current, nil), set)
	})
}
