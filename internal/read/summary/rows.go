package summary

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Scene is all the objects of some of an account's namespaces.
type Scene struct {
	Objects map[manifest.Ref]*Object
	// Sees reports whether an object would be among them if it existed.
	Sees func(manifest.Ref) bool
	// OnlyManaged hides from Deck what does not state its application.
	OnlyManaged bool
}

// scene adds the relations between the objects.
type scene struct {
	Scene
	sorted []*Object
	// children are by their controller's UID, and services by namespace.
	children, services map[string][]*Object
	lenders            map[manifest.Ref]bool
	latest             map[manifest.Ref]*Object
}

func (given Scene) relate() *scene {
	s := &scene{Scene: given, children: map[string][]*Object{}, services: map[string][]*Object{}, lenders: map[manifest.Ref]bool{}}
	s.sorted = slices.SortedFunc(maps.Values(s.Objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	s.latest = latestVersions(s.sorted)
	for _, o := range s.sorted {
		if o.Controller != nil && MayRun(o.Kind) {
			s.children[o.Controller.UID] = append(s.children[o.Controller.UID], o)
		}
		if len(o.Selector) > 0 {
			s.services[o.Namespace] = append(s.services[o.Namespace], o)
		}
		if o.Runner != nil && o.Runner.Borrows != nil {
			s.lenders[manifest.Ref{Kind: o.Runner.Borrows.Kind, Namespace: o.Namespace, Name: o.Runner.Borrows.Name}] = true
		}
	}
	return s
}

// controller returns the object that manages o, if the scene has it.
func (s *scene) controller(o *Object) *Object {
	if o.Controller == nil {
		return nil
	}
	found := s.Objects[manifest.Ref{Kind: o.Controller.Kind, Namespace: o.Namespace, Name: o.Controller.Name}]
	if found == nil || found.UID != o.Controller.UID {
		return nil
	}
	return found
}

// Place is what one application has in one namespace. Its row has the application for a name.
type Place struct {
	// Name is the application as its workloads spell it.
	Name string `json:"name,omitzero"`
	// Kinds has each kind that the application has there and, for those that may run pods, their clusters.
	Kinds map[manifest.Kind][]string `json:"kinds"`
}

// Has takes a kind in any case.
func (p *Place) Has(kind manifest.Kind) bool {
	for has := range p.Kinds {
		if has.Is(kind) {
			return true
		}
	}
	return false
}

// Rows are those of each table, for some namespaces.
type Rows map[store.IndexTable][]store.IndexRow

// Tables are in the order in which they are written.
var Tables = []store.IndexTable{store.IndexObjects, store.IndexPlaces, store.IndexWorkloads, store.IndexHistory}

// Changes returns what turns the stored rows of the scene's namespaces into those of the scene.
func (given Scene) Changes(stored Rows) (changes []store.IndexChange) {
	s, wanted := given.relate(), Rows{}
	wanted[store.IndexObjects], wanted[store.IndexPlaces] = s.names()
	stretches := map[manifest.Ref]store.IndexRow{}
	for _, row := range stored[store.IndexHistory] {
		stretches[row.Ref()] = row
	}
	for _, w := range s.workloads() {
		if !s.Objects[w.Ref].Stated {
			w.keepApplication(stretches[w.Ref])
		}
		row := rowOf(w.Ref, w.Application, w)
		row.Text = PeerText(w.Base, w.Kind)
		wanted[store.IndexWorkloads] = append(wanted[store.IndexWorkloads], row)
		wanted[store.IndexHistory] = append(wanted[store.IndexHistory], w.historyRow(stretches[w.Ref]))
	}
	for _, table := range Tables {
		changes = appendDifference(changes, table, stored[table], wanted[table])
	}
	return changes
}

// keepApplication is for a workload that states none. A kubectl apply removes the annotation that a
// deploy added, and must not hide the workload, and that edit, from those who ask for its application.
func (w *Workload) keepApplication(last store.IndexRow) {
	if last.Application == "" || last.Application == w.Application {
		return
	}
	if before, err := WorkloadOf(last); err == nil && before.UID == w.UID && before.ChangedBy != "" {
		w.Application, w.ChangedBy = before.Application, cmp.Or(w.ChangedBy, before.ChangedBy)
	}
}

// PeerText is the text of a workload's row. It sorts by the name with no version, and then by kind.
func PeerText(base string, kind manifest.Kind) string { return base + " " + string(kind) }

func rowOf(ref manifest.Ref, application string, detail any) store.IndexRow {
	return store.IndexRow{Namespace: ref.Namespace, Kind: ref.Kind, Name: ref.Name, Application: Fold(application), Detail: Encode(detail)}
}

// names returns the rows of the objects, and of their places. What Deck may not see has no text and no place.
func (s *scene) names() (objects, places []store.IndexRow) {
	found := map[manifest.Ref]*Place{}
	objects = make([]store.IndexRow, 0, len(s.sorted))
	for _, original := range s.sorted {
		o := *original
		o.Inherited = nil
		if owner := s.controller(&o); !o.Stated && owner != nil && owner.Stated && manifest.PassesOnMoniker(owner.Kind) {
			o.Inherited = &owner.Moniker
		}
		filed := o.Filed()
		row := rowOf(o.Ref, filed.App, &o)
		if !o.Ignored && (o.Stated || !s.OnlyManaged) {
			row.Text = strings.Join([]string{strings.ToLower(o.FullName()), o.Namespace, row.Application, Fold(filed.Cluster)}, "\n")
		}
		objects = append(objects, row)
		key := manifest.Ref{Namespace: o.Namespace, Name: row.Application}
		if row.Text != "" && key.Name != "" && o.Kind != manifest.Namespace {
			if found[key] == nil {
				found[key] = &Place{Kinds: map[manifest.Kind][]string{}}
			}
			found[key].add(o.Kind, filed)
		}
	}
	for key, place := range found {
		places = append(places, rowOf(key, "", place))
	}
	return objects, places
}

func (p *Place) add(kind manifest.Kind, filed Moniker) {
	clusters := p.Kinds[kind]
	if MayRun(kind) && kind != manifest.Pod {
		// Of several spellings, the same one must win each time.
		p.Name = max(p.Name, filed.App)
		if i, has := slices.BinarySearch(clusters, filed.Cluster); !has {
			clusters = slices.Insert(clusters, i, filed.Cluster)
		}
	}
	p.Kinds[kind] = clusters
}

func appendDifference(changes []store.IndexChange, table store.IndexTable, stored, wanted []store.IndexRow) []store.IndexChange {
	changes = slices.Grow(changes, max(len(wanted)-len(stored), 0))
	left := make(map[manifest.Ref]store.IndexRow, len(stored))
	for _, row := range stored {
		left[row.Ref()] = row
	}
	for _, row := range wanted {
		old, was := left[row.Ref()]
		delete(left, row.Ref())
		if !was || !bytes.Equal(old.Detail, row.Detail) || old.Text != row.Text || old.Application != row.Application {
			changes = append(changes, store.IndexChange{Table: table, IndexRow: row, Was: was, Is: true})
		}
	}
	for _, row := range left {
		changes = append(changes, store.IndexChange{Table: table, IndexRow: row, Was: true})
	}
	return changes
}

// LooksOutside reports whether an object names config of another namespace.
func (o *Object) LooksOutside() bool {
	return o.Runner != nil && len(o.Runner.Template.Images) > 0 &&
		slices.ContainsFunc(o.Runner.Template.Configs, func(use Use) bool { return use.In(o.Namespace).Namespace != o.Namespace })
}
