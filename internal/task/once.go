package task

import (
	"context"
	"encoding/json"
	"time"

	"github.com/clouddriver/clouddriver/internal/kube"
)

// Mark is how far a write that must not be repeated has got.
type Mark struct {
	// Began is when it was first about to be sent, or zero.
	Began time.Time `json:"began"`
	// Before is whatever the operation needs to recall of the state before it.
	Before string `json:"before,omitempty"`
	Done   bool   `json:"done"`
}

// Marked returns the last mark under that key, from any attempt.
func (r *Run) Marked(key string) (Mark, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	marks, err := r.marks()
	return marks[key], err
}

func (r *Run) mark(ctx context.Context, key string, mark Mark) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	marks, err := r.marks()
	if err != nil {
		return err
	}
	marks[key] = mark
	encoded, err := json.Marshal(marks)
	if err != nil {
		return err
	}
	if err := r.store.SaveProgress(ctx, r.Lease, encoded); err != nil {
		return err
	}
	r.work.Progress = encoded
	return nil
}

func (r *Run) marks() (map[string]Mark, error) {
	marks := map[string]Mark{}
	if len(r.work.Progress) == 0 {
		return marks, nil
	}
	return marks, json.Unmarshal(r.work.Progress, &marks)
}

// Attempt sends a write that must not be repeated, between a record of the
// intent and one of its completion. If the answer is lost the intent remains,
// and the caller must find out from the cluster what happened before it
// attempts the write again. Before is kept in the clear.
func (r *Run) Attempt(ctx context.Context, key, before string, write func() error) error {
	earlier, err := r.Marked(key)
	if err != nil {
		return err
	}
	firstTry := earlier.Began.IsZero()
	if firstTry {
		if err := r.mark(ctx, key, Mark{Began: time.Now(), Before: before}); err != nil {
			return err
		}
	}
	err = write()
	switch {
	case err == nil:
		return r.Done(ctx, key)
	case firstTry && kube.Refused(err):
		if err := r.mark(ctx, key, Mark{}); err != nil {
			return err
		}
	}
	return err
}

// Done records that the write under that key has happened.
func (r *Run) Done(ctx context.Context, key string) error { return r.mark(ctx, key, Mark{Done: true}) }
