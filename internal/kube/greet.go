package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
)

// greeting is what came of the last Greet that succeeded.
type greeting struct {
	mu      sync.Mutex
	version string
	at      time.Time
	// versionDue is when to ask for the version again, where that alone proves too little.
	versionDue time.Time
}

// Greet makes one small call, and fails unless an API server answers and lets the account
// in. The calls that follow share its connection, where each would have opened its own.
//
// The version is no proof if it is withheld, since a wrong address withholds it too, or if
// the account may be anonymous, since anybody may read it. Greet then asks for /api, and
// for the version only now and then.
func (c *Client) Greet(ctx context.Context) error {
	g := &c.greeting
	g.mu.Lock()
	told, due := g.version, g.versionDue
	g.mu.Unlock()

	asksVersion := !time.Now().Before(due)
	if asksVersion {
		var err error
		if told, err = c.askVersion(ctx); err != nil {
			return err
		}
	}
	if !asksVersion || told == "" || !c.sendsCredentials() {
		if err := c.askAPI(ctx); err != nil {
			return err
		}
		if asksVersion {
			due = time.Now().Add(versionLife)
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.version = told
	g.at = time.Now().UTC()
	g.versionDue = due
	return nil
}

// Greeting returns the version that the server last gave to Greet, and when that last succeeded.
func (c *Client) Greeting() (serverVersion string, at time.Time) {
	c.greeting.mu.Lock()
	defer c.greeting.mu.Unlock()
	return c.greeting.version, c.greeting.at
}

// askVersion returns "" if something answers, and does not tell.
func (c *Client) askVersion(ctx context.Context) (string, error) {
	var answer []byte
	err := c.do(ctx, c.versionCall(readAll(&answer)))
	if err != nil && !forbiddenOrNotFound(err) {
		return "", err
	}
	var info version.Info
	// Any other answer leaves the version empty.
	_ = json.Unmarshal(answer, &info)
	return fmt.Sprintf("%.64s", info.GitVersion), nil
}

// askAPI asks for what every API server has, and by default shows only to those who have logged in.
func (c *Client) askAPI(ctx context.Context) error {
	err := c.do(ctx, call{method: http.MethodGet, url: c.urls.Get().AbsPath("/api"), read: readAPIVersions})
	if Denied(err) {
		// A cluster may keep its discovery from a user whom it knows. It still lets them ask for their rights.
		_, reviewErr := c.May(WithPatience(ctx, 0), Right{Verb: "get", Resource: "namespaces"})
		if !Denied(reviewErr) {
			return reviewErr
		}
	}
	switch {
	case Denied(err) && c.hasBasicLogin():
		return fmt.Errorf("%w: the cluster does not accept the user and password that the kubeconfig or its server's URL "+
			"holds, and refuses an anonymous user", ErrNoCredentials)
	case Denied(err) && !c.sendsCredentials():
		return fmt.Errorf("%w: the kubeconfig has none, and the cluster refuses an anonymous user", ErrNoCredentials)
	case Denied(err) && strings.Contains(err.Error(), `"system:anonymous"`):
		return fmt.Errorf("%w: none reach the cluster, which refuses an anonymous user", ErrNoCredentials)
	case forbiddenOrNotFound(err):
		return fmt.Errorf("the server's URL does not lead to a Kubernetes API that the account may use: %w", err)
	}
	return err
}

func readAPIVersions(body io.Reader) error {
	var answer metav1.TypeMeta
	if err := json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&answer); err != nil {
		return err
	}
	// The second is the same document in its aggregated form.
	if answer.Kind != "APIVersions" && answer.Kind != "APIGroupDiscoveryList" {
		return fmt.Errorf("it has the kind %.64q, and not APIVersions", answer.Kind)
	}
	return nil
}

// sendsCredentials reports whether the client sends something that an API server either
// accepts or answers with 401. Without that, only a proxy can log in on its behalf.
func (c *Client) sendsCredentials() bool {
	config := c.config
	if config.CertFile != "" || len(config.CertData) > 0 {
		return true
	}
	hasToken := config.BearerToken != "" || config.BearerTokenFile != "" || config.ExecProvider != nil || config.WrapTransport != nil
	return hasToken && !c.hasBasicLogin()
}

// hasBasicLogin reports whether a user and password are sent. They take the place of any
// token, and an API server ignores them.
func (c *Client) hasBasicLogin() bool {
	return c.config.Username != "" || c.urls.Get().URL().User != nil
}
