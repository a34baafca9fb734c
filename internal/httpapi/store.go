package httpapi

import (
	"net/http"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func (s *server) storeRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/artifacts", byContent, s.listArtifacts},
		{http.MethodGet, "/v1/accounts/:account/artifacts/:name", readAccount, s.getArtifact},
		{http.MethodGet, "/v1/tasks", byContent, s.listTasks},
		{http.MethodGet, "/v1/tasks/:id", byContent, s.getTaskV1},
	}
}

// kind reads the query's type, which is "kubernetes/configMap" or "configMap".
func (c *call) kind() manifest.Kind { return manifest.KindOfArtifact(c.query("type")) }

// artifactFilter reads what both routes for artifacts take.
func (c *call) artifactFilter() (f store.ArtifactFilter, err error) {
	f = store.ArtifactFilter{
		Namespace: c.query("namespace"), Application: c.query("application"), Kind: c.kind(), User: c.query("user"),
	}
	f.Since, f.Until, err = c.querySpan()
	return f, err
}

func (c *call) artifactListFilter() (store.ArtifactFilter, error) {
	f, err := c.artifactFilter()
	if err == nil {
		f.Deleted, err = c.flag("deleted", false)
	}
	f.Account = c.query("account")
	f.Name = c.query("name")
	f.Visibility = c.visibility()
	return f, err
}

func (s *server) listArtifacts(c *call) (any, error) {
	filter, err := c.artifactListFilter()
	if err != nil {
		return nil, err
	}
	return s.artifacts(c, filter, func(store.Artifact) bool { return true })
}

// artifacts returns a page of those that the filter selects and keep takes.
func (s *server) artifacts(
	c *call, filter store.ArtifactFilter, keep func(store.Artifact) bool,
) (apiv1.List[apiv1.Artifact], error) {
	rows, err := page(c,
		func(after *store.VersionKey, limit int) ([]store.Artifact, error) {
			filter.After = after
			filter.Limit = limit
			return s.Store.Artifacts(c, filter)
		},
		func(a store.Artifact) store.VersionKey { return a.VersionKey },
		func(a store.Artifact) (store.Artifact, bool) {
			return a, keep(a) && c.caller.CanSee(a.Account, a.Application)
		})
	if err != nil {
		return apiv1.List[apiv1.Artifact]{}, err
	}
	items, err := s.Versions.Stored(c, rows.Items)
	if err == nil {
		err = s.Versions.AddLastChanges(c, items)
	}
	return apiv1.List[apiv1.Artifact]{Items: items, NextPageToken: rows.NextPageToken}, err
}

func (s *server) getArtifact(c *call) (any, error) { return s.versions(c) }

func (s *server) versions(c *call) (list apiv1.List[apiv1.Artifact], _ error) {
	acct, err := c.account()
	if err != nil {
		return list, err
	}
	f, err := c.artifactFilter()
	if err != nil {
		return list, err
	}
	versions, err := s.Versions.Of(c, c.caller, acct, manifest.Ref{Kind: f.Kind, Namespace: f.Namespace, Name: c.param("name")})
	versions = slices.DeleteFunc(versions, func(a apiv1.Artifact) bool {
		return f.Application != "" && a.Application != f.Application || f.User != "" && a.User != f.User ||
			a.CreatedAt.Before(f.Since) || !f.Until.IsZero() && a.CreatedAt.After(f.Until)
	})
	if err == nil {
		err = s.Versions.AddLastChanges(c, versions)
	}
	return apiv1.List[apiv1.Artifact]{Items: versions}, err
}

// queryChoice reads a parameter that is absent or one of a few words.
func queryChoice[T ~string](c *call, name string, choices ...T) (T, error) {
	value := T(c.query(name))
	if value != "" && !slices.Contains(choices, value) {
		return "", fault.New(fault.Invalid, "%s must be one of %v, not %q", name, choices, value)
	}
	return value, nil
}

func (c *call) taskFilter() (f store.TaskFilter, err error) {
	f = store.TaskFilter{
		Account: c.query("account"), Application: c.query("application"),
		RequestID: c.query("requestId"), User: c.query("user"), Visibility: c.visibility(),
	}
	if image := c.query("image"); image != "" {
		f.Term = revision.ImageTerm(image)
	}
	if f.State, err = queryChoice(c, "state", apiv1.TaskQueued, apiv1.TaskRunning, apiv1.TaskSucceeded, apiv1.TaskFailed); err != nil {
		return f, err
	}
	if f.Outcome, err = queryChoice(c, "outcome", apiv1.RevisionApplied, apiv1.RevisionStable, apiv1.RevisionFailed); err != nil {
		return f, err
	}
	f.Since, f.Until, err = c.querySpan()
	return f, err
}

func (s *server) listTasks(c *call) (any, error) {
	filter, err := c.taskFilter()
	if err == nil && c.query("pageToken") == "" {
		err = s.warnOfMissedFailures(c, filter)
	}
	if err != nil {
		return nil, err
	}
	return s.tasks(c, filter, func(apiv1.Task) bool { return true })
}

// tasks returns a page of those that the filter selects and keep takes.
func (s *server) tasks(c *call, filter store.TaskFilter, keep func(apiv1.Task) bool) (apiv1.List[apiv1.Task], error) {
	removed, err := s.managesRemoved(c, filter.Account)
	if err != nil {
		return apiv1.List[apiv1.Task]{}, err
	}
	// A search by image would tell more of a task than its outline does.
	outlines := removed && filter.Term == ""
	if outlines {
		filter.Visibility = nil
	}
	list, err := page(c,
		func(after *string, limit int) ([]*task.Record, error) {
			filter.Limit = limit
			if after != nil {
				filter.Before = *after
			}
			return s.Queue.List(c, filter)
		},
		func(r *task.Record) string { return r.V1().ID },
		func(r *task.Record) (apiv1.Task, bool) {
			shown := r.For(c.caller)
			if shown == nil && outlines {
				shown = r.Outline()
			}
			if shown == nil {
				return apiv1.Task{}, false
			}
			t := shown.V1()
			return t, keep(t)
		})
	if err == nil {
		err = s.History.Describe(c, list.Items, c.seesRevision)
	}
	// An outcome may have been found just now.
	list.Items = slices.DeleteFunc(list.Items, func(t apiv1.Task) bool {
		return filter.Outcome == apiv1.RevisionApplied && t.Outcome != filter.Outcome && t.Outcome != ""
	})
	return list, err
}

// warnOfMissedFailures tells whoever asks for failures of the deploys that their filter leaves out.
func (s *server) warnOfMissedFailures(c *call, f store.TaskFilter) error {
	if f.State != apiv1.TaskFailed && f.Outcome != apiv1.RevisionFailed {
		return nil
	}
	unsettled, err := s.History.Unsettled(c, store.RevisionFilter{
		Account: f.Account, Application: f.Application, User: f.User, Term: f.Term,
		Since: f.Since, Until: f.Until, Visibility: f.Visibility,
	})
	if unsettled {
		c.warn("some deploys are not stable and have not failed yet; the outcome %q lists them, with the reason",
			apiv1.RevisionApplied)
	}
	if err != nil || f.Outcome != "" {
		return err
	}
	f.State = apiv1.TaskSucceeded
	f.Outcome = apiv1.RevisionFailed
	f.Limit = 1
	missed, err := s.Store.Tasks(c, f)
	if len(missed) > 0 {
		c.warn("state=failed leaves out the tasks that succeeded and whose pods or Job then failed; outcome=failed lists both")
	}
	return err
}

func (s *server) getTaskV1(c *call) (any, error) {
	record, err := s.task(c)
	if err != nil {
		return nil, err
	}
	return s.describeTask(c, record)
}

// describeTask returns a task with what its revisions say.
func (s *server) describeTask(c *call, record *task.Record) (apiv1.Task, error) {
	tasks := []apiv1.Task{record.V1()}
	err := s.History.Describe(c, tasks, c.seesRevision)
	return tasks[0], err
}
