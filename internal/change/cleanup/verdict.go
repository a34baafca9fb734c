package cleanup

import (
	"cmp"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// Candidate is an object that may go if nothing needs it.
type Candidate struct {
	Target kube.Target
	// Live has its metadata. Row is nil if it is not a version.
	Live *manifest.Object
	Row  *store.Version
	// Dropped says that its name has left an apply set, so it may go though it is current.
	Dropped bool
	// LeftOver says that it may go though it is current, as long as it stays as it was seen.
	LeftOver bool
}

func (c Candidate) uid() string { return string(c.Live.GetUID()) }

// differsFrom reports whether the object has been deployed or changed since it was chosen.
func (c Candidate) differsFrom(live *manifest.Object) bool {
	return manifest.Annotation(live, manifest.ChangedBy) != manifest.Annotation(c.Live, manifest.ChangedBy) ||
		deployedAt(live) != deployedAt(c.Live) ||
		c.LeftOver && live.GetGeneration() != c.Live.GetGeneration()
}

// CandidateOf returns the candidate for a version of a name.
func CandidateOf(name kube.Target, v version.Found) Candidate {
	return Candidate{Target: facts.VersionAt(name, v.Number), Live: v.Live, Row: &v.Version}
}

// beyondLimit returns the peers of a deployed object other than the most recently deployed.
func beyondLimit(known *facts.Facts, t kube.Target, deployed *manifest.Object) ([]Candidate, error) {
	limit, _ := manifest.HistoryLimit(deployed)
	// A limit of 0 would delete what was just deployed.
	limit = max(limit, 1)
	if name, _, versioned := manifest.VersionOf(deployed); versioned {
		return oldVersions(known, t.Named(name), limit)
	}
	if group := manifest.Annotation(deployed, manifest.Group); group != "" && t.Ref().Kind.IsConfig() {
		return oldMembers(known, t.Named(""), group, limit)
	}
	return nil, nil
}

// oldVersions reads no object unless there are more than limit.
func oldVersions(known *facts.Facts, name kube.Target, limit int) (old []Candidate, err error) {
	family, err := known.Families.Get(name)
	if err != nil || len(family.Versions) <= limit {
		return nil, err
	}
	if family, err = known.WholeFamily(name); err != nil {
		return nil, err
	}
	ranked, leading := family.Ranked()
	for _, v := range ranked[min(max(limit, leading), len(ranked)):] {
		old = append(old, CandidateOf(name, v))
	}
	return old, nil
}

func oldMembers(known *facts.Facts, collection kube.Target, group string, limit int) ([]Candidate, error) {
	all, err := known.Lists.Get(facts.List{Collection: collection, MetadataOnly: true})
	var members []Candidate
	for _, live := range all {
		if !manifest.IsVersion(live) && manifest.Annotation(live, manifest.Group) == group && live.GetDeletionTimestamp() == nil {
			members = append(members, Candidate{Target: collection.Named(live.GetName()), Live: live})
		}
	}
	slices.SortFunc(members, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(deployedAt(b.Live), deployedAt(a.Live)), cmp.Compare(b.Target.Name, a.Target.Name))
	})
	return members[min(limit, len(members)):], err
}

func deployedAt(live *manifest.Object) int64 { return version.NotedOn(live).Latest() }

// Evidence is what is known of who needs the candidates.
type Evidence struct {
	// Holders are the unfinished tasks that have pinned each, by UID.
	Holders map[string][]store.Pinner
	// CurrentFor is an account whose current version each is, by UID.
	CurrentFor map[string]string
	Users      usage.Users
	// Unknown says, by namespace, why some users may not have been found.
	Unknown map[string]error
}

// Verdict returns why a candidate must stay, or "" if it may go.
func Verdict(account string, c Candidate, e Evidence) string {
	ref := c.Target.Ref()
	switch holders, currentFor := e.Holders[c.uid()], e.CurrentFor[c.uid()]; {
	case len(holders) > 0:
		return "the unfinished task " + holders[0].TaskID + " needs it"
	case currentFor == account && !c.Dropped && !c.LeftOver:
		return redeployed
	case currentFor != "" && currentFor != account:
		return "it is the current version of account " + currentFor + ", which shares the cluster"
	case len(e.Users[ref]) > 0:
		return "it is used by " + e.Users.Describe(ref)
	case ref.Kind.IsConfig() && e.Unknown[ref.Namespace] != nil:
		return "cannot tell whether it is used: " + e.Unknown[ref.Namespace].Error()
	}
	return ""
}

const redeployed = "it has just been deployed"
