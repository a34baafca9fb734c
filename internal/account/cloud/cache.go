package cloud

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/clouddriver/clouddriver/internal/safe"
)

const (
	fetchTimeout = 20 * time.Second
	// Credentials are renewed in the background from renewBefore their end, and are not
	// used within safetyMargin of it. Short-lived ones get half and a tenth of their life instead.
	renewBefore, safetyMargin = 5 * time.Minute, 10 * time.Second
	// retryAfter is how long a failure answers for every call.
	retryAfter = 3 * time.Second
	// replaceEvery keeps a cluster that refuses every token from swamping the provider.
	replaceEvery = 30 * time.Second
)

// expiring is a credential and its end.
type expiring[T any] struct {
	value   T
	expires time.Time
}

// fetcher gets a credential. Refused says that a cluster has refused what was made from the last one.
type fetcher[T any] func(ctx context.Context, refused bool) (expiring[T], error)

// cache holds one credential, and fetches one at a time.
type cache[T any] struct {
	id      string
	fetch   fetcher[T]
	fetches safe.Flight[expiring[T]]

	mu                   sync.Mutex
	held                 expiring[T]
	renewAt, usableUntil time.Time
	// round counts the fetches that have ended. Failure and endedAt are the last one's.
	round   int
	failure error
	endedAt time.Time
	// replacedAt and replacedRound are those of the last refusal that was heeded.
	replacedAt    time.Time
	replacedRound int
}

var (
	cachesMu sync.Mutex
	// caches has a weak.Pointer to each cache that some account uses.
	caches = map[string]any{}
	// idKey keeps an id from confirming a guess at a secret.
	idKey = []byte(rand.Text())
)

// shared returns the one cache for an identity, which must hold all that fetch depends on.
func shared[T any](fetch fetcher[T], identity ...any) *cache[T] {
	digest := hmac.New(sha256.New, idKey)
	_, _ = fmt.Fprintf(digest, "%#v", identity)
	id := hex.EncodeToString(digest.Sum(nil))

	cachesMu.Lock()
	defer cachesMu.Unlock()
	known, _ := caches[id].(weak.Pointer[cache[T]])
	if c := known.Value(); c != nil {
		return c
	}
	c := &cache[T]{id: id, fetch: fetch}
	pointer := weak.Make(c)
	caches[id] = pointer
	runtime.AddCleanup(c, func(id string) {
		cachesMu.Lock()
		defer cachesMu.Unlock()
		if caches[id] == any(pointer) {
			delete(caches, id)
		}
	}, id)
	return c
}

func (c *cache[T]) last() expiring[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held
}

// get waits for the provider only if it has nothing usable.
func (c *cache[T]) get(ctx context.Context) (expiring[T], error) {
	c.mu.Lock()
	now := time.Now()
	held, round, failure := c.held, c.round, c.failure
	usable := now.Before(c.usableUntil)
	justFailed := failure != nil && now.Sub(c.endedAt) < retryAfter
	due := usable && !justFailed && !now.Before(c.renewAt)
	if due {
		c.renewAt = now.Add(retryAfter)
	}
	c.mu.Unlock()

	if due {
		// A failure is kept, and is reported once the credential has run out.
		safe.Go(func() { _, _ = c.renew(context.Background(), round, false) })
	}
	switch {
	case usable:
		return held, nil
	case justFailed:
		return expiring[T]{}, failure
	}
	return c.renew(ctx, round, false)
}

// replace waits for a fresh credential. Other callers use the old one meanwhile, and
// still do if there is no other, since their clusters may well accept it.
func (c *cache[T]) replace(ctx context.Context) {
	c.mu.Lock()
	if time.Since(c.replacedAt) >= replaceEvery {
		c.replacedAt = time.Now()
		c.replacedRound = c.round
	}
	round := c.replacedRound
	c.mu.Unlock()
	_, _ = c.renew(ctx, round, true)
}

// source is get for the fetcher of a credential that is made from this one.
func (c *cache[T]) source(ctx context.Context, refused bool) (expiring[T], error) {
	if refused {
		c.replace(ctx)
	}
	return c.get(ctx)
}

// renew fetches, unless a fetch has ended since that round.
func (c *cache[T]) renew(ctx context.Context, round int, refused bool) (expiring[T], error) {
	return c.fetches.Do(ctx, fmt.Sprint(round), func(context.Context) (expiring[T], error) {
		c.mu.Lock()
		held, failure, overtaken := c.held, c.failure, c.round != round
		c.mu.Unlock()
		if overtaken {
			return held, failure
		}
		// A caller's context would lend the provider's calls its traces and guards.
		ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
		defer cancel()
		fresh, err := c.fetch(ctx, refused)
		c.keep(fresh, err)
		return fresh, err
	})
}

func (c *cache[T]) keep(fresh expiring[T], err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.round++
	c.failure = err
	c.endedAt = now
	if err != nil {
		return
	}
	life := fresh.expires.Sub(now)
	if life <= 0 {
		// This machine's clock is ahead, which must not cost a fetch for each call.
		life = retryAfter
	}
	c.held = fresh
	c.renewAt = now.Add(life - min(renewBefore, life/2))
	c.usableUntil = now.Add(life - min(safetyMargin, life/10))
}
