package httpapi

import (
	"net/http"
	"time"

	"github.com/clouddriver/clouddriver/internal/duration"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func (s *server) revisionRoutes() []route {
	const application = "/v1/accounts/:account/applications/:application"
	return []route{
		{http.MethodGet, "/v1/revisions", byContent, s.listRevisions},
		{http.MethodGet, "/v1/revisions/:id", byContent, s.getRevision},
		{http.MethodGet, application + "/rollback", readBoth, s.selectRollback},
		{http.MethodGet, application + "/promotion", readBoth, s.selectPromotion},
	}
}

// queryTime reads a time or an age. It returns the zero time if the parameter is absent.
func (c *call) queryTime(name string) (time.Time, error) {
	text := c.query(name)
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := duration.Parse(text); err == nil && age >= 0 {
		return c.server.Store.Now().Add(-age), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fault.New(fault.Invalid,
			"%s must be a time such as 2026-01-31T09:00:00Z or an age such as 7d, not %q", name, text)
	}
	return at, nil
}

func (c *call) querySpan() (since, until time.Time, err error) {
	if since, err = c.queryTime("since"); err == nil {
		until, err = c.queryTime("until")
	}
	return since, until, err
}

func (c *call) seesRevision(r *revision.Revision) bool {
	return c.caller.CheckSee("revision", r.Account, r.Applications()...) == nil
}

func (c *call) revisionFilter() (f store.RevisionFilter, err error) {
	f = store.RevisionFilter{
		Account: c.query("account"), Application: c.query("application"),
		Release: c.query("release"), User: c.query("user"),
	}
	f.Visibility = c.visibility()
	if image := c.query("image"); image != "" {
		f.Term = revision.ImageTerm(image)
	}
	f.Since, f.Until, err = c.querySpan()
	return f, err
}

func (s *server) listRevisions(c *call) (any, error) {
	filter, err := c.revisionFilter()
	if err != nil {
		return nil, err
	}
	revisions, err := page(c,
		func(after *string, limit int) ([]*revision.Revision, error) {
			filter.Limit = limit
			if after != nil {
				filter.Before = *after
			}
			return history.List(c, s.Store, filter)
		},
		func(r *revision.Revision) string { return r.ID },
		func(r *revision.Revision) (*revision.Revision, bool) { return r, c.seesRevision(r) })
	if err != nil {
		return nil, err
	}
	s.History.Refresh(c, revisions.Items)
	answer := apiv1.List[apiv1.Revision]{Items: []apiv1.Revision{}, NextPageToken: revisions.NextPageToken}
	for _, r := range revisions.Items {
		answer.Items = append(answer.Items, r.API())
	}
	return answer, nil
}

func (s *server) visibleRevision(c *call, id string) (*revision.Revision, error) {
	r, err := history.Get(c, s.Store, id)
	if err != nil {
		return nil, err
	}
	return r, c.caller.CheckSee("revision "+id, r.Account, r.Applications()...)
}

func (s *server) getRevision(c *call) (any, error) {
	r, err := s.visibleRevision(c, c.param("id"))
	var other *revision.Revision
	if err == nil && c.query("diff") != "" {
		other, err = s.visibleRevision(c, c.query("diff"))
	}
	if err != nil {
		return nil, err
	}
	return s.History.Detail(c, r, other)
}

func (c *call) historyScope() history.Scope {
	return history.Scope{Account: c.param("account"), Application: c.param("application"), Namespace: c.query("namespace")}
}

func (s *server) selectRollback(c *call) (any, error) {
	switch to, undo := c.query("to"), c.query("undo"); {
	case to != "" && undo != "":
		return nil, fault.New(fault.Invalid, "give to or undo, and not both")
	case to != "":
		return c.visibleSelection(s.History.Named(c, c.historyScope(), to))
	default:
		return c.visibleSelection(s.History.Previous(c, c.historyScope(), undo))
	}
}

func (s *server) selectPromotion(c *call) (any, error) {
	if name := c.query("release"); name != "" {
		return c.visibleSelection(s.History.Named(c, c.historyScope(), name))
	}
	return c.visibleSelection(s.History.Current(c, c.historyScope()))
}

// visibleSelection refuses one that holds objects of an application which the caller may not read.
func (c *call) visibleSelection(selection apiv1.Selection, err error) (any, error) {
	for _, r := range selection.Revisions {
		if err == nil {
			err = c.caller.CheckSee("revision "+r.ID, r.Account, r.OtherApplications...)
		}
	}
	return selection, err
}
