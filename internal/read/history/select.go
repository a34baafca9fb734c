package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// depth is how many of an application's deploys a choice looks back over.
const depth = 500

// Scope is one application in one account, and perhaps in one namespace of it.
type Scope struct{ Account, Application, Namespace string }

func (s Scope) String() string {
	text := fmt.Sprintf("application %s in account %s", s.Application, s.Account)
	if s.Namespace != "" {
		text += " and namespace " + s.Namespace
	}
	return text
}

// choice is one look at an application's history and its cluster.
type choice struct {
	*Reader
	Scope
	revision.History
	// live holds the workloads that have been read, by key.
	live map[manifest.Ref]*manifest.Object
	// found holds every object that has been read, by its name in the cluster.
	found map[manifest.Ref]*manifest.Object
	// unknown is the first read that failed. No choice is made without it.
	unknown error
}

// open fails if there is no revision to choose from. The label may be empty.
func (h *Reader) open(ctx context.Context, scope Scope, label string) (*choice, error) {
	revisions, err := List(ctx, h.Store, store.RevisionFilter{
		Account: scope.Account, Application: scope.Application, Release: label, Deploys: true, Limit: depth,
	})
	if err != nil {
		return nil, err
	}
	if scope.Namespace != "" {
		revisions = slices.DeleteFunc(revisions, func(r *revision.Revision) bool { return !r.In(scope.Namespace) })
	}
	switch {
	case len(revisions) == 0 && label != "":
		return nil, fault.New(fault.NotFound,
			"%s has no revision or release %.300q; 'clouddriver history' lists those that it has", scope, label)
	case len(revisions) == 0:
		return nil, fault.New(fault.NotFound, "%s has no revision, since nothing has deployed it through this service", scope)
	}
	c := &choice{Reader: h, Scope: scope, live: map[manifest.Ref]*manifest.Object{}, found: map[manifest.Ref]*manifest.Object{}}
	c.History = revision.History{
		Revisions: revisions,
		Gone:      func(r *revision.Revision) bool { return c.isGone(ctx, r) },
		Sites:     func(o revision.Object) []refs.Site { return c.sites(ctx, o.Key()) },
		// What cannot be read may well exist, and must not be pruned.
		Exists: func(o revision.Object) bool { return c.find(ctx, o.Ref()) != nil || c.unknown != nil },
	}
	return c, h.refreshAll(ctx, revisions)
}

// workload returns the live object of a workload's newest version, or nil.
func (c *choice) workload(ctx context.Context, key manifest.Ref) *manifest.Object {
	if live, read := c.live[key]; read {
		return live
	}
	name := key
	for _, r := range slices.Backward(c.Revisions) {
		for _, o := range r.Workloads() {
			if o.Key() == key && o.Written() {
				name = o.Ref()
			}
		}
	}
	c.live[key] = c.find(ctx, name)
	return c.live[key]
}

func (c *choice) sites(ctx context.Context, key manifest.Ref) []refs.Site {
	if live := c.workload(ctx, key); live != nil {
		return c.Live.Table.Find(live)
	}
	return nil
}

// find returns a live object, or nil.
func (c *choice) find(ctx context.Context, ref manifest.Ref) *manifest.Object {
	if live, read := c.found[ref]; read || c.unknown != nil {
		return live
	}
	live, _, err := c.read(ctx, c.Account, ref)
	if err != nil && !fault.Is(err, fault.NotFound) {
		c.unknown = fmt.Errorf("cannot tell what account %s runs: %w", c.Account, err)
	}
	c.found[ref] = live
	return live
}

func (c *choice) isGone(ctx context.Context, r *revision.Revision) bool {
	written := slices.DeleteFunc(r.Workloads(), func(o revision.Object) bool { return !o.Written() })
	return len(written) > 0 && !slices.ContainsFunc(written, func(o revision.Object) bool { return c.workload(ctx, o.Key()) != nil })
}

// changed says how the cluster no longer runs a revision's workloads, or returns "".
func (c *choice) changed(ctx context.Context, workloads []revision.Object) string {
	for _, o := range workloads {
		live := c.workload(ctx, o.Key())
		switch {
		case !o.Written():
		case live == nil:
			return o.Ref().String() + " has been deleted"
		case !o.RunsIn(c.Live.Table.Find(live)):
			return o.Ref().String() + " has been given another image or other config"
		}
	}
	return ""
}

// editsOf returns a warning for each ConfigMap that no longer has its digest.
func (c *choice) editsOf(ctx context.Context, digests map[manifest.Ref]string) (warnings []string) {
	for ref, digest := range digests {
		live, _, err := c.read(ctx, c.Account, ref)
		switch {
		case err != nil:
			warnings = append(warnings, fmt.Sprintf("cannot tell whether %s has changed since the release: %v", ref, err))
		case live != nil && c.Store.Keys().Digest(live) != digest:
			warnings = append(warnings,
				fmt.Sprintf("%s of account %s has changed since the release, and that change is not promoted", ref, c.Account))
		}
	}
	slices.Sort(warnings)
	return warnings
}

func (c *choice) answer(selection revision.Selection, err error) (apiv1.Selection, error) {
	if err := cmp.Or(c.unknown, err); err != nil {
		return apiv1.Selection{}, err
	}
	return c.describe(selection), nil
}

// describe does without what cannot be read.
func (c *choice) describe(selection revision.Selection) apiv1.Selection {
	answer := apiv1.Selection{Amends: c.Amended(selection), Warnings: append([]string{}, selection.Warnings...)}
	for _, key := range selection.Only() {
		answer.Only = append(answer.Only, apiv1.Part{Object: key.API(), Rebind: slices.Contains(selection.Rebound, key)})
	}
	for _, r := range selection.Revisions {
		answer.Revisions = append(answer.Revisions, r.API())
	}
	return answer
}

// Named selects a revision by its id, or else a release by its label.
func (h *Reader) Named(ctx context.Context, scope Scope, name string) (apiv1.Selection, error) {
	r, err := Get(ctx, h.Store, name)
	if fault.Is(err, fault.NotFound) || err == nil && (r.Account != scope.Account || r.Application != scope.Application) {
		return h.labelled(ctx, scope, name)
	}
	switch {
	case err != nil:
		return apiv1.Selection{}, err
	case r.Digest == "":
		return apiv1.Selection{}, fault.New(fault.Conflict,
			"%s records a %s, which cannot be deployed again; name a deploy", r, r.Operation)
	case scope.Namespace != "" && !r.In(scope.Namespace):
		return apiv1.Selection{}, fault.New(fault.Conflict, "%s has nothing in namespace %s", r, scope.Namespace)
	}
	h.Refresh(ctx, []*revision.Revision{r})
	selection := revision.Selection{Revisions: []*revision.Revision{r}}
	if r.Outcome != apiv1.RevisionStable {
		selection.Warnings = append(selection.Warnings, fmt.Sprintf("%s was never stable: %s", r, r.Reason))
	}
	return h.answerByName(ctx, scope, selection)
}

// answerByName adds what the selection lacks of the deploys before it. That needs no cluster to answer.
func (h *Reader) answerByName(ctx context.Context, scope Scope, selection revision.Selection) (apiv1.Selection, error) {
	all, err := h.open(ctx, scope, "")
	if fault.Is(err, fault.NotFound) {
		// It is older than all that a choice looks back over.
		all, err = &choice{}, nil
	}
	if err != nil {
		return apiv1.Selection{}, err
	}
	all.WarnOfAmended(&selection)
	all.WarnOfMix(&selection)
	return all.describe(selection), nil
}

func (h *Reader) labelled(ctx context.Context, scope Scope, label string) (apiv1.Selection, error) {
	c, err := h.open(ctx, scope, label)
	if err != nil {
		return apiv1.Selection{}, err
	}
	selection, err := c.Labelled()
	if err != nil || c.unknown != nil || len(selection.Revisions) == 0 {
		return c.answer(selection, err)
	}
	return h.answerByName(ctx, scope, selection)
}

// Previous selects what ran before the last release. With undo, it selects what
// that revision replaced.
func (h *Reader) Previous(ctx context.Context, scope Scope, undo string) (apiv1.Selection, error) {
	c, err := h.open(ctx, scope, "")
	if err != nil {
		return apiv1.Selection{}, err
	}
	if undo != "" {
		return c.answer(c.undo(ctx, undo))
	}
	selection, err := c.History.Previous()
	if i := slices.IndexFunc(c.Revisions, (*revision.Revision).HasMoreThanSecrets); err == nil && i >= 0 {
		newest := c.Revisions[i]
		if how := c.changed(ctx, newest.Workloads()); how != "" {
			selection.Warnings = append(selection.Warnings,
				fmt.Sprintf("since %s, %s; to take back only that, go to that revision", newest, how))
		}
	}
	return c.answer(selection, err)
}

// Current selects the release that the account runs. It fails if that is not what
// was last deployed.
func (h *Reader) Current(ctx context.Context, scope Scope) (apiv1.Selection, error) {
	c, err := h.open(ctx, scope, "")
	if err != nil {
		return apiv1.Selection{}, err
	}
	selection, err := c.History.Current()
	if err != nil {
		return c.answer(selection, err)
	}
	_, err = FollowRebinds(ctx, h.Store, selection.Revisions, selection.Only())
	for _, r := range selection.Revisions {
		if how := c.changed(ctx, selection.Workloads(r)); how != "" && err == nil {
			err = fault.New(fault.Conflict,
				"account %s no longer runs %s: %s. Deploy what is wanted there, or name a revision or a release",
				c.Account, r, how)
		}
	}
	if err == nil {
		selection.Warnings = append(selection.Warnings, c.editsOf(ctx, selection.ConfigMaps())...)
	}
	return c.answer(selection, err)
}
