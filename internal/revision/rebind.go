package revision

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// A rebind moves workloads to another version of a ConfigMap, and leaves no revision that can
// be deployed. So a workload's revision may record a version that it has long been moved off.

func (o Object) isConfigMapVersion() bool { return o.Versioned && o.Ref().Kind == manifest.ConfigMap }

// FollowRebinds gives each use of a ConfigMap that the revisions deploy the version that it had beside that one.
// They are oldest first, and only, if set, names what they deploy. Lines are the later rebinds and deploys, newest first.
func FollowRebinds(revisions []*Revision, only []manifest.Ref, lines []*Revision) {
	deployedBy, digests := map[manifest.Ref]*Revision{}, map[manifest.Ref]string{}
	for _, r := range revisions {
		for key, o := range r.held() {
			if o.isConfigMapVersion() && !o.Withheld && (len(only) == 0 || slices.Contains(only, key)) {
				deployedBy[key] = r
			}
		}
	}
	// A rebind records only the name of its version.
	for _, r := range slices.Concat(lines, revisions) {
		for _, o := range r.Objects {
			if o.isConfigMapVersion() && o.Data != "" {
				digests[o.Ref()] = o.Data
			}
		}
	}
	for _, r := range revisions {
		r.eachMove(lines, func(m move) {
			key := manifest.Ref{Kind: manifest.ConfigMap, Namespace: m.namespace, Name: m.to.Name}
			source, digest := deployedBy[key], digests[key.Named(m.to.Reference)]
			if source == nil || digest == "" {
				return
			}
			cameBefore := m.by.ID < source.ID
			movedToIt := m.by.isRebind() && m.to.Reference == source.held()[key].Name
			if cameBefore || movedToIt {
				m.use.Reference, m.use.Digest = m.to.Reference, digest
			}
		})
	}
}

// MarkRebound notes on each use of a ConfigMap the other versions to which it has been moved.
// Lines are the later rebinds and deploys, newest first.
func (r *Revision) MarkRebound(lines []*Revision) {
	r.eachMove(lines, func(m move) {
		if m.to.Reference != m.use.Reference {
			m.use.Rebound = append(m.use.Rebound, m.to.Reference)
		}
	})
}

// move is a later binding of a revision's use of a ConfigMap.
type move struct {
	use       *Use
	namespace string
	to        Use
	by        *Revision
}

// eachMove visits the moves, oldest first, by those lines that are rebinds or roll-backs to the revision.
func (r *Revision) eachMove(lines []*Revision, visit func(move)) {
	for _, line := range slices.Backward(lines) {
		isReturn := line.Rollback && !line.Partial && slices.Contains(line.From, r.ID)
		if line.ID < r.ID || !line.isRebind() && !isReturn {
			continue
		}
		for _, moved := range line.Objects {
			uses := r.held()[moved.Key()].Uses
			for _, to := range moved.Uses {
				isIt := func(use Use) bool { return use.Field == to.Field && use.Type == string(refs.ConfigMap) }
				if i := slices.IndexFunc(uses, isIt); i >= 0 {
					visit(move{&uses[i], moved.Namespace, to, line})
				}
			}
		}
	}
}

// addRebound adds the workloads that have been moved to a ConfigMap of rel which goes back,
// so that they go back with it. Deploys are all that count, and good those that may be gone back to.
func (h History) addRebound(s *Selection, rel, deploys, good release) {
	for _, undone := range s.undoneConfigMaps(rel) {
		isUndone := Use{Type: string(refs.ConfigMap), Reference: undone.Name}.isMetBy
		for _, o := range deploys.usersOf(undone.Key()) {
			if s.deploys(o.Key()) || !slices.ContainsFunc(h.Sites(o), isUndone) {
				continue
			}
			from := holder(deploys, o.Key())
			if slices.Contains(rel, from) {
				from = holder(good, o.Key())
			}
			switch {
			case from == nil:
				// It is new, which has a warning of its own.
			case slices.Contains(good, from) && !o.Versioned && o.hasImagesIn(h.Sites(o)):
				s.addRebound(from, o.Key())
			default:
				s.warnf("%s stays on %s, since no earlier stable revision has what it runs; deploy it with the config that is wanted",
					o.Key(), undone.Name)
			}
		}
	}
}

// usersOf returns the workloads that, in the newest revision with them, use any version of some config.
func (rel release) usersOf(config manifest.Ref) (users []Object) {
	for _, r := range rel {
		for _, o := range r.Workloads() {
			alone := &Revision{Record: Record{Objects: []Object{o}}}
			if (release{alone}).usesName(config) && holder(rel, o.Key()) == r {
				users = append(users, o)
			}
		}
	}
	return users
}

// undoneConfigMaps returns the versions of rel in whose place the selection deploys other content.
func (s *Selection) undoneConfigMaps(rel release) (undone []Object) {
	for _, r := range rel {
		for _, o := range r.Objects {
			if o.isConfigMapVersion() && s.deploys(o.Key()) && s.contentOf(o.Key()) != o.Content {
				undone = append(undone, o)
			}
		}
	}
	return undone
}

func (s *Selection) deploys(key manifest.Ref) bool {
	return !s.omitted[key] && release(s.Revisions).has(key)
}

// addRebound adds one workload of a revision, and no other object that the selection lacks.
func (s *Selection) addRebound(r *Revision, key manifest.Ref) {
	for _, o := range r.Objects {
		if !s.deploys(o.Key()) {
			s.omit(o.Key())
		}
	}
	delete(s.omitted, key)
	s.Rebound = append(s.Rebound, key)
	s.add(r)
}
