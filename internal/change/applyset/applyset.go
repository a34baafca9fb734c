package applyset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Key is what the deploys of one set take turns by.
func Key(application, name string) string { return "apply set " + application + "/" + name }

// Sets holds what every apply set shares.
type Sets struct{ *cleanup.Cleaner }

// Membership is one apply set as a new revision finds it.
type Membership struct {
	revision.Set
	// staying and dropped are the members that the revision has not written.
	staying, dropped []revision.Object
	// live holds the objects of the dropped members, once they have been read.
	live []candidate
	of   *revision.Revision
}

// candidate is a live object of a dropped member. A versioned member may have several.
type candidate struct {
	cleanup.Candidate
	member revision.Object
	// kept says why it must stay, and again that the next deploy is to look again.
	kept  string
	again bool
	gone  bool
}

// last returns a set's newest revision before an id, or nil. An empty id is no bound.
func (s Sets) last(ctx context.Context, account string, marks []string, before string) (*revision.Revision, error) {
	var newest *store.Revision
	for _, mark := range marks {
		rows, err := s.Store.Revisions(ctx, store.RevisionFilter{Term: revision.SetTerm(account, mark), Before: before, Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 && (newest == nil || rows[0].ID > newest.ID) {
			newest = &rows[0]
		}
	}
	if newest == nil {
		return nil, nil
	}
	return revision.Decode(*newest)
}

// Open reads what each of a revision's sets had before it. Unselected are the
// objects that the request holds and its label selectors leave out.
func (s Sets) Open(ctx context.Context, r *revision.Revision, unselected []manifest.Ref) (all []*Membership, err error) {
	for _, set := range r.Sets() {
		membership := &Membership{Set: set, of: r}
		last, err := s.last(ctx, r.Account, set.Marks, r.ID)
		if err != nil {
			return nil, err
		}
		if last != nil {
			members := last.Members(set.Marks[0])
			membership.staying, membership.dropped = split(members, r, unselected)
			if !set.Whole {
				membership.staying, membership.dropped = append(membership.staying, membership.dropped...), nil
			}
			rememberSharing(r, members)
		}
		all = append(all, membership)
	}
	return all, nil
}

// rememberSharing carries over which other set has had an object.
func rememberSharing(r *revision.Revision, members []revision.Object) {
	shared := map[manifest.Ref]string{}
	for _, member := range members {
		shared[member.Key()] = member.SharedWith
	}
	for i, o := range r.Objects {
		r.Objects[i].SharedWith = cmp.Or(o.SharedWith, shared[o.Key()])
	}
}

// Examine reads the dropped members' objects, and decides which may be deleted.
func (s Sets) Examine(ctx context.Context, acct *account.Account, m *Membership) error {
	if len(m.dropped) == 0 {
		return nil
	}
	g, err := s.Look(acct)
	if err != nil {
		return err
	}
	found, err := facts.Solve(ctx, g, func(known *facts.Facts) (found []candidate, _ error) {
		for _, member := range m.dropped {
			found = append(found, candidatesOf(known, acct, member, m.of.Application)...)
		}
		return found, nil
	})
	if err != nil {
		return err
	}
	for i := range found {
		if err := s.checkSharing(ctx, acct.Name, &found[i]); err != nil {
			return err
		}
	}
	m.live, m.dropped = found, nil
	return nil
}

func candidatesOf(known *facts.Facts, acct *account.Account, member revision.Object, application string) (found []candidate) {
	t, err := known.Locate(member.Ref())
	if fault.Is(err, fault.NotFound) {
		// Its kind has gone, and has taken it along.
		return nil
	}
	if err == nil {
		err = acct.Check(t.Ref())
	}
	switch {
	case err != nil:
	case member.Versioned:
		var family *version.Family
		if family, err = known.WholeFamily(t.Named(member.Base)); err == nil {
			ranked, _ := family.Ranked()
			for _, v := range ranked {
				found = append(found, candidate{Candidate: cleanup.CandidateOf(t.Named(member.Base), v)})
			}
		}
	default:
		var live *manifest.Object
		if live, err = known.Usable(t); live != nil {
			found = append(found, candidate{Candidate: cleanup.Candidate{Target: t, Live: live}})
		}
	}
	if err != nil {
		return []candidate{{member: member, kept: fmt.Sprintf("it cannot be examined: %v", err), again: true}}
	}
	for i := range found {
		c := &found[i]
		c.member, c.Dropped = member, true
		c.kept = whyKept(member, c.Live, application)
	}
	return found
}

// checkSharing keeps an object that another set still has.
func (s Sets) checkSharing(ctx context.Context, account string, c *candidate) error {
	mark := c.member.SharedWith
	if c.kept != "" || mark == "" {
		return nil
	}
	other, err := s.last(ctx, account, []string{mark}, "")
	if other != nil && slices.ContainsFunc(other.Objects, func(o revision.Object) bool { return o.Key() == c.member.Key() }) {
		c.kept, c.again = "the apply set "+mark+" has it too", true
	}
	return err
}

func (c candidate) ref() manifest.Ref {
	if c.Live == nil {
		return c.member.Ref()
	}
	return c.Target.Ref()
}

// Deletes reports whether pruning has anything to try.
func (m *Membership) Deletes() bool {
	return m.Prune && slices.ContainsFunc(m.live, func(c candidate) bool { return c.kept == "" })
}

// Changes says what would become of each dropped object that has been examined.
func (m *Membership) Changes() (changes []apiv1.Change) {
	for _, c := range m.live {
		change := apiv1.Change{Object: c.ref().API(), Outcome: apiv1.Deleted, Reason: leftTheSet}
		switch {
		case c.kept != "":
			change.Outcome, change.Reason = apiv1.Kept, leftTheSet+", but "+c.kept
		case !m.Prune:
			change.Outcome, change.Reason = apiv1.Dropped, leftTheSet+", and runs on; prune deletes it"
		case c.ref().Kind.IsConfig():
			change.Reason += "; it stays if anything still uses it by then"
		}
		changes = append(changes, change)
	}
	return changes
}

const leftTheSet = "it has left the apply set"

// Leftovers returns the members that the revision has neither written nor seen the last of.
func (m *Membership) Leftovers() []revision.Object {
	left := slices.Concat(m.staying, m.dropped)
	listed := map[manifest.Ref]bool{}
	for _, c := range m.live {
		if (c.again || c.kept == "" && !c.gone) && !listed[c.member.Key()] {
			listed[c.member.Key()] = true
			left = append(left, c.member)
		}
	}
	return left
}

// KeepUsedConfig marks the config that a prune would keep, because its users would stay. A
// deploy's own workloads keep their old ReplicaSets, so only a dropped user goes.
func (s Sets) KeepUsedConfig(ctx context.Context, acct *account.Account, m *Membership) error {
	var config []cleanup.Candidate
	for _, c := range m.live {
		switch {
		case !m.Prune || c.kept != "":
		case c.ref().Kind.IsConfig():
			config = append(config, c.Candidate)
		default:
			// What it owns would go too, and only the prune itself can tell what that frees.
			return nil
		}
	}
	if len(config) == 0 {
		return nil
	}
	evidence, err := s.Cleaner.Examine(ctx, acct, config)
	for i, c := range m.live {
		isRevision := func(user manifest.Ref) bool {
			return user.Kind == manifest.ReplicaSet || user.Kind == manifest.ControllerRevision
		}
		if c.kept == "" && slices.ContainsFunc(evidence.Users[c.ref()], isRevision) {
			m.live[i].kept = cleanup.Verdict(acct.Name, c.Candidate, evidence)
		}
	}
	return err
}
