package task

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Run is an operation's handle on its task. It is safe for concurrent use.
type Run struct {
	// TaskID is the task's. Key also tells its operations apart, and marks the
	// objects that this one wrote.
	TaskID, Key string
	// Application is the one that the request named, if it named one.
	User, Application string
	// Accepted is the same on every attempt.
	Accepted time.Time
	// Lease may be used with the store once Stored has returned.
	Lease store.Lease
	// Resumed says that this is not the task's first attempt.
	Resumed bool
	// Hidden is the submission's.
	Hidden []string

	attempt *attempt
	store   *store.Store
	phase   string
	step    int
	// since is from when an earlier task's being unfinished counts as an overlap,
	// and hadRivals whether this replica had one when the operation began.
	since     time.Time
	hadRivals bool

	mu          sync.Mutex
	versions    []store.Version
	deployments []store.Deployment
	revisions   []*store.NewRevision
	// overtaken are the keys of the stalled tasks that AwaitTurn went past.
	overtaken []keySet
	// elsewhere are the earlier, unfinished tasks of other accounts that share a key.
	elsewhere []store.Peer

	planMu sync.Mutex
	// plan is an earlier attempt's, until it is replaced.
	plan store.Blob
	// pinned says that the task may have pins.
	pinned bool

	marksMu sync.Mutex
	// progress is an earlier attempt's marks, and marks all of them once decoded.
	progress []byte
	marks    map[string]Mark
}

func (a *attempt) newRun(phase string) *Run {
	w := a.work
	run := &Run{
		TaskID: w.ID, Key: w.ID, User: w.User, Application: w.Application, Accepted: store.Time(w.CreatedAt), Lease: a.lease,
		Resumed: w.Attempt > 1, Hidden: a.hidden,
		attempt: a, store: a.q.Store, phase: phase, step: w.Step,
		since: store.Time(w.CreatedAt), hadRivals: len(a.localRivals()) > 0,
		plan: w.Plan, pinned: w.Attempt > 1, progress: w.Progress,
	}
	w.Plan, w.Progress = nil, nil
	if w.Step > 0 {
		run.Key = fmt.Sprintf("%s/%d", w.ID, w.Step)
		run.since = run.store.Now()
	}
	return run
}

// ending returns what the operation has asked to have stored.
func (r *Run) ending() store.Ending {
	r.planMu.Lock()
	defer r.planMu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	return store.Ending{Step: r.step, Versions: r.versions, Deployments: r.deployments, Revisions: r.revisions, Unpinned: !r.pinned}
}

// Stored returns once the task is committed, which its first operation does not
// wait for. If it never will be, the error is one for which Interrupted is true.
// Writes through a Run, and writes to a cluster, call it by themselves.
func (r *Run) Stored(ctx context.Context) error { return r.attempt.awaitStored(ctx) }

// Log adds a line to the task's history.
func (r *Run) Log(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	r.attempt.journal.write(func(to *report) { r.log(to, line) })
}

// Progress adds a line to the history that is dropped when the operation ends.
func (r *Run) Progress(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	r.attempt.journal.write(func(to *report) {
		to.ProgressLines = append(to.ProgressLines, len(to.History))
		r.log(to, line)
	})
}

func (r *Run) log(to *report, line string) {
	to.History = append(to.History, spinnaker.HistoryEntry{Phase: r.phase, Status: line})
}

// Warn notes something that the user should see though it fails nothing.
func (r *Run) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !r.attempt.journal.firstWarning(text) {
		return
	}
	r.attempt.journal.write(func(to *report) {
		to.Warnings = append(to.Warnings, text)
		r.log(to, "Warning: "+text)
	})
}

// Record notes what happened to one object.
func (r *Run) Record(ref manifest.Ref, outcome apiv1.Outcome, reason string) {
	line := strings.ToUpper(string(outcome[:1])) + string(outcome[1:]) + " " + ref.String()
	if reason != "" {
		line += ": " + reason
	}
	r.attempt.journal.write(func(to *report) {
		to.Changes = append(to.Changes, apiv1.Change{Object: ref.API(), Outcome: outcome, Reason: reason})
		r.log(to, line)
	})
}

// RecordBindings notes how references were bound.
func (r *Run) RecordBindings(bindings []apiv1.Binding) {
	r.attempt.journal.write(func(to *report) {
		to.Bindings = append(to.Bindings, bindings...)
		// Orca copies the history into the pipeline, so a name is told of once.
		told := map[[2]string]bool{}
		for _, b := range bindings {
			if key := [2]string{b.Type, b.Reference}; b.Name != b.Reference && !told[key] {
				told[key] = true
				r.log(to, fmt.Sprintf("Bound %s to %s: %s", b.Name, b.Reference, b.Reason))
			}
		}
	})
}

// SaveVersions has those rows stored when the operation ends, well or badly.
func (r *Run) SaveVersions(versions ...store.Version) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions = append(r.versions, versions...)
}

// SaveDeployment has that row stored when the operation ends.
func (r *Run) SaveDeployment(d store.Deployment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deployments = append(r.deployments, d)
}

// NewRevision returns the start of the operation's line in the history.
func (r *Run) NewRevision(operation string) store.Revision {
	w := r.attempt.work
	line := store.Revision{
		ID: w.ID, Operation: operation, Account: w.Account, Application: w.Application,
		User: w.User, Proof: w.Proof, Execution: w.Execution, CreatedAt: w.CreatedAt, Outcome: apiv1.RevisionApplied,
	}
	if r.step > 0 {
		line.ID = fmt.Sprintf("%s.%04d", w.ID, r.step)
	}
	return line
}

// SaveRevision has that line stored when the operation ends, well or badly. The task
// names its first line. Any other gets an id that sorts before the next operation's.
func (r *Run) SaveRevision(line *store.NewRevision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.revisions); n > 0 {
		line.ID = fmt.Sprintf("%s.%04d.%04d", r.TaskID, r.step, n)
	} else {
		r.attempt.journal.write(func(to *report) { to.Revision = line.ID })
	}
	r.revisions = append(r.revisions, line)
}

// LoadPlan decodes the plan that an earlier attempt stored, if one did and
// SavePlan has not replaced it.
func (r *Run) LoadPlan(plan any) (found bool, err error) {
	r.planMu.Lock()
	defer r.planMu.Unlock()
	if r.plan == nil {
		return false, nil
	}
	text, err := r.plan.JSON()
	if err == nil {
		err = utiljson.Unmarshal(text, plan)
	}
	if err != nil {
		return false, fmt.Errorf("read the stored plan: %w", err)
	}
	return true, nil
}

// SavePlan commits a plan, encrypted, with the pins that it needs. It replaces
// any earlier one, and may fail with store.ErrReserved.
func (r *Run) SavePlan(ctx context.Context, plan any, pins []store.Pin) error {
	encoded, err := store.Encode(plan)
	if err != nil {
		return err
	}
	if err := r.Stored(ctx); err != nil {
		return err
	}
	r.planMu.Lock()
	defer r.planMu.Unlock()
	replacing := r.pinned
	// A call that is cut short may commit all the same.
	r.pinned = r.pinned || len(pins) > 0
	if err := r.store.SavePlan(ctx, r.Lease, encoded, pins, replacing); err != nil {
		return err
	}
	r.plan = nil
	r.Advance()
	return nil
}
