package task

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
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
	User        string
	// Accepted is the same on every attempt.
	Accepted time.Time
	Lease    store.Lease

	store *store.Store
	work  *store.Work
	phase string

	mu          sync.Mutex
	report      *report
	versions    []store.Version
	deployments []store.Deployment
}

func (a *attempt) newRun(phase string) *Run {
	w := a.work
	run := &Run{
		TaskID: w.ID, Key: w.ID, User: w.User, Accepted: store.Time(w.CreatedAt), Lease: a.lease,
		store: a.q.Store, work: w, phase: phase, report: &a.report,
	}
	if w.Step > 0 {
		run.Key = fmt.Sprintf("%s/%d", w.ID, w.Step)
	}
	return run
}

// Log adds a line to the task's history.
func (r *Run) Log(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log(fmt.Sprintf(format, args...))
}

func (r *Run) log(line string) {
	r.report.History = append(r.report.History, spinnaker.HistoryEntry{Phase: r.phase, Status: line})
}

// Warn notes something that the user should see though it fails nothing.
func (r *Run) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.report.Warnings, text) {
		r.report.Warnings = append(r.report.Warnings, text)
		r.log("Warning: " + text)
	}
}

// Record notes what happened to one object.
func (r *Run) Record(ref manifest.Ref, outcome apiv1.Outcome, reason string) {
	line := strings.ToUpper(string(outcome[:1])) + string(outcome[1:]) + " " + ref.String()
	if reason != "" {
		line += ": " + reason
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Changes = append(r.report.Changes, apiv1.Change{Object: ref.API(), Outcome: outcome, Reason: reason})
	r.log(line)
}

// RecordBindings notes how references were bound.
func (r *Run) RecordBindings(bindings []apiv1.Binding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Bindings = append(r.report.Bindings, bindings...)
	// Orca copies the history into the pipeline, so a name is told of once.
	told := map[[2]string]bool{}
	for _, b := range bindings {
		if key := [2]string{b.Type, b.Reference}; b.Name != b.Reference && !told[key] {
			told[key] = true
			r.log(fmt.Sprintf("Bound %s to %s: %s", b.Name, b.Reference, b.Reason))
		}
	}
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

// LoadPlan decodes the plan that an earlier attempt stored, if one did.
func (r *Run) LoadPlan(plan any) (found bool, err error) {
	if r.work.Plan == nil {
		return false, nil
	}
	if err := utiljson.Unmarshal(r.work.Plan, plan); err != nil {
		return false, fmt.Errorf("read the stored plan: %w", err)
	}
	return true, nil
}

// SavePlan commits a plan, encrypted, with the pins that it needs. It replaces
// any earlier one, and may fail with store.ErrReserved.
func (r *Run) SavePlan(ctx context.Context, plan any, pins []store.Pin) error {
	encoded, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	if err := r.store.SavePlan(ctx, r.Lease, encoded, pins, r.work.Plan != nil); err != nil {
		return err
	}
	r.work.Plan = encoded
	return nil
}
