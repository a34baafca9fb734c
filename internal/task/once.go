package task

import (
	"context"
	"encoding/json"
	"maps"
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
	r.marksMu.Lock()
	defer r.marksMu.Unlock()
	err := r.decodeMarks()
	return r.marks[key], err
}

func (r *Run) mark(ctx context.Context, key string, mark Mark) error {
	if err := r.Stored(ctx); err != nil {
		return err
	}
	r.marksMu.Lock()
	defer r.marksMu.Unlock()
	if err := r.decodeMarks(); err != nil {
		return err
	}
	marks := maps.Clone(r.marks)
	marks[key] = mark
	encoded, err := json.Marshal(marks)
	if err != nil {
		return err
	}
	if err := r.store.SaveProgress(ctx, r.Lease, encoded); err != nil {
		return err
	}
	r.marks = marks
	return nil
}

func (r *Run) decodeMarks() error {
	if r.marks != nil {
		return nil
	}
	marks := map[string]Mark{}
	if len(r.progress) > 0 {
		if err := json.Unmarshal(r.progress, &marks); err != nil {
			return err
		}
	}
	r.marks = marks
	return nil
}

// WriteOnce sends a write that must not be repeated, between a record of the
// intent and one of its completion. If the answer is lost the intent remains,
// and the caller must find out from the cluster what happened before it
// sends the write again. Before is kept in the clear.
func (r *Run) WriteOnce(ctx context.Context, key, before string, write func() error) error {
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
