package client

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const largestPage = "1000"

// items fetches each page when the loop reaches it. An error is the last
// thing yielded.
func items[T any](ctx context.Context, c *Client, path string, filter url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var unreachable []apiv1.Unreachable
		var warned []string
		for query := maps.Clone(filter); ; {
			page, err := get[apiv1.List[T]](ctx, c, path, query)
			if err != nil {
				yield(*new(T), err)
				return
			}
			c.passOn(page.Warnings, warned)
			warned = append(warned, page.Warnings...)
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			for _, missed := range page.Unreachable {
				if !slices.ContainsFunc(unreachable, func(u apiv1.Unreachable) bool { return u.Account == missed.Account }) {
					unreachable = append(unreachable, missed)
				}
			}
			if page.NextPageToken == "" {
				break
			}
			query.Set("pageToken", page.NextPageToken)
		}
		if len(unreachable) > 0 {
			yield(*new(T), &UnreachableError{unreachable})
		}
	}
}

func (c *Client) passOn(warnings, except []string) {
	for _, warning := range warnings {
		if c.warnings != nil && !slices.Contains(except, warning) {
			c.warnings.Warn(warning)
		}
	}
}

// timeParam is empty for the zero time.
func timeParam(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// TaskFilter narrows Tasks. An empty field matches everything.
type TaskFilter struct {
	Account     string
	Application string
	State       apiv1.TaskState
	// RequestID finds the task that an Operation with that id started.
	RequestID string
	// Outcome failed has the tasks that failed, and those whose pods or Job then did.
	Outcome apiv1.RevisionOutcome
	// User sent the task. Image is a whole reference, or a repository.
	User, Image  string
	Since, Until time.Time
}

// Tasks lists tasks, newest first. It fetches each page when the loop reaches
// it, and ends after an error.
func (c *Client) Tasks(ctx context.Context, f TaskFilter) iter.Seq2[apiv1.Task, error] {
	return items[apiv1.Task](ctx, c, "/v1/tasks",
		params("account", f.Account, "application", f.Application, "state", string(f.State), "requestId", f.RequestID,
			"outcome", string(f.Outcome), "user", f.User, "image", f.Image, "since", timeParam(f.Since), "until", timeParam(f.Until)))
}

// ArtifactFilter narrows Artifacts. An empty field matches everything.
type ArtifactFilter struct {
	Account     string
	Namespace   string
	Application string
	// Type is "kubernetes/configMap", or just "configMap".
	Type string
	// Name with a version, such as prefs-v002, selects that one.
	Name string
	// IncludeDeleted adds the versions that have left their cluster.
	IncludeDeleted bool
	// User made the version, at a time from Since to Until.
	User         string
	Since, Until time.Time
}

// Artifacts lists the versions in the artifact store, and pages as Tasks does.
func (c *Client) Artifacts(ctx context.Context, f ArtifactFilter) iter.Seq2[apiv1.Artifact, error] {
	return items[apiv1.Artifact](ctx, c, "/v1/artifacts", params("account", f.Account, "namespace", f.Namespace,
		"application", f.Application, "type", f.Type, "name", f.Name,
		"deleted", strconv.FormatBool(f.IncludeDeleted), "pageSize", largestPage,
		"user", f.User, "since", timeParam(f.Since), "until", timeParam(f.Until)))
}

// ArtifactVersions returns one artifact's versions in an account, checked
// against the cluster and with UsedBy filled. The artifact's Name may carry
// a version, and its Kind and Namespace may be empty for any.
func (c *Client) ArtifactVersions(ctx context.Context, account string, artifact apiv1.Object) ([]apiv1.Artifact, error) {
	list, err := get[apiv1.List[apiv1.Artifact]](ctx, c, route("v1", "accounts", account, "artifacts", artifact.Name),
		params("namespace", artifact.Namespace, "type", artifact.Kind))
	c.passOn(list.Warnings, nil)
	return list.Items, err
}

// Accounts returns the Kubernetes accounts, whether or not the user may use them.
func (c *Client) Accounts(ctx context.Context) ([]spinnaker.Credentials, error) {
	all, err := get[[]spinnaker.Credentials](ctx, c, "/credentials", nil)
	var accounts []spinnaker.Credentials
	for _, account := range all {
		if account.Type == "kubernetes" {
			accounts = append(accounts, account)
		}
	}
	return accounts, err
}

// Version describes the service's build.
func (c *Client) Version(ctx context.Context) (apiv1.Build, error) {
	return get[apiv1.Build](ctx, c, "/version", nil)
}
