package execute

import (
	"fmt"
	"strings"

	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Report tells the task what became of each step. It returns err with how far
// the steps got, since Deck shows only that message.
func (x *Execution) Report(results []Result, err error) error {
	x.reported = append(x.reported, results...)
	cancelled := x.Task.Cancelled() != nil
	var applied, unknown, rest []string
	for _, r := range results {
		ref := r.Target.Ref()
		switch {
		case r.Done():
			x.Task.Record(ref, r.Outcome, r.Reason)
			applied = append(applied, ref.String())
			continue
		case r.Err != nil:
			x.Task.Record(ref, apiv1.Failed, r.Err.Error())
		case cancelled:
			x.Task.Record(ref, apiv1.Skipped, "the task was cancelled")
		default:
			x.Task.Record(ref, apiv1.Skipped, "another object failed first")
		}
		switch {
		case r.Removed:
			rest = append(rest, ref.String()+" (the old one has been deleted)")
		case r.Outcome == apiv1.Deleted:
			applied = append(applied, ref.String()+" (it is still being deleted)")
		case r.Outcome == apiv1.Unchanged:
			applied = append(applied, ref.String()+" (unchanged)")
		case r.Outcome != "":
			applied = append(applied, ref.String())
		case r.MayYetHappen:
			unknown = append(unknown, ref.String())
		default:
			rest = append(rest, ref.String())
		}
	}
	plain := len(results) == 0 || len(results) == 1 && !results[0].Removed && len(unknown) == 0 && !cancelled
	if err == nil || plain || task.Interrupted(err) {
		return err
	}
	if len(unknown) > 0 {
		err = fmt.Errorf("%w. Sent with no answer, and perhaps applied: %s", err, Abridged(unknown))
	}
	return fmt.Errorf("%w. Applied: %s. Not applied: %s", err, Abridged(applied), Abridged(rest))
}

// Warn tells the task of a plan's warnings.
func (x *Execution) Warn(warnings []string) {
	for _, warning := range warnings {
		x.Task.Warn("%s", warning)
	}
}

// Reported returns the results that the task has been told of.
func (x *Execution) Reported() []Result { return x.reported }

// Abridged lists the first few names.
func Abridged(names []string) string {
	const shown = 10
	switch {
	case len(names) == 0:
		return "nothing"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
