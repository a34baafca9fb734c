package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const opsPath = "/kubernetes/ops"

// Operation is anything that POST /kubernetes/ops takes.
type Operation struct {
	// Name is "scaleManifest", "deleteManifest" and so on.
	Name string
	// Fields are the operation's own, "account" among them. The service's
	// /openapi.yaml lists them.
	Fields map[string]any
	// RequestID makes the operation run once: the same request with an id that
	// the service already knows gets that id's task, and another request a 409.
	// Set it to be safe across runs of your program. Empty means a new id.
	RequestID string
}

func (op Operation) body() any { return []map[string]any{{op.Name: op.Fields}} }

// Result is what a finished task did.
type Result struct {
	// Task has each object's outcome, each binding, and any warnings.
	Task apiv1.Task
	// Output is what Orca would be given: the manifests and the artifacts.
	Output spinnaker.Result
}

// TaskError is a task that failed. Its Changes say what was written first.
type TaskError struct {
	Task apiv1.Task
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("%s in account %s failed (task %s): %s", e.Task.Operation, e.Task.Account, e.Task.ID, e.Task.Error)
}

// Submit starts an operation and returns its task's id.
func (c *Client) Submit(ctx context.Context, op Operation) (taskID string, err error) {
	return c.start(ctx, opsPath, op.RequestID, op.body())
}

func (c *Client) start(ctx context.Context, path, requestID string, body any) (taskID string, err error) {
	query := params("clientRequestId", cmp.Or(requestID, uuid.NewString()))
	ref, err := call[spinnaker.TaskRef](ctx, c, http.MethodPost, path, query, body)
	if err == nil && ref.ID == "" {
		err = fmt.Errorf("the reply to POST %s names no task", path)
	}
	return ref.ID, err
}

// Wait returns when a task has ended, with a *TaskError if it failed. Ending
// ctx ends the wait and not the task.
func (c *Client) Wait(ctx context.Context, taskID string) (*Result, error) {
	return c.Follow(ctx, taskID, nil)
}

// Follow is Wait, and calls observe once with each line that the task's history
// gains while it runs, such as "Waiting for job migrate". Observe may be nil.
func (c *Client) Follow(ctx context.Context, taskID string, observe func(line string)) (*Result, error) {
	result, err := c.poll(ctx, taskID, observe)
	if err != nil {
		return nil, fmt.Errorf("wait for task %s: %w", taskID, err)
	}
	if result.Task.State == apiv1.TaskFailed {
		return nil, &TaskError{result.Task}
	}
	return result, nil
}

func (c *Client) poll(ctx context.Context, taskID string, observe func(string)) (*Result, error) {
	query := params("wait", "20s")
	if observe != nil {
		// Only the task's end releases a held read.
		query.Set("wait", "1s")
	}
	// A history starts again when another replica takes the task over.
	seen := map[string]bool{}
	for {
		polled, err := get[spinnaker.Task](ctx, c, route("task", taskID), query)
		if err != nil {
			return nil, err
		}
		if polled.Status.Completed {
			result := &Result{}
			if len(polled.ResultObjects) > 0 {
				result.Output = polled.ResultObjects[0]
			}
			result.Task, err = c.Task(ctx, taskID)
			return result, err
		}
		for _, entry := range polled.History {
			if observe != nil && !seen[entry.Status] {
				seen[entry.Status] = true
				observe(entry.Status)
			}
		}
		// A service with too many waiting callers answers at once.
		if poll.Sleep(ctx, 250*time.Millisecond) != nil {
			return nil, ctx.Err()
		}
	}
}

// Run is Submit followed by Wait.
func (c *Client) Run(ctx context.Context, op Operation) (*Result, error) {
	return c.run(ctx, opsPath, op.RequestID, op.body())
}

func (c *Client) run(ctx context.Context, path, requestID string, body any) (*Result, error) {
	taskID, err := c.start(ctx, path, requestID, body)
	if err != nil {
		return nil, err
	}
	return c.Wait(ctx, taskID)
}

// Task returns a task as it is now.
func (c *Client) Task(ctx context.Context, taskID string) (apiv1.Task, error) {
	return get[apiv1.Task](ctx, c, route("v1", "tasks", taskID), nil)
}

// Cancel asks a task to end between its steps, and returns it as it is now.
// Nothing is undone. Wait then gives a *TaskError that lists what was written,
// unless the task has succeeded all the same.
func (c *Client) Cancel(ctx context.Context, taskID string) (apiv1.Task, error) {
	return call[apiv1.Task](ctx, c, http.MethodPost, route("v1", "tasks", taskID, "cancel"), nil, nil)
}
