package deploy

import (
	"cmp"
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// draft is a deploy's revision before it is stored.
type draft struct {
	*revision.Revision
	manifests []map[string]any
}

// outline returns as much of the revision as the plan says. It has one object for
// each of the plan's entries.
func (d *deployment) outline(p *plan, line store.Revision) *revision.Revision {
	r := &revision.Revision{Revision: line, Record: revision.Record{Stages: d.stages, From: d.from, Rollback: d.isRollback()}}
	for _, key := range d.only {
		r.Only = append(r.Only, apiv1.Part{Object: key.API(), Rebind: slices.Contains(d.rebind, key)})
	}
	r.Application = cmp.Or(d.req.Moniker.App, r.Application)
	for _, stage := range d.stages {
		r.Release = cmp.Or(stage.Options.Release, r.Release)
	}
	for _, s := range p.entries() {
		r.Objects = append(r.Objects, d.entryOf(s))
		if s.application() != "" && d.req.Moniker.App == "" {
			r.Application = s.application()
		}
	}
	for _, s := range p.Steps {
		r.Include(s.application())
	}
	return r
}

// entries returns the steps and what is left out, in the order of their manifests.
func (p *plan) entries() []*step {
	return slices.SortedStableFunc(slices.Values(slices.Concat(p.Steps, p.LeftOut)), func(a, b *step) int { return a.Source - b.Source })
}

func (d *deployment) entryOf(s *step) revision.Object {
	o := revision.Object{
		Change: apiv1.Change{Object: s.Target.Ref().API(), Outcome: apiv1.Skipped, Reason: s.Reason},
		Base:   s.BaseName, Stage: s.Stage, Data: s.Data, Withheld: s.Withheld, Versioned: s.Version != nil || s.WasVersioned,
		Transient: s.Hook != nil || s.Generated, Rolls: s.Rolls, Found: s.Found,
		Set: s.Set, SharedWith: s.SharedWith, DefaultNamespace: s.DefaultNamespace,
	}
	o.Images = revision.ImagesAt(d.Binding.Table.Find(s.object()))
	for i, b := range s.Bindings {
		use := revision.Use{Field: b.Field, Type: b.Type, Name: b.Name, Reference: b.Reference, Rule: b.Rule, Reason: b.Reason}
		if i < len(s.Digests) {
			use.Digest = s.Digests[i]
		}
		if i < len(s.PlainDigests) {
			use.PlainDigest = s.PlainDigests[i]
		}
		o.Uses = append(o.Uses, use)
	}
	return o
}

// draftOf adds the manifests and the digests to the outline. It leaves them out for
// a Job, and for a plan that a release without revisions made.
func (d *deployment) draftOf(p *plan, line store.Revision) draft {
	r := draft{Revision: d.outline(p, line)}
	entries := p.entries()
	if d.req.IsJob || len(entries) == 0 || entries[0].Source == 0 {
		return r
	}
	var hashes, contents []string
	for i, s := range entries {
		kept := storedForm(d.sources[s.Source-1].Object, s.Withheld)
		text := string(manifest.Encode(kept))
		hash := revision.Hash(text)
		r.Objects[i].Content = contentOf(r.Objects[i], hash)
		r.manifests = append(r.manifests, kept)
		r.Size += int64(len(text))
		hashes = append(hashes, hash)
		contents = append(contents, r.Objects[i].Content)
	}
	slices.Sort(contents)
	r.Manifests, r.Digest = revision.Hash(hashes...), revision.Hash(contents...)
	return r
}

// contentOf covers no version number, so it compares across accounts. A hook's config
// is left out, since an install and an upgrade bind different hooks.
func contentOf(o revision.Object, manifestHash string) string {
	parts := append([]string{manifestHash}, o.Images...)
	if o.Transient {
		return revision.Hash(parts...)
	}
	for _, use := range o.Uses {
		if use.Type != string(refs.Image) {
			parts = append(parts, cmp.Or(use.Digest, use.Reference))
		}
	}
	return revision.Hash(append(parts, o.Data)...)
}

// storedForm returns a manifest as a revision holds it.
func storedForm(obj *manifest.Object, withheld bool) map[string]any {
	if manifest.RefOf(obj).Kind == manifest.Secret {
		hidden := manifest.Redacted(obj)
		delete(manifest.Map(hidden, "metadata", "annotations"), manifest.ValuesHidden)
		return hidden
	}
	if withheld {
		return manifest.MetadataOnly(obj).Object
	}
	return obj.Object
}

// hasValues reports whether a Secret's manifest says more than its stored form.
func hasValues(secret *manifest.Object) bool {
	return manifest.IsRedacted(secret) || len(manifest.Map(secret.Object, "data"))+len(manifest.Map(secret.Object, "stringData")) > 0
}

// recordPredecessor records how the step finds what it replaces, from which an
// earlier revision's outcome can still be told.
func (p *planner) recordPredecessor(s *step) {
	if s.follows != nil && health.Judges(s.follows) {
		s.Found = revision.NewSighting(s.follows, p.Health.Of(s.follows, nil))
	}
}

// fill adds what became of each step. It reports whether anything reached the cluster.
func (r draft) fill(d *deployment, p *plan, results []execute.Result) (wrote bool) {
	byStep := map[*step]execute.Result{}
	for i, s := range p.Steps {
		byStep[s] = results[i]
	}
	for i, s := range p.entries() {
		result, isStep := byStep[s]
		o := &r.Objects[i]
		switch {
		case !isStep:
			continue
		case result.Err != nil:
			o.Outcome = apiv1.Failed
		case result.Outcome != "":
			o.Outcome = result.Outcome
		}
		wrote = wrote || result.Removed || result.MayYetHappen || result.Outcome != "" && result.Outcome != apiv1.Unchanged
		if result.Outcome != "" && result.Object != nil {
			o.Left = d.sighting(s, result.Object, d.Health.Of(result.Object, nil))
			if len(o.Images) > 0 {
				o.Note(result.Object, d.Binding.Table.Find(result.Object))
			}
			if s.settled {
				o.Left.Health, o.Left.Message = apiv1.HealthStable, ""
			}
		}
	}
	return wrote
}

// save has the revision stored with the task's end.
func (r draft) save(x *execute.Execution, failure error) error {
	switch {
	case failure != nil:
		r.Outcome, r.Reason, r.Partial = apiv1.RevisionFailed, failure.Error(), true
	case len(r.Awaited()) > 0:
		r.Watched = true
	default:
		r.Outcome = apiv1.RevisionStable
	}
	r.HideOthers(x.Task.Ledger())
	row, err := r.Encode(r.manifests)
	if err == nil {
		x.Task.SaveRevision(row)
	}
	return err
}

// sameAs returns the revision that has already deployed what a plan would, or "".
func (d *deployment) sameAs(ctx context.Context, planned draft, p *plan, changes []apiv1.PlannedChange) (string, error) {
	// What is made anew on every deploy says nothing of what the account holds.
	var renewed []*step
	for i, s := range p.Steps {
		switch {
		case changes[i].Outcome == apiv1.Unchanged, s.Hook != nil, s.Generated, s.runsToEnd() && changes[i].Outcome == apiv1.Created:
		case changes[i].Outcome == apiv1.Created && s.Found != nil:
			renewed = append(renewed, s)
		default:
			return "", nil
		}
	}
	if planned.Digest == "" {
		return "", nil
	}
	earlier, err := history.List(ctx, d.Executor.Store, facts.RecentDeploys(planned.Account, planned.Application))
	for _, last := range earlier {
		if !planned.Repeats(last) {
			continue
		}
		replaced := func(s *step) bool {
			return !slices.ContainsFunc(last.Objects, func(o revision.Object) bool { return o.Left.Shows(s.Found) })
		}
		if last.Digest != planned.Digest || last.Release != planned.Release || last.Partial || slices.ContainsFunc(renewed, replaced) {
			return "", nil
		}
		return last.ID, nil
	}
	return "", err
}
