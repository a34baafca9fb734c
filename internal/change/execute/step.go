// Package execute carries out plans. It is the only code that writes to a cluster.
//
//	gather facts → plan → rehearse, and commit the plan → steps
//
// What the cluster would refuse fails the task before its first write, unless an
// earlier step may cure the refusal. A step can be done again, by this attempt
// or a later one, without a second effect. No step undoes the work of a task
// that was accepted later. What has been written when a step fails stays.
package execute

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// ErrStale says that the cluster is no longer as the plan assumed, and that a
// new plan would do better.
var ErrStale = errors.New("the cluster has changed since the plan was made")

// Action is what a step does to its object.
type Action int

// The actions.
const (
	// Apply creates the object or changes it.
	Apply Action = iota
	// Create makes a new object, whose making is itself the effect, such as a Job.
	Create
	// Patch changes an object that exists.
	Patch
	// Delete deletes the object with the step's UID.
	Delete
)

// Step is one thing to do to one object.
type Step struct {
	Action Action
	Target kube.Target
	// Wave counts up from 0. Change.EndOfWave comes between one and the next.
	Wave int
	// Tier orders the steps, and counts on from wave to wave. Those of one tier go side by side,
	// other than the ones marked InOrder, which go one after another.
	Tier    int
	InOrder bool
	// Reason is recorded with the step's outcome.
	Reason string

	// Decide is pure. It returns the write to send, or nil if there is nothing to
	// do, or an error if the step's preconditions do not hold. Live is nil if the
	// object is absent. A Delete needs no Decide, and heeds only its error.
	Decide func(live *manifest.Object) (*kube.Write, error)
	// Trial, if set, is rehearsed in place of a write that follows the object's
	// removal. It leaves out what the old object holds until then, such as a port.
	Trial func(old *manifest.Object) *kube.Write
	// Notes are annotations to set even if nothing else changes.
	Notes map[string]string
	// Wait, if set, follows the tier's writes, unless the step changed nothing.
	// It holds no worker. WaitsFor ends the words "waiting for".
	Wait     func(context.Context) error
	WaitsFor string

	// Once names a write that must not be repeated, in the task's stored progress.
	Once string
	// Lifetime, if set, is how soon a created object may remove itself.
	Lifetime *time.Duration
	// Replaces lets a Create first delete what has the name.
	Replaces bool
	// MayBeGone lets a Patch succeed when its object no longer exists.
	MayBeGone bool
	// Shared marks a version, which tasks may deploy in any order.
	Shared bool
	// New says that the object was absent when the plan was made, and NewKind that
	// an earlier step defines its kind.
	New, NewKind bool

	// UID and Options are a Delete's.
	UID     types.UID
	Options kube.DeleteOptions
}

// Result is what became of a step.
type Result struct {
	Step
	// Outcome is empty if the step was not carried out.
	Outcome apiv1.Outcome
	// Before is the object as last read, and Object as the step left it or, in a
	// preview, would. Either may be nil.
	Before, Object *manifest.Object
	Err            error
	// At is when the step ended.
	At time.Time
	// Removed says that a Create has deleted the object that had its name.
	Removed bool
	// MayYetHappen says that a write or a delete was sent and got no answer.
	MayYetHappen bool
	// Unchecked, if set, is why the cluster could not judge the step in a rehearsal.
	Unchecked *Doubt
}

// Done reports whether the step has been carried out.
func (r *Result) Done() bool { return r.Outcome != "" && r.Err == nil }

// state is a step on its way to a result.
type state struct {
	Result
	// read says that Before is up to date, and decided that the rest follows from it.
	read, decided bool
	// write is to be sent, after a delete or after a wait for the object to go.
	write           *kube.Write
	deletes, awaits bool
	// epoch is the execution's when the step was decided.
	epoch int64
	// outlivedOld says that an object of the step's name has gone while it waited.
	outlivedOld bool
	// busy says that the object keeps changing, so a delete names only its UID.
	busy bool
	// keptUID is the UID of the object, if another task has tried to delete it.
	keptUID string
}

// pending reports whether the step has anything to do to its object.
func (s *state) pending() bool { return s.write != nil || s.deletes }

func (s *state) onlyRepairs() bool { return s.write != nil && s.write.Repair }

func resultsOf(states []*state) []Result {
	results := make([]Result, len(states))
	for i, s := range states {
		results[i] = s.Result
	}
	return results
}

// patchesTerminating reports whether the step changes an object that is being deleted.
func (s *state) patchesTerminating() bool { return s.Action == Patch && isTerminating(s.Before) }

func isTerminating(live *manifest.Object) bool {
	return live != nil && live.GetDeletionTimestamp() != nil
}
