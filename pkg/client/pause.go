package client

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// PausedError holds the Argo Rollouts that go no further until someone promotes
// them, as the operation "resumeRolloutManifest" does.
type PausedError struct {
	// Manifests are as last read. Status.Stable.Message says where each waits.
	Manifests []spinnaker.Manifest
}

func (e *PausedError) Error() string {
	var parts []string
	for _, m := range e.Manifests {
		parts = append(parts, fmt.Sprintf("%s in account %s is not finished: %s", m.Name, m.Account, m.Status.Stable.Message))
	}
	return strings.Join(parts, "; ")
}

// rollout is the part of an Argo Rollout that tells one pause from another.
type rollout struct {
	APIVersion, Kind string
	Spec             struct {
		Paused   bool
		Strategy struct {
			Canary struct {
				// A duration is text or a number of seconds.
				Steps []struct{ Pause struct{ Duration any } }
			}
			BlueGreen struct {
				AutoPromotionEnabled *bool
				AutoPromotionSeconds int
			}
		}
	}
	Status struct {
		CurrentStepIndex int
		PauseConditions  []struct{ Reason string }
	}
}

type pause struct {
	text string
	// timed says that it ends by itself.
	timed bool
}

// pauseOf returns the pause that keeps a Rollout from finishing, if there is one.
func pauseOf(m spinnaker.Manifest) (at pause, paused bool) {
	if !m.Status.Paused.State || m.Status.Failed.State {
		return pause{}, false
	}
	// A field of another type stays zero, which never makes a pause timed.
	var r rollout
	encoded, _ := json.Marshal(m.Manifest)
	_ = json.Unmarshal(encoded, &r)
	if r.Kind != "Rollout" || !strings.HasPrefix(r.APIVersion, "argoproj.io/") {
		return pause{}, false
	}
	if r.Spec.Paused {
		finished := m.Status.Stable.State && len(r.Status.PauseConditions) == 0
		return pause{text: "Paused by spec.paused"}, !finished
	}
	at = pause{text: "Paused until it is promoted"}
	for _, condition := range r.Status.PauseConditions {
		at = r.pause(condition.Reason)
		if !at.timed {
			break
		}
	}
	return at, true
}

func (r rollout) pause(reason string) pause {
	steps, step := r.Spec.Strategy.Canary.Steps, r.Status.CurrentStepIndex
	blueGreen := r.Spec.Strategy.BlueGreen
	automatic := blueGreen.AutoPromotionEnabled == nil || *blueGreen.AutoPromotionEnabled
	switch {
	case reason == "CanaryPauseStep" && step >= 0 && step < len(steps):
		place := fmt.Sprintf("Paused at step %d of %d", step+1, len(steps))
		if steps[step].Pause.Duration == nil {
			return pause{text: place + " until it is promoted"}
		}
		length := fmt.Sprint(steps[step].Pause.Duration)
		if strings.Trim(length, "0123456789") == "" {
			length += "s"
		}
		return pause{text: place + " for " + length, timed: true}
	case reason == "BlueGreenPause" && automatic && blueGreen.AutoPromotionSeconds > 0:
		return pause{text: fmt.Sprintf("Paused for %ds before its promotion", blueGreen.AutoPromotionSeconds), timed: true}
	}
	return pause{text: "Paused until it is promoted (" + reason + ")"}
}
