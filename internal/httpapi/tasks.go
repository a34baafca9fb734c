package httpapi

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/duration"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// longestWait stays below Orca's read timeout.
const longestWait = 100 * time.Second

type (
	ownerReply struct {
		Name string `json:"name"`
	}
	stageFeature struct {
		Name    string `json:"name"`
		Enabled bool   `json:"enabled"`
	}
	cacheReply struct {
		Identifiers map[string][]string `json:"cachedIdentifiersByType"`
	}
)

func (s *server) taskRoutes() []route {
	var stages []stageFeature
	for _, name := range request.Names() {
		stages = append(stages, stageFeature{name, true})
	}
	return []route{
		{http.MethodPost, "/kubernetes/ops", byContent, s.postOperations},
		{http.MethodPost, "/ops", byContent, s.postOperations},
		{http.MethodPost, "/kubernetes/ops/:name", byContent, s.postOperations},
		{http.MethodGet, "/task/:id", byContent, s.pollTask},
		{http.MethodGet, "/kubernetes/task/:id/owner", byContent, s.getOwner},
		{http.MethodPost, "/task/:id", byContent, s.recoverTask},
		{http.MethodPatch, "/kubernetes/task/:id", byContent, s.recoverTask},
		{http.MethodPost, "/kubernetes/task/:id/restart", byContent, s.recoverTask},
		{http.MethodPost, "/v1/tasks/:id/cancel", byContent, s.cancelTask},
		{http.MethodGet, "/features/stages", anyUser, constant(stages)},
		// Orca's server group stages force a refresh, which live reads do not need.
		{http.MethodPost, "/cache/:provider/:type", anyUser, constant(cacheReply{map[string][]string{}})},
		{http.MethodGet, "/cache/:provider/:type", anyUser, constant([]string{})},
	}
}

func taskRef(id string) spinnaker.TaskRef {
	return spinnaker.TaskRef{ID: id, ResourceURI: "/task/" + id}
}

func (s *server) postOperations(c *call) (any, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	if name := c.param("name"); name != "" {
		if body, err = asOperation(name, body); err != nil {
			return nil, err
		}
	}
	return s.submit(c, body)
}

// submitOne starts a task for an operation that a route stands for.
func (s *server) submitOne(c *call, name string, detail any) (spinnaker.TaskRef, error) {
	body, err := json.Marshal([]map[string]any{{name: detail}})
	if err != nil {
		return spinnaker.TaskRef{}, err
	}
	return s.submit(c, body)
}

// awaitOne is submitOne with a wait for the task's end. A clientRequestId that has
// been used leads to the earlier task, which need not be the caller's to see.
func (s *server) awaitOne(c *call, name string, detail any, wait time.Duration) (apiv1.Task, error) {
	started, err := s.submitOne(c, name, detail)
	if err != nil {
		return apiv1.Task{}, err
	}
	record, err := s.Queue.Get(c, started.ID, wait)
	if err != nil {
		return apiv1.Task{}, err
	}
	record = record.For(c.caller)
	if record == nil {
		return apiv1.Task{}, fault.New(fault.Conflict, "another user's task has that clientRequestId")
	}
	return s.describeTask(c, record)
}

func (s *server) submit(c *call, body []byte) (spinnaker.TaskRef, error) {
	if s.Queue.Stopping() {
		return spinnaker.TaskRef{}, c.stopping()
	}
	measured, err := c.operations(body, 1)
	if err != nil {
		return spinnaker.TaskRef{}, err
	}
	sub, err := s.Dispatcher.Submission(c, c.caller, measured, c.query("clientRequestId"),
		c.req.Header.Get("X-Spinnaker-Application"))
	if err != nil {
		return spinnaker.TaskRef{}, err
	}
	sub.Execution = c.execution()[0]
	c.logged = append(c.logged, "operation", sub.Operation, "account", sub.Account)
	// Nothing here may use sub again, so that a queued task's decoded request can go.
	id, err := s.Queue.Submit(c, sub)
	c.logged = append(c.logged, "task", id, "execution", c.executionID())
	return taskRef(id), err
}

// wait reads how long to hold a task's read: "30s", or a number of seconds.
func (c *call) wait(unset time.Duration) (time.Duration, error) {
	text := c.query("wait")
	if text == "" {
		return unset, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	wait, err := duration.Parse(text)
	if err != nil || wait < 0 {
		return 0, fault.New(fault.Invalid, "wait must be a duration such as 30s, not %q", c.query("wait"))
	}
	return min(wait, longestWait), nil
}

// task returns the task that the path names, as the caller may see it.
func (s *server) task(c *call) (*task.Record, error) {
	wait, err := c.wait(0)
	if err != nil {
		return nil, err
	}
	return s.visibleTask(c, strings.TrimSuffix(c.param("id"), ":resume"), wait)
}

func (s *server) visibleTask(c *call, id string, wait time.Duration) (*task.Record, error) {
	record, err := s.Queue.Get(c, id, wait)
	if err != nil {
		return nil, err
	}
	if shown := record.For(c.caller); shown != nil {
		return shown, nil
	}
	removed, err := s.managesRemoved(c, record.V1().Account)
	if err != nil {
		return nil, err
	}
	if removed {
		return record.Outline(), nil
	}
	return nil, fault.New(fault.Forbidden,
		"Access denied to task %s - required authorization: READ on its account and application", id)
}

// managesRemoved reports whether the account has gone and the caller manages accounts.
// Nobody is granted rights on such an account, yet its unfinished tasks block its purge.
func (s *server) managesRemoved(c *call, account string) (bool, error) {
	if account == "" || c.caller.CheckManager() != nil {
		return false, nil
	}
	return s.Accounts.IsFree(c, account)
}

// checkCancel refuses a caller who may not cancel an account's tasks.
func (s *server) checkCancel(c *call, account string) error {
	acct, err := s.Accounts.Get(account)
	if err == nil {
		return c.caller.CheckOperation(acct.Account)
	}
	if !fault.Is(err, fault.NotFound) {
		return err
	}
	if removed, err := s.managesRemoved(c, account); removed || err != nil {
		return err
	}
	return c.caller.CheckOperation(config.Account{Name: account})
}

func (s *server) cancelTask(c *call) (any, error) {
	wait, err := c.wait(0)
	if err != nil {
		return nil, err
	}
	record, err := s.visibleTask(c, c.param("id"), 0)
	if err != nil {
		return nil, err
	}
	t := record.V1()
	c.logged = append(c.logged, "account", t.Account, "task", t.ID)
	if err := s.checkCancel(c, t.Account); err != nil {
		return nil, err
	}
	if err := s.Queue.Cancel(c, t.ID, c.caller.User); err != nil {
		return nil, err
	}
	record, err = s.visibleTask(c, t.ID, wait)
	if err != nil {
		return nil, err
	}
	return s.describeTask(c, record)
}

func (s *server) getOwner(c *call) (any, error) {
	record, err := s.task(c)
	if err != nil {
		return nil, err
	}
	return ownerReply{record.Spinnaker().OwnerID}, nil
}

// recoverTask answers the calls by which Orca revives a task whose pod has died.
// Another replica takes such a task over unasked, and a finished task never runs
// again, so each needs only the task's own id, which Orca goes on polling.
func (s *server) recoverTask(c *call) (any, error) {
	record, err := s.task(c)
	if err != nil {
		return nil, err
	}
	t := record.V1()
	return taskRef(t.ID), c.caller.CheckAccount(t.Account, auth.Write)
}
