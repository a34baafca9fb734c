package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// objectKey names an object as its own content does. A result's names may be spelled in other ways.
type objectKey struct{ group, kind, namespace, name string }

func identify(content map[string]any) (key objectKey, uid string) {
	metadata, _ := content["metadata"].(map[string]any)
	apiVersion, _ := content["apiVersion"].(string)
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped {
		key.group = group
	}
	key.kind, _ = content["kind"].(string)
	key.namespace, _ = metadata["namespace"].(string)
	key.name, _ = metadata["name"].(string)
	uid, _ = metadata["uid"].(string)
	return key, uid
}

// writtenUIDs tells the objects that a task wrote from others of the same names.
type writtenUIDs map[objectKey][]string

func (w writtenUIDs) add(results ...spinnaker.Result) {
	for _, result := range results {
		for _, content := range result.Manifests {
			if key, uid := identify(content); uid != "" && !hasRun(content) {
				w[key] = append(w[key], uid)
			}
		}
	}
}

// hasRun reports whether the task itself saw a Job or a Pod succeed, as it does with
// a hook. That stands, although the next deploy replaces the object.
func hasRun(content map[string]any) bool {
	status, _ := content["status"].(map[string]any)
	switch content["kind"] {
	case "Job":
		return status["completionTime"] != nil
	case "Pod":
		return status["phase"] == "Succeeded"
	}
	return false
}

// checkWritten fails if m is not the object that the task wrote. Where the result has
// no UID, as after a restart or a scale, the first reading stands in for it.
func (c *Client) checkWritten(ctx context.Context, taskID string, written writtenUIDs, m spinnaker.Manifest) error {
	key, uid := identify(m.Manifest)
	if len(written[key]) == 0 {
		written[key] = []string{uid}
	}
	if slices.Contains(written[key], uid) {
		return nil
	}
	if taskID != "" {
		// A Result holds only the task's first operation, and a later one may have made the object anew.
		task, err := get[spinnaker.Task](ctx, c, route("task", taskID), nil)
		if err != nil {
			return err
		}
		written.add(task.ResultObjects...)
	}
	if slices.Contains(written[key], uid) {
		return nil
	}
	return fmt.Errorf("%s is not the object that the task wrote; it has been replaced, "+
		"or the account now leads to another cluster", m.Name)
}

// explainAbsence adds the causes to the error for an object that was written, and is not found.
func explainAbsence(err error) error {
	if refusal, ok := errors.AsType[*spinnaker.Error](err); ok && refusal.Status == http.StatusNotFound {
		return fmt.Errorf("%w; it has been deleted, or the account now leads to another cluster", err)
	}
	return err
}
