package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Sighting is an object at one moment.
type Sighting struct {
	UID string `json:"uid"`
	// Spec is empty for a kind that is stable as soon as it exists.
	Spec   string       `json:"spec,omitempty"`
	Health apiv1.Health `json:"health"`
	// Message says why it is not stable.
	Message string `json:"message,omitempty"`
	// Expires says that it removes itself when it has finished.
	Expires bool `json:"expires,omitempty"`
}

// NewSighting records a live object with the verdict on it.
func NewSighting(live *manifest.Object, status health.Status) *Sighting {
	s := &Sighting{UID: string(live.GetUID()), Health: apiv1.HealthStable, Expires: Expires(live)}
	switch {
	case status.Failed.State:
		s.Health, s.Message = apiv1.HealthFailed, status.Failed.Message
	case status.Paused.State:
		s.Health, s.Message = apiv1.HealthPaused, status.Paused.Message
	case !status.Stable.State:
		s.Health, s.Message = apiv1.HealthProgressing, status.Stable.Message
	}
	if health.Judges(live) {
		s.Spec = SpecOf(live)
	}
	return s
}

// Expires reports whether an object removes itself when it has finished.
func Expires(obj *manifest.Object) bool {
	_, expires := manifest.Int(obj.Object, "spec", "ttlSecondsAfterFinished")
	return expires
}

// SpecOf changes when an object is given something else to run, but not when it
// is scaled, resumed, restarted or given traffic.
func SpecOf(live *manifest.Object) string {
	if !manifest.RefOf(live).Kind.Can(manifest.RunsPods | manifest.RollsOut) {
		// An operator may write to the spec, so only what was applied counts.
		if applied := manifest.Annotation(live, manifest.LastApplied) + manifest.Annotation(live, manifest.AppliedDigest); applied != "" {
			return Hash(applied)
		}
	}
	spec := maps.Clone(manifest.Map(live.Object, "spec"))
	for _, key := range []string{"replicas", "paused", "restartAt", "nodeName"} {
		delete(spec, key)
	}
	if template := manifest.Template(live); template != nil {
		spec["template"] = []any{template["spec"], manifest.String(template, "metadata", "annotations", manifest.ConfigDigest)}
	}
	return Hash(string(manifest.Encode(spec)))
}

// Hash returns a short digest of some texts.
func Hash(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Shows reports whether s is of the same object with the same spec as other.
func (s *Sighting) Shows(other *Sighting) bool {
	return s != nil && s.UID == other.UID && s.Spec == other.Spec
}

// Awaited returns the objects that were not yet stable when the task ended.
func (r *Revision) Awaited() (awaited []Object) {
	for _, o := range r.Objects {
		if o.Written() && o.Left.Health != apiv1.HealthStable {
			awaited = append(awaited, o)
		}
	}
	return awaited
}

// Verdict is what is known of a revision's outcome.
type Verdict struct {
	Outcome apiv1.RevisionOutcome
	Reason  string
	// Final says that no later look can tell more.
	Final bool
}

// Judge decides a revision's outcome. Live holds its awaited objects as they are
// now, with nil for one that has gone, and lacks any that could not be read.
// Later are the revisions after it, oldest first: one that replaced an object
// has recorded how it found it.
func (r *Revision) Judge(live map[manifest.Ref]*Sighting, later []*Revision) Verdict {
	verdict := Verdict{Outcome: apiv1.RevisionStable, Final: true}
	for _, o := range r.Awaited() {
		own := judgeObject(o, live, later)
		switch {
		case own.Outcome == apiv1.RevisionFailed:
			return own
		case own.Outcome == apiv1.RevisionApplied && (verdict.Outcome == apiv1.RevisionStable || own.Final):
			verdict = own
		}
	}
	return verdict
}

func judgeObject(o Object, live map[manifest.Ref]*Sighting, later []*Revision) Verdict {
	seen, read := live[o.Ref()]
	replacedBy := ""
	if found, by := lastSighting(o, later); found != nil && (found.Health == apiv1.HealthStable || !seen.Shows(o.Left) || o.Versioned) {
		seen, read, replacedBy = found, true, by
	}
	pending := Verdict{Outcome: apiv1.RevisionApplied}
	switch {
	case !read:
		pending.Reason = fmt.Sprintf("%s cannot be read", o.Ref())
	case seen == nil && o.Left.Expires:
		return Verdict{Outcome: apiv1.RevisionStable, Final: true}
	case seen == nil:
		pending.Reason = fmt.Sprintf("%s was deleted before it was seen stable", o.Ref())
	case !seen.Shows(o.Left):
		pending.Reason = fmt.Sprintf("%s was changed before it was seen stable", o.Ref())
	case seen.Health == apiv1.HealthStable:
		return Verdict{Outcome: apiv1.RevisionStable, Final: true}
	case seen.Health == apiv1.HealthFailed:
		return Verdict{Outcome: apiv1.RevisionFailed, Reason: fmt.Sprintf("%s failed: %s", o.Ref(), seen.Message), Final: true}
	case replacedBy != "":
		pending.Reason = fmt.Sprintf("%s was not stable when revision %s replaced it: %s", o.Ref(), replacedBy, seen.Message)
		pending.Final = true
	default:
		pending.Reason = fmt.Sprintf("%s is not stable: %s", o.Ref(), seen.Message)
	}
	return pending
}

// lastSighting returns the object as the later revision that replaced it found it,
// or as any earlier one found it stable.
func lastSighting(o Object, later []*Revision) (_ *Sighting, revisionID string) {
	for _, r := range later {
		for _, other := range r.Objects {
			if !other.Found.Shows(o.Left) {
				continue
			}
			if replaced := other.Written() && !other.Left.Shows(o.Left); replaced || other.Found.Health == apiv1.HealthStable {
				return other.Found, r.ID
			}
		}
	}
	return nil, ""
}
