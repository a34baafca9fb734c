package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

var httpClient = &http.Client{Timeout: 3 * time.Second}

// call asks one replica after another until one answers with other than a 503,
// as Orca does through a load balancer. Only a 200 is success.
func (s *system) call(ctx context.Context, replica int, method, path string, body []byte, answer any) error {
	for ; ; replica++ {
		status, text, err := exchange(ctx, method, s.replicas[replica%len(s.replicas)].URL+path, body)
		switch {
		case err != nil || status == http.StatusServiceUnavailable:
		case status == http.StatusOK:
			return json.Unmarshal(text, answer)
		default:
			return fmt.Errorf("%s %s: status %d: %s", method, path, status, text)
		}
		if err := poll.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func exchange(ctx context.Context, method, url string, body []byte) (status int, text []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	reply, err := httpClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	text, err = io.ReadAll(reply.Body)
	return reply.StatusCode, text, errors.Join(err, reply.Body.Close())
}

// patience bounds the wait for one task to be accepted, and for it to end.
const patience = 3 * time.Minute

func patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, patience, fmt.Errorf("it has not ended in %s", patience))
}

// submit sends a request to one or more replicas at once, and returns its task's id.
func (s *system) submit(ctx context.Context, requestID string, body []byte, random *rand.Rand) (string, error) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	copies := []int{1, 1, 2, 3}[random.IntN(4)]
	first := random.IntN(len(s.replicas))
	refs, errs := make([]spinnaker.TaskRef, copies), make([]error, copies)
	var sending sync.WaitGroup
	for i := range copies {
		sending.Go(func() {
			errs[i] = s.call(ctx, first+i, http.MethodPost, "/kubernetes/ops?clientRequestId="+requestID, body, &refs[i])
		})
	}
	sending.Wait()
	if err := errors.Join(errs...); err != nil {
		return "", err
	}
	for _, ref := range refs {
		if ref != refs[0] {
			s.found.add(duplicate, "%s became both task %s and task %s", requestID, refs[0].ID, ref.ID)
		}
	}
	return refs[0].ID, nil
}

// follow returns a task once it has ended, whether or not it succeeded.
func (s *system) follow(ctx context.Context, taskID string) (*spinnaker.Task, error) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	var task spinnaker.Task
	for replica := rand.IntN(len(s.replicas)); !task.Status.Completed; replica++ {
		if err := s.call(ctx, replica, http.MethodGet, "/task/"+taskID, nil, &task); err != nil {
			return nil, err
		}
	}
	return &task, nil
}

// perform submits a request and follows its task. It returns nil, with a
// finding, unless the task succeeds.
func (s *system) perform(ctx context.Context, requestID string, body []byte, random *rand.Rand) *spinnaker.Task {
	var task *spinnaker.Task
	taskID, err := s.submit(ctx, requestID, body, random)
	if err == nil {
		task, err = s.follow(ctx, taskID)
	}
	if err == nil && task.Status.Failed {
		err = errors.New(task.Status.Status)
	}
	if err != nil {
		s.found.add(lost, "%s, task %s: %v", requestID, taskID, err)
		return nil
	}
	return task
}
