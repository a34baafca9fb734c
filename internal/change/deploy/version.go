package deploy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// chosenVersion is the part of a step that only versioned objects have.
type chosenVersion struct {
	Number int    `json:"number"`
	Digest string `json:"digest"`
	// UID is that of the object to reuse, or empty if it is to be created.
	// StoredDigest and Earlier are from its row.
	UID          string          `json:"uid,omitempty"`
	StoredDigest string          `json:"storedDigest,omitempty"`
	Earlier      version.History `json:"earlier,omitempty"`
	// WasCurrent says that the object's own record of its deploys needs no change.
	WasCurrent bool `json:"wasCurrent,omitempty"`
	// DeployedAt is the deploy's place in the family's order.
	DeployedAt int64 `json:"deployedAt"`
	// OnItsOwn says that nothing in the request whose pods keep running uses it.
	OnItsOwn bool `json:"alone,omitempty"`
}

// deploy returns the step as an entry in its version's history.
func (s *step) deploy() version.History {
	deploy := version.Deploy{At: s.Version.DeployedAt}
	if s.Version.OnItsOwn {
		deploy.OnItsOwn = deploy.At
	}
	return version.History{s.application(): deploy}
}

func (s *step) application() string { return manifest.ApplicationOf(s.object()) }

func (p *planner) digestOf(s *step) string {
	if !s.kind().IsConfig() || s.ValuesOf != "" || s.valuesRestored {
		return p.digest(s.object())
	}
	if p.digests == nil {
		p.digests = map[*manifest.Object]string{}
	}
	if p.digests[s.source.Object] == "" {
		p.digests[s.source.Object] = p.digest(s.object())
	}
	return p.digests[s.source.Object]
}

// chooseVersion reuses a version or reserves a new one, and renames the step.
func (p *planner) chooseVersion(s *step) error {
	name, obj := s.Target, s.object()
	// An object with a pod template is a new server group on every deploy, and
	// so is a Pod that asks to be recreated.
	reusable := p.Reuse && (s.kind().IsConfig() || manifest.Template(obj) == nil && !manifest.Flag(obj, manifest.Recreate, false))
	v := &chosenVersion{Digest: p.digestOf(s)}
	sameContent := func(row store.Version) bool { return reusable && row.Digest == v.Digest }
	p.facts.Expect(name, sameContent)
	family, err := p.facts.Families.Get(name)
	if err != nil {
		return err
	}

	if current, ok := version.Current(family.Versions); ok {
		s.current = current.Reference()
	}

	found, err := p.madeEarlier(s)
	if found == nil && err == nil {
		if err := p.checkNotOvertaken(s, family); err != nil {
			return err
		}
		// The highest, because go-clouddriver leaves many equal ones and workloads use the last.
		found, err = p.facts.Highest(name, sameContent, func(f version.Found) bool { return p.holds(f.Live, obj, f.StoredDigest) })
	}
	if err != nil {
		return err
	}
	if found != nil {
		v.Number, v.UID, v.StoredDigest = found.Number, found.UID, found.StoredDigest
		v.Earlier = version.HistoryOf(found.Version)
		p.pins = append(p.pins, store.PinOf(found.Live))
	} else {
		var shared bool
		v.Number, shared = family.Next(v.Digest, reusable)
		pin := store.PinByName(facts.VersionAt(name, v.Number).Ref())
		if !shared {
			pin.Family, pin.Digest = version.ReservationKey(p.facts.Server, name.Ref()), v.Digest
		}
		p.pins = append(p.pins, pin)
	}
	s.Version, s.New = v, found == nil
	s.Target = facts.VersionAt(name, v.Number)
	if len(s.Target.Name) > validation.DNS1123SubdomainMaxLength {
		return fault.New(fault.Invalid, "%s: the name leaves no room for a version within %d characters",
			name, validation.DNS1123SubdomainMaxLength)
	}
	return nil
}

// holds reports whether a live version still has the submitted content, or what
// a webhook made of that when it was created.
func (d *deployment) holds(live, submitted *manifest.Object, storedDigest string) bool {
	return manifest.StillHolds(live, submitted) && !gainedKeyByHand(live, submitted) ||
		storedDigest != "" && d.digest(live) == storedDigest
}

// gainedKeyByHand reports whether a patch or an edit, and not a controller, has
// given live config a key that the submitted one lacks.
func gainedKeyByHand(live, submitted *manifest.Object) bool {
	if !manifest.RefOf(live).Kind.IsConfig() {
		return false
	}
	for _, entry := range manifest.Maps(live.Object, "metadata", "managedFields") {
		if manager := manifest.String(entry, "manager"); manager != kube.OperationManager && !kube.IsHandEdit(manager) {
			continue
		}
		wanted := manifest.Content(submitted)
		for _, field := range []string{"data", "binaryData"} {
			for owned := range manifest.Map(entry, "fieldsV1", "f:"+field) {
				if key, isKey := strings.CutPrefix(owned, "f:"); isKey && manifest.Map(wanted, field)[key] == nil {
					return true
				}
			}
		}
	}
	return false
}

// madeEarlier returns the version that an earlier plan of this operation created, or nil.
func (p *planner) madeEarlier(s *step) (*version.Found, error) {
	ours := func(row store.Version) bool { return row.TaskID != "" && strings.HasPrefix(p.key, row.TaskID) }
	found, err := p.facts.Highest(s.Target, ours, nil)
	if found == nil || manifest.Annotation(found.Live, manifest.WrittenBy) != p.key {
		return nil, err
	}
	return found, nil
}

// checkNotOvertaken refuses to start an older workload beside a newer one. An
// older version of config does no harm, since it does not become current.
func (p *planner) checkNotOvertaken(s *step, family *version.Family) error {
	current, ok := version.Current(family.Versions)
	if ok && !s.kind().IsConfig() && current.TaskID != "" && p.isLater(current.DeployedAt) {
		return execute.Superseded(family.Name, current.TaskID)
	}
	return nil
}

// isLater reports whether a time is that of an operation accepted after this
// one. A time that is yet to come is a wrong clock's.
func (p *planner) isLater(at int64) bool { return at > p.at && at <= p.facts.Now.UnixMilli() }

// placeInOrder dates a version's deploy, and decides whether its object must say so.
func (p *planner) placeInOrder(s *step) {
	v := s.Version
	family, _ := p.facts.Families.Peek(s.name())
	others := family.LastWritten(v.Number)
	v.OnItsOwn = p.binder.OnItsOwn(s.name().Ref())
	v.DeployedAt = p.at
	if others >= p.at && !p.isLater(others) {
		v.DeployedAt = others + 1
	}
	if v.UID == "" {
		return
	}
	noted := version.NotedOn(family.Seen[v.Number])[s.application()]
	v.WasCurrent = noted.At > others && (!v.OnItsOwn || noted.OnItsOwn > others || !s.kind().IsConfig())
}

// warnOfOlderUsers names the workloads that config on its own leaves behind.
func (p *planner) warnOfOlderUsers(s *step) {
	if !s.Version.OnItsOwn || s.Version.WasCurrent || !s.kind().IsConfig() {
		return
	}
	family, _ := p.facts.Families.Peek(s.name())
	for _, older := range family.Versions {
		if older.Number == s.Version.Number {
			continue
		}
		ref := family.Name.Named(older.Reference())
		// A warning is not worth a failure, so users that are unknown are left out.
		users, _ := p.facts.Workloads.Get(ref)
		users = slices.DeleteFunc(slices.Clone(users), func(user manifest.Ref) bool { return p.submitted[user] != nil })
		if len(users) > 0 {
			p.warnf("%s is deployed with no workload beside it, so %s stays in use by %s until the next deploy or rebind there",
				s.Target, ref.Name, usage.Users{ref: users}.Describe(ref))
		}
	}
}
