package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/clouddriver/clouddriver/internal/safe"
)

// firstValidating is the first Kubernetes that heeds fieldValidation by default.
var firstValidating = utilversion.MajorMinor(1, 25)

const (
	versionLife        = time.Hour
	versionFailureLife = time.Minute
	versionTimeout     = 3 * time.Second
)

// serverVersion caches what the API server says of itself.
type serverVersion struct {
	reads safe.Flight[*utilversion.Version]

	mu sync.Mutex
	// known is nil until the server has told.
	known   *utilversion.Version
	expires time.Time
	// text and greeted are from the last answer to Greet.
	text    string
	greeted time.Time
}

func (c *Client) versionCall(read func(io.Reader) error) call {
	return call{method: http.MethodGet, url: c.urls.Get().AbsPath("/version"), read: read}
}

// Greet makes one small call, and fails if the API server is not answering. The
// calls that follow share its connection, where each would have opened its own.
func (c *Client) Greet(ctx context.Context) error {
	var answer []byte
	err := c.do(ctx, c.versionCall(readAll(&answer)))
	if err != nil && !forbiddenOrNotFound(err) {
		return err
	}
	c.version.noteGreeting(answer)
	return c.refuseAnonymous(ctx)
}

// refuseAnonymous fails for a client that sends no credentials to a cluster that wants some.
// Anybody may read the version, and a proxy may log in on the client's behalf, so it asks for more.
func (c *Client) refuseAnonymous(ctx context.Context) error {
	hasCredentials := c.config.BearerToken != "" || c.config.BearerTokenFile != "" || c.config.Username != "" ||
		c.config.CertFile != "" || len(c.config.CertData) > 0 || c.config.ExecProvider != nil || c.config.WrapTransport != nil
	if hasCredentials {
		return nil
	}
	var answer []byte
	err := c.do(ctx, call{method: http.MethodGet, url: c.urls.Get().AbsPath("/api"), read: readAll(&answer)})
	if Denied(err) {
		return fmt.Errorf("%w: the kubeconfig has none, and the cluster refuses an anonymous user", ErrNoCredentials)
	}
	return err
}

func (v *serverVersion) noteGreeting(answer []byte) {
	var info version.Info
	// A server may keep its version to itself.
	_ = json.Unmarshal(answer, &info)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.text = fmt.Sprintf("%.64s", info.GitVersion)
	v.greeted = time.Now().UTC()
}

// Greeting returns the version that the server gave when it last answered Greet, and when that was.
func (c *Client) Greeting() (serverVersion string, at time.Time) {
	c.version.mu.Lock()
	defer c.version.mu.Unlock()
	return c.version.text, c.version.greeted
}

// ValidationWarning says so if the cluster drops unknown fields although it is
// asked to report them. It is "" otherwise, and if the cluster's version is unknown.
func (c *Client) ValidationWarning(ctx context.Context) string {
	if c.opts.FieldValidation == metav1.FieldValidationIgnore {
		return ""
	}
	c.version.mu.Lock()
	known, fresh := c.version.known, time.Now().Before(c.version.expires)
	c.version.mu.Unlock()
	if !fresh {
		known, _ = c.version.reads.Do(ctx, "", c.readVersion)
	}
	if known == nil || known.AtLeast(firstValidating) {
		return ""
	}
	return fmt.Sprintf("the cluster of account %s runs Kubernetes %s, which cannot validate fields, "+
		"so a misspelt one is dropped in silence; validation needs %s or later",
		c.opts.Account, known, firstValidating)
}

// readVersion serves every waiting caller, so it runs under the context of none.
func (c *Client) readVersion(context.Context) (*utilversion.Version, error) {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	var told *utilversion.Version
	_, err := c.exchange(ctx, c.versionCall(func(body io.Reader) (err error) {
		var info version.Info
		if err = json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&info); err == nil {
			told, err = utilversion.ParseGeneric(info.GitVersion)
		}
		return err
	}))

	c.version.mu.Lock()
	defer c.version.mu.Unlock()
	c.version.expires = time.Now().Add(versionFailureLife)
	// A server that was built without a release's number says 0.0.0.
	if err == nil && told.Major() > 0 {
		c.version.known = told
		c.version.expires = time.Now().Add(versionLife)
	}
	return c.version.known, nil
}
