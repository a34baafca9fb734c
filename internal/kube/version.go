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
}

func (c *Client) versionCall(read func(io.Reader) error) call {
	return call{method: http.MethodGet, url: c.urls.Get().AbsPath("/version"), read: read}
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
