package execute

import (
	"context"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// decideAll decides every step before any is acted on, so that a precondition
// which fails leaves the cluster as it was.
func (x *Execution) decideAll(ctx context.Context, states []*state) error {
	panicked := safe.Each(states, kube.Parallelism, func(_ int, s *state) error {
		s.Err = x.decide(ctx, s)
		return nil
	})
	return worst(panicked, states)
}

// decide works out what a step has to do, from its object as it is now.
func (x *Execution) decide(ctx context.Context, s *state) (err error) {
	epoch := x.epoch.Load()
	if s.decided && s.epoch == epoch {
		return nil
	}
	s.epoch = epoch
	if !s.read {
		if s.Before, err = x.Client.Get(ctx, s.Target); err != nil {
			return err
		}
	}
	s.read, s.write, s.deletes, s.awaits = false, nil, false, false
	live := s.Before
	done, err := x.doneOnce(s)
	switch {
	case err != nil || done, live == nil && s.MayBeGone:
	case s.Action == Delete:
		s.deletes = live != nil && live.GetUID() == s.UID
		if s.deletes && s.Decide != nil {
			_, err = s.Decide(live)
		}
	case s.Action == Create && live != nil && !s.Replaces:
		err = fmt.Errorf("the name of %s has been taken: %w", s.Target, ErrStale)
	case s.Action == Create:
		s.deletes = live != nil
		s.write, err = s.Decide(live)
	case s.Action == Patch && live == nil:
		err = fault.New(fault.NotFound, "%s does not exist in account %s", s.Target, x.Account.Name)
	case s.Action == Apply && !s.Shared && isTerminating(live):
		// A change to a terminating object would go with it.
		s.awaits = true
		s.write, err = s.Decide(nil)
	default:
		s.write, err = s.Decide(live)
	}
	if err == nil && x.Task != nil {
		err = x.putInOrder(ctx, s)
	}
	s.decided = err == nil
	return err
}

// putInOrder refuses a step that a later task has overtaken, and marks the write
// of one that has not been.
func (x *Execution) putInOrder(ctx context.Context, s *state) error {
	if !s.pending() {
		x.noteEarlierWrite(s)
		return nil
	}
	if err := x.checkOrder(ctx, s); err != nil || s.write == nil || s.write.Repair {
		return err
	}
	if x.laterWriter(s.Before) == "" {
		s.write.Note(manifest.ChangedBy, x.Task.Key)
	}
	if s.Once != "" {
		s.write.Note(manifest.WrittenBy, x.Task.Key)
	}
	for key, value := range s.Notes {
		s.write.Note(key, value)
	}
	return nil
}

// laterWriter returns the task that last changed live, if it was accepted after this one.
func (x *Execution) laterWriter(live *manifest.Object) string {
	if id := manifest.TaskIn(live, manifest.ChangedBy); x.Task.Precedes(id) {
		return id
	}
	return ""
}

// checkOrder asks the object, which outlives a restored database and is the same
// for every account, and then the store, which also knows of deletes.
func (x *Execution) checkOrder(ctx context.Context, s *state) (err error) {
	if s.Shared {
		return nil
	}
	later := ""
	// What a later task did to an object that this one is replacing goes with it.
	if !s.Replaces || !isTerminating(s.Before) {
		later = x.laterWriter(s.Before)
	}
	if later == "" {
		later, err = x.Task.OvertakenBy(ctx, Key(s.Target.Ref()))
	}
	if later == "" {
		return err
	}
	return Superseded(s.Target.Ref(), later)
}

// Superseded is the error of a task that a later one has overtaken.
func Superseded(ref manifest.Ref, laterTask string) error {
	return fault.New(fault.Conflict, "superseded: task %s was accepted later and has already taken effect on %s, so this one leaves it alone",
		laterTask, ref)
}

// noteEarlierWrite gives a step the outcome of an earlier try, plan or attempt.
func (x *Execution) noteEarlierWrite(s *state) {
	ours := func(note string) bool { return manifest.Annotation(s.Before, note) == x.Task.Key }
	switch {
	case s.Outcome != "":
		return
	case s.Action == Delete:
		s.Outcome = apiv1.Deleted
	case x.written[s.Target] != "":
		s.Outcome = x.written[s.Target]
	case s.Action == Create, s.Action == Apply && (ours(manifest.WrittenBy) || s.New && ours(manifest.ChangedBy)):
		s.Outcome = apiv1.Created
	case ours(manifest.ChangedBy), ours(manifest.WrittenBy):
		s.Outcome = apiv1.Configured
	default:
		return
	}
	s.Object, s.At = s.Before, x.executor.Store.Now()
}

// doneOnce reports whether a write that must not be repeated has been made. It
// fails if the answer to one was lost, and the object cannot tell either.
func (x *Execution) doneOnce(s *state) (bool, error) {
	if s.Once == "" || x.Task == nil {
		return false, nil
	}
	mark, err := x.Task.Marked(s.Once)
	switch {
	case err != nil:
		return false, err
	case mark.Done || manifest.Annotation(s.Before, manifest.WrittenBy) == x.Task.Key:
		return true, nil
	case mark.Began.IsZero():
		return false, nil
	case s.Action == Create && (s.Before != nil || s.mayHaveRemovedItself(mark.Began)):
		return false, fault.New(fault.Conflict, "outcome unknown: the answer to creating %s was lost, and it may have run and been removed since; "+
			"check before running it again", s.Target)
	case s.Action == Patch && s.Before != nil && mark.Before != s.lastOnceWriter():
		return false, fault.New(fault.Conflict, "outcome unknown: the answer to patching %s was lost, and something else has changed it since; "+
			"check before patching it again", s.Target)
	}
	return false, nil
}

// lastOnceWriter identifies the object, and the last write to it that was not to be repeated.
func (s *state) lastOnceWriter() string {
	if s.Before == nil {
		return ""
	}
	return string(s.Before.GetUID()) + " " + manifest.Annotation(s.Before, manifest.WrittenBy)
}

func (s *state) mayHaveRemovedItself(created time.Time) bool {
	const clockSkew = 2 * time.Second
	return s.Lifetime != nil && time.Since(created)+clockSkew >= *s.Lifetime
}
