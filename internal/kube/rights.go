package kube

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Right is a verb on a resource. Any of those may be "*", and the empty namespace stands for all.
type Right struct {
	Namespace   string `json:"namespace"`
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
}

// May asks the cluster whether the account has a right.
func (c *Client) May(ctx context.Context, right Right) (bool, error) {
	var question struct {
		Spec struct {
			Right Right `json:"resourceAttributes"`
		} `json:"spec"`
	}
	question.Spec.Right = right
	var answer struct{ Status struct{ Allowed bool } }
	err := c.review(ctx, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", question, &answer)
	return answer.Status.Allowed, err
}

// User returns who the cluster takes the account for, or "" if it does not say.
func (c *Client) User(ctx context.Context) (string, error) {
	var answer struct {
		Status struct{ UserInfo struct{ Username string } }
	}
	// Retries would take the 404 of an older cluster for a gateway's.
	err := c.review(WithPatience(ctx, 0), "/apis/authentication.k8s.io/v1/selfsubjectreviews", struct{}{}, &answer)
	if forbiddenOrNotFound(err) {
		return "", nil
	}
	return answer.Status.UserInfo.Username, err
}

// review stores nothing. It is marked as a dry run so that a read-only client sends it.
func (c *Client) review(ctx context.Context, path string, question, answer any) error {
	return c.Retry(ctx, func() error {
		return c.do(ctx, call{
			method: http.MethodPost, url: c.urls.Get().AbsPath(path).Param("dryRun", metav1.DryRunAll),
			contentType: jsonType, body: manifest.Encode(question),
			read: func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(answer) },
		})
	})
}
