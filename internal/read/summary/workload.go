package summary

import (
	"cmp"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Workload is an object that runs containers, and that is no part of another which does.
type Workload struct {
	Account      string `json:"-"`
	manifest.Ref `json:"-"`
	UID          string `json:"uid"`
	Application  string `json:"application,omitzero"`
	Own
	// Wanted is its template, and Running the revisions that have pods.
	Wanted  Template   `json:"wanted"`
	Running []Revision `json:"running,omitzero"`
	// Borrows names the object that has a Rollout's template.
	Borrows *Owner `json:"borrows,omitzero"`
	// Unsure says that what it runs is not known: its pods may not be read, or its controller is strange to us.
	Unsure bool `json:"unsure,omitzero"`
	// Cause is set only in the history.
	Cause *Cause `json:"cause,omitzero"`
}

// TemplateOf returns what one of the workload's revisions runs.
func (w *Workload) TemplateOf(rev Revision) *Template { return cmp.Or(rev.Template, &w.Wanted) }

// Revision is those of a workload's pods that run the same.
type Revision struct {
	// Name is of the object that made them.
	Name  string `json:"name"`
	Pods  int    `json:"pods"`
	Ready int    `json:"ready,omitzero"`
	// Services are those that select the pods.
	Services []string `json:"services,omitzero"`
	// Disabled says that their traffic has been taken away, or not given yet.
	Disabled bool `json:"disabled,omitzero"`
	// Template is nil if it is the wanted one.
	Template *Template `json:"template,omitzero"`
}

// WorkloadOf decodes a row of store.IndexWorkloads or store.IndexHistory.
func WorkloadOf(row store.IndexRow, options ...jsonv2.Options) (*Workload, error) {
	w := &Workload{Account: row.Account, Ref: row.Ref()}
	return w, jsonv2.Unmarshal(row.Detail, w, options...)
}

// Sharing makes the workloads that are decoded with it share their equal templates and labels,
// as most of a fleet's are. It is for one goroutine.
func Sharing() jsonv2.Options {
	return jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(remembering[Template](), remembering[map[string]string]()))
}

func remembering[T any]() *jsonv2.Unmarshalers {
	const most = 1000
	known := map[string]T{}
	return jsonv2.UnmarshalFunc(func(text []byte, value *T) error {
		if shared, isKnown := known[string(text)]; isKnown {
			*value = shared
			return nil
		}
		if len(known) == most {
			clear(known)
		}
		var decoded T
		err := jsonv2.Unmarshal(text, &decoded)
		*value = decoded
		known[string(text)] = decoded
		return err
	})
}

// workloads returns the scene's top-level workloads.
func (s *scene) workloads() (workloads []*Workload) {
	for _, o := range s.sorted {
		owner := s.controller(o)
		switch {
		case !isWorkload(o):
		case owner != nil && isWorkload(owner):
		// A Deployment that only lends a Rollout its template runs nothing itself.
		case s.lenders[o.Ref] && o.Runner.Own.Replicas == 0:
		default:
			workloads = append(workloads, s.describe(o))
		}
	}
	return workloads
}

// isWorkload is false for an operator's resource that names no image, so what the operator makes of it is shown.
func isWorkload(o *Object) bool {
	return o.Runner != nil && o.Runner.Own != nil && (len(o.Runner.Template.Images) > 0 || o.Runner.Borrows != nil)
}

func (s *scene) describe(o *Object) *Workload {
	template := o.Runner.Template
	if from := o.Runner.Borrows; from != nil {
		lender := s.Objects[manifest.Ref{Kind: from.Kind, Namespace: o.Namespace, Name: from.Name}]
		if lender != nil && lender.Runner != nil {
			template = lender.Runner.Template
		}
	}
	w := &Workload{
		Ref: o.Ref, UID: o.UID, Application: o.App, Own: *o.Runner.Own, Wanted: s.resolve(template, o.Namespace), Borrows: o.Runner.Borrows,
	}
	s.addRunning(w, o, "")
	w.Unsure = w.Unsure || !o.Kind.Can(manifest.RunsPods|manifest.RollsOut) && len(s.children[o.UID]) == 0
	return w
}

// resolve adds what is known of each config's content.
func (s *scene) resolve(t Template, namespace string) Template {
	t.Configs = slices.Clone(t.Configs)
	for i, use := range t.Configs {
		ref := use.In(namespace)
		if live := s.Objects[ref]; live != nil && live.Config != nil {
			t.Configs[i].Digest = live.Config.Digest
			t.Configs[i].Edited = live.Config.Edited
			t.Configs[i].PerAccount = live.Config.PerAccount
			t.Configs[i].Reapplied = live.Config.Reapplied
		} else {
			t.Configs[i].Unreadable = ref.Namespace == "" || !s.Sees(ref)
		}
		if name, _, isVersion := manifest.SplitVersion(use.Name); isVersion {
			if latest := s.latest[ref.Named(name)]; latest != nil && latest.Name != use.Name {
				t.Configs[i].SupersededBy = latest.Name
			}
		}
	}
	return t
}

const rolloutHash = "rollouts-pod-template-hash"

// addRunning adds the pods of an object, and of all that it controls. Active, if set,
// is the hash of the one ReplicaSet that gets traffic.
func (s *scene) addRunning(w *Workload, o *Object, active string) {
	runner := o.Runner
	if runner == nil {
		return
	}
	revisions := runner.Mixed
	if revisions == nil && runner.Pods > 0 && !runner.Unsure {
		revisions = []Revision{{Name: o.Name, Pods: runner.Pods, Ready: runner.Ready}}
	}
	w.Unsure = w.Unsure || runner.Unsure
	for _, rev := range revisions {
		template := runner.Template
		if rev.Template != nil {
			template = *rev.Template
		}
		template = s.resolve(template, o.Namespace)
		rev.Services = s.servicesOf(o.Namespace, template.Labels)
		rev.Disabled = runner.Balanced && len(rev.Services) == 0 || active != "" && template.Labels[rolloutHash] != active
		rev.Template = &template
		if template.Same(w.Wanted) && hasLabels(template.Labels, w.Wanted.Labels) {
			rev.Template = nil
		}
		w.Running = append(w.Running, rev)
	}
	for _, child := range s.children[o.UID] {
		// Owner references can be made to go round in a circle, which then has the workload in it.
		if child.UID != w.UID {
			s.addRunning(w, child, runner.Active)
		}
	}
}

func hasLabels(has, wanted map[string]string) bool {
	return labels.ValidatedSetSelector(wanted).Matches(labels.Set(has))
}

func (s *scene) servicesOf(namespace string, podLabels map[string]string) (names []string) {
	for _, service := range s.services[namespace] {
		if hasLabels(podLabels, service.Selector) {
			names = append(names, service.Name)
		}
	}
	return names
}
