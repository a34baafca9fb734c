package summary

import (
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Cause says what began a stretch of a workload's history. Only the stretch's first row has one.
type Cause struct {
	// First says that it had none before.
	First bool `json:"first,omitzero"`
	// Outside says that its template changed, and not through this service.
	Outside bool `json:"outside,omitzero"`
	// Configs are those whose content changed under the same name.
	Configs []Use `json:"configs,omitzero"`
	// Pods says that it began to run something else.
	Pods bool `json:"pods,omitzero"`
}

// stretch tells one stretch of a workload's history from the next. Before is that of the
// last one, or "". Pods that come and go make no new stretch, unless they run something else.
func (w *Workload) stretch(before string) string {
	wanted := revision.Hash(w.Wanted.fingerprint(), w.Spec)
	running := w.runningFingerprint()
	if running == "" && strings.HasPrefix(before, wanted) && (w.Replicas > 0 || !w.Kind.Can(manifest.HasReplicas)) {
		return before
	}
	return wanted + running
}

// runningFingerprint is empty if no pod is ready.
func (w *Workload) runningFingerprint() string {
	serves := map[string]bool{}
	for _, rev := range w.Running {
		if fingerprint := w.TemplateOf(rev).fingerprint(); rev.Ready > 0 {
			serves[fingerprint] = serves[fingerprint] || !rev.Disabled
		}
	}
	if len(serves) == 0 {
		return ""
	}
	var parts []string
	for _, fingerprint := range slices.Sorted(maps.Keys(serves)) {
		parts = append(parts, fingerprint)
		if !serves[fingerprint] {
			parts = append(parts, "disabled")
		}
	}
	return revision.Hash(parts...)
}

// condition tells the rows of one stretch apart, so that none outlasts the health that it states.
// It leaves out the number of pods, or an autoscaler would flood the history.
func (w *Workload) condition(health apiv1.Health) string {
	parts := []string{string(health)}
	for _, use := range w.Wanted.Configs {
		parts = append(parts, use.SupersededBy)
	}
	if health != apiv1.HealthStable && w.runningFingerprint() == "" {
		parts = append(parts, "none ready")
	}
	// The row's text holds 80 bytes, of which the stretch takes 64.
	return revision.Hash(parts...)[:12]
}

// historyRow returns the workload's open row of the history. Last is the one that is stored, if any.
func (w *Workload) historyRow(last store.IndexRow) store.IndexRow {
	lastStretch, lastCondition, _ := strings.Cut(last.Text, " ")
	stretch := w.stretch(lastStretch)
	text := stretch + " " + w.condition(w.Health)
	goesOn := stretch == lastStretch && last.Application == Fold(w.Application)
	// A stable workload that waits for more pods, while others serve, is only being scaled.
	scales := w.Health == apiv1.HealthProgressing && w.runningFingerprint() != "" && lastCondition == w.condition(apiv1.HealthStable)
	if goesOn && (text == last.Text || scales) {
		return last
	}
	entry := *w
	switch before, err := WorkloadOf(last); {
	case err != nil:
		entry.Cause = &Cause{First: true}
	case !goesOn:
		entry.Cause = w.causeAfter(before)
	}
	row := rowOf(w.Ref, w.Application, &entry)
	row.Text = text
	return row
}

func (w *Workload) causeAfter(before *Workload) *Cause {
	cause := &Cause{Pods: w.runningFingerprint() != before.runningFingerprint()}
	// Each of our writes leaves a later mark than it found.
	changed := w.Spec != before.Spec || w.Borrows == nil && w.Wanted.Runs() != before.Wanted.Runs()
	cause.Outside = changed && w.ChangedBy <= before.ChangedBy
	for _, use := range w.Wanted.Configs {
		i := slices.IndexFunc(before.Wanted.Configs, use.names)
		if i >= 0 && use.Digest != before.Wanted.Configs[i].Digest && !use.Unreadable && !before.Wanted.Configs[i].Unreadable {
			cause.Configs = append(cause.Configs, use)
		}
	}
	return cause
}
