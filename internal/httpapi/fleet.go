package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/request"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Fleet is what the routes that span accounts are served from.
type Fleet struct{}

func (s *server) fleetRoutes() []route {
	return []route{
		{http.MethodPost, "/v1/plan", byContent, s.postPlan},
		{http.MethodPost, "/v1/prune", byContent, s.postPrune},
		{http.MethodPost, "/v1/accounts/:account/reindex", writeAccount, s.postReindex},
	}
}

func (s *server) postPlan(c *call) (any, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	return s.Dispatcher.Plan(c, c.caller, body)
}

func (s *server) postPrune(c *call) (any, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	var req apiv1.PruneRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	// A misspelt filter would otherwise widen what is deleted.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return nil, fault.New(fault.Invalid, `the body must be an object such as {"account": "prod", "dryRun": false}: %w`, err)
	}
	if decoder.More() {
		return nil, fault.New(fault.Invalid, "the body holds more than one JSON value")
	}
	return s.runOne(c, request.PruneOperation, req)
}

func (s *server) postReindex(c *call) (any, error) {
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	return s.runOne(c, request.ReindexOperation, map[string]string{"account": acct.Name})
}

// runOne starts a task and answers with it, finished if that does not take long.
func (s *server) runOne(c *call, operation string, detail any) (any, error) {
	wait, err := c.wait(10 * time.Second)
	if err != nil {
		return nil, err
	}
	started, err := s.submitOne(c, operation, detail)
	if err != nil {
		return nil, err
	}
	record, err := s.Queue.Get(c, started.ID, wait)
	if err != nil {
		return nil, err
	}
	if !maySee(c.caller, record.V1()) {
		return nil, fault.New(fault.Conflict, "another user's task has that clientRequestId")
	}
	return record.V1(), nil
}
