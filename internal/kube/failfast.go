package kube

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
)

const (
	// suspectAfter is how long a read goes unanswered before the cluster is probed,
	// and answerWithin how long the probe has, unless the cluster is always slow.
	suspectAfter = time.Second
	answerWithin = 2 * time.Second
	// recoveryWait is what one read at a time waits for a silent cluster's return.
	recoveryWait = 500 * time.Millisecond
	// silenceLasts is how long a probe's verdict stands.
	silenceLasts = 15 * time.Second
)

// fastReads holds the reads under FailFast, and ends them together if the cluster is silent.
type fastReads struct {
	mu    sync.Mutex
	reads map[context.Context]context.CancelCauseFunc
	// answered and unanswered are when a call last ended with an answer, and without.
	answered, unanswered time.Time
	// verdict says why the cluster counted as silent at judged. An answer clears it.
	verdict error
	judged  time.Time
	// probing says that a probe has yet to give its verdict.
	probing bool
	// usual is how long a probe takes, if that has proved to be long.
	usual time.Duration
}

// FailFast is for reads whose caller has few threads and will ask again. Its
// context ends once the cluster has been silent for about 3 s, and has ended
// already if that is known. A cluster that answers other calls is not silent.
func (c *Client) FailFast(ctx context.Context) (_ context.Context, done func()) {
	h := &c.fastReads
	ctx, cancel := context.WithCancelCause(WithPatience(ctx, time.Second))
	if h.silence() != nil {
		c.awaitRecovery()
	}
	if verdict := h.silence(); verdict != nil {
		cancel(verdict)
		return ctx, func() {}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reads == nil {
		h.reads = map[context.Context]context.CancelCauseFunc{}
	}
	h.reads[ctx] = cancel
	began := time.Now()
	var timer *time.Timer
	timer = safe.After(suspectAfter, func() {
		c.probeUnlessAnswered(time.Now().Add(-suspectAfter))
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() == nil {
			timer.Reset(suspectAfter / 4)
		}
	})
	return ctx, func() {
		cancel(nil)
		h.mu.Lock()
		timer.Stop()
		delete(h.reads, ctx)
		unanswered := h.unanswered.After(began)
		h.mu.Unlock()
		if unanswered {
			// Refused connections end a read before it is suspected, but retries take time too.
			c.probeUnlessAnswered(began)
		}
	}
}

// silence returns the verdict that stands, or nil.
func (h *fastReads) silence() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.judged) > silenceLasts {
		return nil
	}
	return h.verdict
}

func (h *fastReads) record(answered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !answered {
		h.unanswered = time.Now()
		return
	}
	h.answered = time.Now()
	h.verdict = nil
}

// awaitRecovery waits a moment for a probe, if it was the one to start it.
func (c *Client) awaitRecovery() {
	if judged := c.probeUnlessAnswered(time.Now()); judged != nil {
		select {
		case <-judged:
		case <-time.After(recoveryWait):
		}
	}
}

// probeUnlessAnswered starts a probe, and returns a channel that closes with its
// verdict. It returns nil if one is running, or a call has had an answer since then.
func (c *Client) probeUnlessAnswered(since time.Time) <-chan struct{} {
	h := &c.fastReads
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.probing || h.answered.After(since) {
		return nil
	}
	h.probing = true
	began, limit := time.Now(), max(answerWithin, 2*h.usual)
	judged := make(chan struct{})
	var once sync.Once
	judge := func(cause error) {
		once.Do(func() {
			h.judge(began,
				fault.New(fault.Unavailable, "the API server of account %s does not answer: %w", c.opts.Account, cause))
			close(judged)
		})
	}
	overdue := safe.After(limit, func() { judge(fault.New(fault.Unavailable, "a probe got no reply within %s", limit)) })
	safe.Go(func() {
		defer overdue.Stop()
		took, err := c.readFromStorage()
		judge(err)
		if err == nil && took > answerWithin {
			// Only a second probe tells a slow cluster from one that has just woken.
			took, err = c.readFromStorage()
		}
		if err == nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.usual = took
		}
	})
	return judged
}

// judge ends a probe, and every read if nothing has been answered since it began.
func (h *fastReads) judge(began time.Time, verdict error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probing = false
	if h.answered.After(began) {
		return
	}
	h.verdict = verdict
	h.judged = time.Now()
	for _, cancel := range h.reads {
		cancel(verdict)
	}
}

// readFromStorage fails only if nothing answers. It asks for an object, because an
// API server whose storage hangs still tells its version.
func (c *Client) readFromStorage() (took time.Duration, err error) {
	t := Builtin(manifest.ConfigMap).At(c.opts.Namespace, "kube-root-ca.crt")
	began := time.Now()
	status, err := c.exchange(context.Background(), call{
		method: http.MethodGet, url: c.url(t, ""), target: t, read: readAll(new([]byte)),
	})
	if status == 0 {
		return 0, err
	}
	c.fastReads.record(true)
	return time.Since(began), nil
}
