package httpapi

import (
	"cmp"
	"net/http"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func (s *server) jobRoutes() []route {
	const job = "/applications/:application/jobs/:account/:location/:name"
	const pod = "/applications/:application/kubernetes/pods/:account/:location/:pod"
	return []route{
		{http.MethodGet, job, readBoth, s.getJob},
		{http.MethodDelete, job, runApplication.and(writeAccount), s.cancelJob},
		{http.MethodGet, job + "/:container", readBoth, s.getProperties},
		{http.MethodGet, pod + "/:container", readBoth, s.getProperties},
		{http.MethodGet, "/instances/:account/:location/:name/console", readAccount, s.getConsole},
	}
}

func (s *server) getJob(c *call) (any, error) {
	acct, ref, err := c.object(c.param("location"), c.param("name"))
	if err != nil {
		return nil, err
	}
	if c.fromOrcaTask() {
		return s.Waits.Job(c, c.executionID(), acct, ref)
	}
	return s.Live.Job(c, acct, ref)
}

// cancelJob deletes a Job and its pods, as a task, and waits a while for that.
func (s *server) cancelJob(c *call) (any, error) {
	acct, ref, err := c.object(c.param("location"), c.param("name"))
	if err != nil {
		return nil, err
	}
	if ref.Kind != manifest.Job {
		return nil, fault.New(fault.NotFound, "%s is not a Job", ref)
	}
	t, err := s.awaitOne(c, "deleteManifest", map[string]string{
		"account": acct.Name, "location": ref.Namespace, "manifestName": ref.FullName(), "app": c.param("application"),
	}, 10*time.Second)
	if t.State == apiv1.TaskFailed {
		err = fault.New(fault.Conflict, "%s", t.Error)
	}
	return taskRef(t.ID), err
}

func (s *server) getProperties(c *call) (any, error) {
	acct, ref, err := c.object(c.param("location"), cmp.Or(c.param("name"), "pod "+c.param("pod")))
	if err != nil {
		return nil, err
	}
	return s.Live.Properties(c, acct, ref, c.param("container"))
}

func (s *server) getConsole(c *call) (any, error) {
	if provider := cmp.Or(c.query("provider"), c.query("cloudProvider"), "kubernetes"); provider != "kubernetes" {
		return nil, fault.New(fault.NotFound, "there is no provider %s", provider)
	}
	acct, ref, err := c.object(c.param("location"), c.param("name"))
	if err != nil {
		return nil, err
	}
	return s.Live.Console(c, acct, ref)
}
