package httpapi

import (
	"context"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/read/orca"
)

func (c *call) executionID() string { return c.req.Header.Get("X-Spinnaker-Execution-Id") }

// execution returns the parts of Orca's execution id: the execution, the stage and,
// for a call from one of the stage's tasks, that task's number.
func (c *call) execution() []string { return strings.Split(c.executionID(), ":") }

// fromOrcaTask reports whether the call takes one of Orca's threads, and Orca will repeat it.
func (c *call) fromOrcaTask() bool { return len(c.execution()) == 3 }

// findsArtifacts reports whether a read of a manifest is that of Find Artifacts, which
// comes in its stage's second task, where no stage waits yet.
func (c *call) findsArtifacts() bool { return c.fromOrcaTask() && c.execution()[2] == "2" }

// waitingStage returns an id for the stage whose wait for stability this call is, or "".
func (c *call) waitingStage() string {
	if c.fromOrcaTask() && !c.findsArtifacts() {
		return c.executionID()
	}
	return ""
}

// live returns the context for a read of a cluster. A rollout strategy reads between
// tasks, and the first error fails its stage with two versions serving.
func (c *call) live() context.Context {
	if len(c.execution()) == 2 {
		return orca.Patiently(c)
	}
	return c
}

// limitRetries takes the outcome of a read that Orca repeats on its thread for as long
// as it gets a 503. If too many stages do, it ends this one with a 400, which Orca accepts.
func (s *server) limitRetries(c *call, err error) error {
	if !c.fromOrcaTask() {
		return err
	}
	if !fault.Is(err, fault.Unavailable) {
		s.Holds.Answered(c.executionID())
		return err
	}
	if s.Holds.MayRetry(c.executionID(), time.Now()) {
		return err
	}
	return fault.New(fault.Invalid, "%w. Too many stages are waiting for a cluster on Orca's threads (limits.orcaHolds), "+
		"so this one ends. It has changed nothing: restart it when the cluster is back", err)
}
