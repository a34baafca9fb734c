package httpapi

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/httpapi/ui"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// linkableTasks returns those of the items' tasks that have not been purged, and whose applications the caller may read.
func linkableTasks[T any](c *call, items []T, taskOf func(T) string) (map[string]bool, error) {
	var ids []string
	for _, item := range items {
		if id := taskOf(item); id != "" {
			ids = append(ids, id)
		}
	}
	scopes, err := c.server.Store.TaskScopes(c, ids)
	kept := map[string]bool{}
	for id, applications := range scopes {
		kept[id] = !slices.ContainsFunc(applications, func(name string) bool {
			return name != "" && !c.caller.CanApplication(name, auth.Read)
		})
	}
	return kept, err
}

// filteredVisibility is visibility within the page's filter on accounts, and another on applications.
func (c *call) filteredVisibility(application ui.Filter) *store.Visibility {
	account := c.filter("account")
	if len(account) == 0 && len(application) == 0 {
		return c.visibility()
	}
	return &store.Visibility{
		Account:     func(name string) bool { return account.Matches(name) && c.caller.CanAccount(name, auth.Read) },
		Application: func(name string) bool { return application.Matches(name) && c.caller.CanApplication(name, auth.Read) },
		User:        c.caller.User,
		Write:       func(name string) bool { return account.Matches(name) && c.caller.CanAccount(name, auth.Write) },
	}
}

func (s *server) filteredArtifacts(c *call) (list apiv1.List[apiv1.Artifact], err error) {
	f, err := c.artifactListFilter()
	if err != nil {
		return list, err
	}
	name, application, namespace, user := c.filter("name"), c.filter("application"), c.filter("namespace"), c.filter("user")
	f.Account = ""
	f.Application = ""
	f.User = ""
	f.Name = name.Exact()
	f.Namespace = namespace.Exact()
	f.Visibility = c.filteredVisibility(application)
	return s.artifacts(c, f, func(a store.Artifact) bool {
		return name.MatchesAny(a.Name, a.Reference()) && application.Matches(a.Application) &&
			namespace.Matches(a.Namespace) && user.Matches(a.User)
	})
}

func taskOfArtifact(a apiv1.Artifact) string { return a.TaskID }

func (s *server) artifactsPage(c *call) (ui.Page, error) {
	list, err := s.filteredArtifacts(c)
	if err != nil {
		return ui.Page{}, err
	}
	page := ui.Artifacts(list, func(account, namespace string) bool {
		acct, err := s.Accounts.Get(account)
		return err == nil && acct.CheckNamespace(namespace) == nil
	})
	page.Tasks, err = linkableTasks(c, list.Items, taskOfArtifact)
	return page, err
}

func (s *server) artifactPage(c *call) (ui.Page, error) {
	list, err := s.versions(c)
	if err != nil {
		return ui.Page{}, err
	}
	page := ui.Artifact(c.param("account"), c.param("name"), list.Items)
	page.Tasks, err = linkableTasks(c, list.Items, taskOfArtifact)
	return page, err
}

func (s *server) filteredTasks(c *call) (list apiv1.List[apiv1.Task], err error) {
	f, err := c.taskFilter()
	if err != nil {
		return list, err
	}
	application, user := c.filter("application"), c.filter("user")
	f.Account = ""
	f.User = ""
	// A task may have several applications, of which the filter need take only one.
	f.Application = application.Exact()
	f.Visibility = c.filteredVisibility(nil)
	if len(application) > 0 {
		f.Only = application.Matches
	}
	return s.tasks(c, f, func(t apiv1.Task) bool {
		return user.Matches(t.User) && (application.Matches(t.Application) || application.MatchesAny(t.Applications...))
	})
}

func (s *server) tasksPage(c *call) (ui.Page, error) {
	list, err := s.filteredTasks(c)
	if c.query("state") == string(apiv1.TaskFailed) {
		c.warn("The state leaves out deploys whose pods or Job failed after the task had succeeded. The outcome has both.")
	} else if c.query("outcome") == string(apiv1.RevisionFailed) {
		c.warn("A deploy that is stuck has the outcome “applied” until its deadline passes.")
	}
	return ui.Tasks(list), err
}

// linkableRevision returns nil for one that has been purged, or that the caller may not read.
func (s *server) linkableRevision(c *call, id string) (*revision.Revision, error) {
	if id == "" {
		return nil, nil
	}
	r, err := history.Get(c, s.Store, id)
	if fault.Is(err, fault.NotFound) || err == nil && !c.seesRevision(r) {
		return nil, nil
	}
	return r, err
}

func (s *server) taskPage(c *call) (ui.Page, error) {
	record, err := s.task(c)
	if err != nil {
		return ui.Page{}, err
	}
	t, err := s.describeTask(c, record)
	if err != nil {
		return ui.Page{}, err
	}
	r, err := s.linkableRevision(c, t.Revision)
	if r == nil {
		t.Revision = ""
		return ui.Task(t, ui.Diagnosis{}), err
	}
	return ui.Task(t, s.diagnoseRevision(c, r)), nil
}

func (s *server) revisionPage(c *call) (page ui.Page, err error) {
	r, err := s.visibleRevision(c, c.param("id"))
	if err != nil {
		return page, err
	}
	var view ui.RevisionView
	against, others, err := s.revisionsToCompare(c, r)
	if err == nil {
		view.RevisionDetail, err = s.History.Detail(c, r, against)
	}
	if err != nil {
		return page, err
	}
	view.Diagnosis = s.diagnoseRevision(c, r)
	view.Others = others
	if against != nil {
		view.Against = new(against.API())
	}
	for _, id := range r.From {
		source, err := s.linkableRevision(c, id)
		if err != nil {
			return page, err
		}
		if source != nil {
			view.Sources = append(view.Sources, source.API())
		}
	}
	page = ui.Revision(view)
	page.Tasks, err = linkableTasks(c, []apiv1.Revision{view.Revision}, func(r apiv1.Revision) string { return r.TaskID })
	return page, err
}

// revisionsToCompare returns what a deploy is compared with: the one that the query names, or else the one
// that it replaced. Others are its neighbours in its account, and the application's newest in any.
func (s *server) revisionsToCompare(c *call, r *revision.Revision) (
	against *revision.Revision, others []apiv1.Revision, err error,
) {
	if id := c.query("diff"); id != "" {
		if against, err = s.visibleRevision(c, id); err != nil {
			return nil, nil, err
		}
		others = append(others, against.API())
	}
	if r.Digest == "" {
		return against, others, nil
	}
	for _, f := range []store.RevisionFilter{{Account: r.Account, Before: r.ID}, {Account: r.Account}, {}} {
		f.Application = r.Application
		f.Deploys = true
		f.Visibility = c.visibility()
		f.Limit = 15
		deploys, err := history.List(c, s.Store, f)
		if err != nil {
			return nil, nil, err
		}
		for _, other := range deploys {
			listed := slices.ContainsFunc(others, func(o apiv1.Revision) bool { return o.ID == other.ID })
			if listed || other.ID == r.ID || other.Application != r.Application || !c.seesRevision(other) {
				continue
			}
			others = append(others, other.API())
			if against == nil && f.Before != "" && other.Overlaps(r) {
				against = other
			}
		}
	}
	return against, others, nil
}
