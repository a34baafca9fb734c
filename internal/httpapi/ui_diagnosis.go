package httpapi

import (
	"cmp"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/httpapi/ui"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/read/orca"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func (s *server) statusPage(c *call) (page ui.Page, err error) {
	ref, q, err := c.subject()
	if err != nil {
		return page, err
	}
	w, coverage, err := s.Fleet.Workload(c, q, ref)
	if err != nil {
		return page, err
	}
	r, err := s.linkableRevision(c, w.Revision)
	if err != nil {
		return page, err
	}
	d, err := s.diagnoseWorkload(c, w, r)
	if err != nil {
		return page, err
	}
	if r == nil {
		w.Revision = ""
	}
	page = ui.Status(w, d)
	page.Unreachable = coverage.Unreachable()
	page.Tasks, err = linkableTasks(c, []apiv1.Workload{w}, func(w apiv1.Workload) string { return w.TaskID })
	return page, err
}

// diagnoseWorkload takes the revision that the workload wants to run, or nil.
func (s *server) diagnoseWorkload(c *call, w apiv1.Workload, r *revision.Revision) (ui.Diagnosis, error) {
	d := ui.Diagnosis{Account: w.Account, Troubles: s.troubles(c, w.Account, []apiv1.Object{w.Object})}
	for _, config := range w.Configs {
		if config.SupersededBy != "" {
			d.Stale = append(d.Stale, apiv1.Object{
				Kind: string(manifest.KindOfArtifact(config.Type)), Namespace: w.Namespace, Name: config.Name,
			})
		}
	}
	if !w.Edited {
		if r != nil && needsGoingBack(d.Troubles) {
			d.Good = s.replacedBy(c, r)
		}
		return d, nil
	}
	deploy, err := s.linkableRevision(c, w.TaskID)
	if deploy != nil && deploy.Application != "" && deploy.Outcome != apiv1.RevisionFailed {
		d.EditedSince = new(deploy.API())
	}
	return d, err
}

// diagnoseRevision advises going back only while the revision's harm lasts.
func (s *server) diagnoseRevision(c *call, r *revision.Revision) ui.Diagnosis {
	d := ui.Diagnosis{Account: r.Account}
	if r.Outcome == apiv1.RevisionStable {
		return d
	}
	var workloads []apiv1.Object
	for _, o := range r.Objects {
		if o.IsWorkload() || o.RunsOnce() {
			workloads = append(workloads, o.Object)
		}
	}
	d.Troubles = s.troubles(c, r.Account, workloads)
	if r.Partial || needsGoingBack(d.Troubles) {
		d.Good = s.replacedBy(c, r)
	}
	// After a later change, an undo could bring this very revision back.
	later, err := s.Store.Revisions(c, store.RevisionFilter{
		Account: r.Account, Application: r.Application, After: r.ID, Limit: 1,
	})
	if err != nil || len(later) > 0 {
		for i := range d.Troubles {
			d.Troubles[i].Undoable = false
		}
	}
	return d
}

// needsGoingBack is false for a Job, which has run whatever is deployed next, and for an object that was not read.
func needsGoingBack(troubles []ui.Trouble) bool {
	return slices.ContainsFunc(troubles, func(t ui.Trouble) bool {
		return t.Health != "" && !manifest.Kind(t.Kind).Can(manifest.RunsOnce)
	})
}

// replacedBy returns the good revisions that a deploy replaced. There are none if it has been replaced in its turn.
func (s *server) replacedBy(c *call, r *revision.Revision) []apiv1.Revision {
	if r.Application == "" || r.Digest == "" {
		return nil
	}
	selection, err := s.History.Previous(c, history.Scope{Account: r.Account, Application: r.Application}, r.ID)
	if _, err := c.visibleSelection(selection, err); err != nil {
		return nil
	}
	return selection.Revisions
}

// troubles reads objects from their cluster, until it has found a few that are not well or the cluster fails.
func (s *server) troubles(c *call, account string, objects []apiv1.Object) (troubles []ui.Trouble) {
	const mostRead, mostExplained = 30, 5
	acct, err := s.Accounts.Get(account)
	if err != nil {
		return nil
	}
	for _, o := range objects[:min(len(objects), mostRead)] {
		reading, err := s.Live.Read(c, acct, manifest.Ref{Kind: manifest.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name})
		switch {
		case fault.Is(err, fault.NotFound):
			continue
		case err != nil:
			return append(troubles, ui.Trouble{Object: o, Message: err.Error()})
		case !c.caller.CanSee(account, reading.Application()):
			continue
		}
		if t := s.troubleOf(c, o, reading); t.Health != apiv1.HealthStable {
			troubles = append(troubles, t)
		}
		if len(troubles) == mostExplained {
			break
		}
	}
	return troubles
}

func (s *server) troubleOf(c *call, o apiv1.Object, reading *orca.Reading) ui.Trouble {
	m := s.Live.Describe(reading)
	generation, _ := manifest.Int(m.Manifest, "metadata", "generation")
	t := ui.Trouble{Object: o, Health: apiv1.HealthStable, Undoable: generation > 1, Pods: orca.PodWarnings(c, reading, m)}
	switch status := m.Status; {
	case status.Failed.State:
		t.Health = apiv1.HealthFailed
		t.Message = status.Failed.Message
	case status.Paused.State:
		t.Health = apiv1.HealthPaused
		t.Message = cmp.Or(status.Paused.Message, status.Stable.Message)
	case !status.Stable.State:
		t.Health = apiv1.HealthProgressing
		t.Message = status.Stable.Message
	}
	return t
}
