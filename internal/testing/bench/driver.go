package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
)

// driver is a Clouddriver, of any make, and the namespace that it works in.
type driver struct {
	name, url, account, namespace string
	// user is empty for requests that name none.
	user string
	// process is nil for one that the benchmark did not start.
	process *process
	// insists has it ask again after a 503, as Orca does.
	insists bool
}

// statusError is an answer other than success.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

// statusOf returns the HTTP status behind an error, or 0 if there is none.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.status
	}
	return 0
}

// isPutOff says that the service has no room for a request now. If it finds that
// out in mid-body, the connection may break before its 503 can be read.
func isPutOff(err error) bool {
	return statusOf(err) == http.StatusServiceUnavailable ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, net.ErrClosed)
}

// call returns the body of a successful answer.
func (d *driver) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	for {
		reply, err := d.callOnce(ctx, method, path, body)
		if !d.insists || !isPutOff(err) || poll.Sleep(ctx, time.Second) != nil {
			return reply, err
		}
	}
}

func (d *driver) callOnce(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, d.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if d.user != "" {
		req.Header.Set("X-Spinnaker-User", d.user)
	}
	if len(body) > 1<<20 {
		// As curl does. A refusal then arrives whole, and not as a broken connection.
		req.Header.Set("Expect", "100-continue")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode >= http.StatusMultipleChoices {
		text := fmt.Sprintf("%s: %s %s: status %d: %.300s", d.name, method, path, resp.StatusCode, reply)
		err = &statusError{resp.StatusCode, text}
	}
	return reply, errors.Join(err, resp.Body.Close())
}

func (d *driver) get(ctx context.Context, path string) error {
	_, err := d.call(ctx, http.MethodGet, path, nil)
	return err
}

func (d *driver) getJSON(ctx context.Context, path string, into any) error {
	reply, err := d.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, into)
}

// deployOperation takes the manifests as a list, or as JSON text.
func (d *driver) deployOperation(application string, manifests any) object {
	return object{"deployManifest": object{
		"account": d.account, "cloudProvider": "kubernetes", "moniker": object{"app": application},
		"namespaceOverride": d.namespace, "manifests": manifests,
	}}
}

func request(operations ...object) []byte { return manifest.Encode(operations) }

// taskHead is the part of a task that every Clouddriver gives alike.
type taskHead struct {
	ID     string
	Status struct {
		Completed, Failed bool
		Status            string
	}
}

// submit returns the id of the request's task.
func (d *driver) submit(ctx context.Context, body []byte) (string, error) {
	reply, err := d.call(ctx, http.MethodPost, "/kubernetes/ops?clientRequestId="+uuid.NewString(), body)
	if err != nil {
		return "", err
	}
	var task taskHead
	err = json.Unmarshal(reply, &task)
	return task.ID, err
}

// follow returns a task's JSON once it has succeeded.
func (d *driver) follow(ctx context.Context, id string) ([]byte, error) {
	for {
		reply, err := d.call(ctx, http.MethodGet, "/task/"+id, nil)
		if err != nil {
			return nil, err
		}
		var task taskHead
		switch err := json.Unmarshal(reply, &task); {
		case err != nil:
			return nil, err
		case task.Status.Failed:
			return nil, fmt.Errorf("%s: the task failed: %.1000s", d.name, cmp.Or(task.Status.Status, string(reply)))
		case task.Status.Completed:
			return reply, nil
		}
	}
}

// perform goes from the POST to the finished task.
func (d *driver) perform(ctx context.Context, body []byte) ([]byte, error) {
	id, err := d.submit(ctx, body)
	if err != nil {
		return nil, err
	}
	return d.follow(ctx, id)
}

func (d *driver) deploy(ctx context.Context, application string, manifests []object) error {
	_, err := d.perform(ctx, request(d.deployOperation(application, manifests)))
	return err
}

func (d *driver) readStability(ctx context.Context) error {
	return d.get(ctx, "/manifests/"+d.account+"/"+d.namespace+"/"+url.PathEscape("deployment web")+"?includeEvents=false")
}

// smallDeploy is work that deploys a changed ConfigMap, a Service and a Deployment.
func (d *driver) smallDeploy(label string) work {
	return work{name: label, process: d.process, do: func(ctx context.Context, round int) error {
		return d.deploy(ctx, "small", smallApplication(round))
	}}
}

// hasEnded does not wait. Only this service can be asked.
func (d *driver) hasEnded(ctx context.Context, id string) (bool, error) {
	reply, err := d.call(ctx, http.MethodGet, "/task/"+id+"?wait=0s", nil)
	if err != nil {
		return false, err
	}
	var task taskHead
	err = json.Unmarshal(reply, &task)
	return task.Status.Completed, err
}
