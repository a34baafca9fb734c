package task

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// report is what a task has to say for itself. It is stored in the clear.
type report struct {
	History  []spinnaker.HistoryEntry `json:"history,omitempty"`
	Changes  []apiv1.Change           `json:"changes,omitempty"`
	Bindings []apiv1.Binding          `json:"bindings,omitempty"`
	Warnings []string                 `json:"warnings,omitempty"`
	Error    string                   `json:"error,omitempty"`
	Revision string                   `json:"revision,omitempty"`
	// ProgressLines are the places in History, in order, of lines that only show progress.
	ProgressLines []int `json:"passing,omitempty"`
	audience
}

func decodeReport(stored store.Blob) (r report, err error) {
	text, err := stored.JSON()
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

func (r *report) dropProgress() {
	if len(r.ProgressLines) == 0 {
		return
	}
	kept := r.ProgressLines[0]
	for i := kept; i < len(r.History); i++ {
		if _, isProgress := slices.BinarySearch(r.ProgressLines, i); !isProgress {
			r.History[kept] = r.History[i]
			kept++
		}
	}
	r.History, r.ProgressLines = r.History[:kept], nil
}

func (r *report) fail(phase string, failure error) {
	r.Error = failure.Error()
	r.History = append(slices.Clip(r.History), spinnaker.HistoryEntry{Phase: phase, Status: "Failed: " + r.Error})
}

// journal is the report of a running task. It is safe for concurrent use.
//
// A later attempt starts from what finished operations reported, and never from
// a flushed report, so an operation that runs again lists nothing twice.
type journal struct {
	mu    sync.Mutex
	whole report
	// finished is the part of whole that finished operations wrote.
	finished report
	warned   map[string]bool
	// unflushed says that the store lacks some of whole.
	unflushed bool
	ledger    ownership.Ledger
	// application is the one that the task names.
	application string
}

// write makes a change to the report.
func (j *journal) write(change func(*report)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.whole)
	j.unflushed = true
}

func (j *journal) belongTo(application string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.application = application
}

// firstWarning reports whether the task has not had that warning before.
func (j *journal) firstWarning(text string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.warned == nil {
		j.warned = map[string]bool{}
	}
	first := !j.warned[text]
	j.warned[text] = true
	return first
}

// restore adds what a finished operation reported.
func (j *journal) restore(stored store.Blob) error {
	part, err := decodeReport(stored)
	if err != nil {
		return err
	}
	for _, text := range part.Warnings {
		j.firstWarning(text)
	}
	j.write(func(r *report) {
		r.History = append(r.History, part.History...)
		r.Changes = append(r.Changes, part.Changes...)
		r.Bindings = append(r.Bindings, part.Bindings...)
		r.Warnings = append(r.Warnings, part.Warnings...)
		r.Revision = part.Revision
		r.audience = r.merge(part.audience)
	})
	j.endOperation(nil)
	return nil
}

// endOperation returns what has been reported since its last call. It is told
// of the operation's failure, if any, for the names in it.
func (j *journal) endOperation(failure error) report {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.whole.dropProgress()
	own := j.unfinished()
	if failure != nil {
		own.Error = failure.Error()
	}
	own.audience = audienceOf(own, j.application, &j.ledger)
	own.Picked, own.Named = j.whole.Picked, j.whole.Named[len(j.finished.Named):]
	j.whole.audience = j.whole.merge(audience{Applications: own.Applications, Claims: own.Claims})
	j.finished = j.whole
	return own
}

// unfinished needs j.mu.
func (j *journal) unfinished() report {
	return report{
		History:  j.whole.History[len(j.finished.History):],
		Changes:  j.whole.Changes[len(j.finished.Changes):],
		Bindings: j.whole.Bindings[len(j.finished.Bindings):],
		Warnings: j.whole.Warnings[len(j.finished.Warnings):],
		Revision: j.whole.Revision,
	}
}

// report returns what finished operations have reported.
func (j *journal) report() report {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.finished
}

func (j *journal) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.whole, j.finished = report{}, report{}
}

// takeUnflushed returns the whole report, or nil if it has not changed.
func (j *journal) takeUnflushed() (store.Blob, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.unflushed {
		return nil, nil
	}
	j.unflushed = false
	flushed := j.whole
	flushed.audience = flushed.merge(audienceOf(j.unfinished(), j.application, &j.ledger))
	return store.Encode(flushed)
}

const flushEvery = time.Second

// flushReports stores the reports that have changed, one at a time so that it
// never takes more than one connection from the tasks themselves.
func (q *Queue) flushReports(ctx context.Context) {
	for _, a := range q.leaseHolders(flushEvery) {
		began := time.Now()
		if began.Before(a.nextFlush) || a.ctx.Err() != nil {
			continue
		}
		encoded, err := a.journal.takeUnflushed()
		if encoded == nil || err != nil {
			continue
		}
		err = q.Store.SaveReport(ctx, a.lease, encoded)
		if err != nil && !errors.Is(err, store.ErrLeaseLost) {
			a.journal.write(func(*report) {})
			a.log.Debug("cannot store the task's progress", "error", err)
		}
		a.nextFlush = began.Add(flushEvery * 9 / 10)
		if a.size > heavyAbove {
			a.nextFlush = began.Add(max(5*flushEvery, 10*time.Since(began)))
		}
	}
}
