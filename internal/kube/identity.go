package kube

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
)

const (
	identityLife = 10 * time.Minute
	// A failure that says nothing of the account's rights is soon forgotten.
	identityFailureLife = time.Second
	identityTimeout     = 3 * time.Second
)

// identity caches the answer to Client.Identity.
type identity struct {
	reads safe.Flight[string]

	mu      sync.Mutex
	uid     string
	expires time.Time
}

// Identity returns what tells this cluster from every other, whatever its URL:
// the UID of its kube-system namespace. It is "" if that cannot be read.
func (c *Client) Identity(ctx context.Context) string {
	uid, fresh := c.identity.cached()
	if !fresh {
		uid, _ = c.identity.reads.Do(ctx, "", c.readIdentity)
	}
	return uid
}

// SameCluster reports whether two clients are known to lead to one cluster. It makes no call.
func (c *Client) SameCluster(other *Client) bool {
	ours, _ := c.identity.cached()
	theirs, _ := other.identity.cached()
	return c.Server() == other.Server() || ours != "" && ours == theirs
}

func (id *identity) cached() (uid string, fresh bool) {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.uid, time.Now().Before(id.expires)
}

// readIdentity serves every waiting caller, so it runs under the context of none.
func (c *Client) readIdentity(context.Context) (string, error) {
	// Another read may have ended since the caller looked.
	if uid, fresh := c.identity.cached(); fresh {
		return uid, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), identityTimeout)
	defer cancel()
	namespace, err := c.getOnce(ctx, Builtin(manifest.Namespace).At("", metav1.NamespaceSystem))
	uid, life := "", identityLife
	if err == nil {
		uid = string(namespace.GetUID())
	} else if !forbiddenOrNotFound(err) {
		life = identityFailureLife
	}
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	c.identity.uid = uid
	c.identity.expires = time.Now().Add(life)
	return uid, nil
}
