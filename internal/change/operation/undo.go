package operation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
)

// workloadRevision is a template that a workload once had. It is the stored plan of an
// undo, because "one back" means something else once the undo is done.
type workloadRevision struct {
	Number   int64          `json:"number"`
	Template map[string]any `json:"template"`
	// Annotations are restored on a Deployment only.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Holder has the template: the workload, or what its workloadRef names.
	Holder   kube.Target `json:"holder"`
	Warnings []string    `json:"warnings,omitempty"`
	// Restores says which images and config change.
	Restores string `json:"restores,omitempty"`
	// Done says that the holder already bore this operation's mark.
	Done bool `json:"done,omitempty"`
}

// Undo gives a workload the pod template of an earlier revision.
func (o *Operator) Undo(ctx context.Context, x *execute.Execution, req *request.Undo) error {
	t, err := locate(ctx, x, req.Ref, "undo", manifest.RollsOut)
	if err != nil {
		return err
	}
	// Until the controller has made the newest revision, one back would be two.
	if _, err := x.AwaitTurn(ctx); err != nil && !x.Task.Resumed {
		return err
	}
	if err := awaitController(ctx, x, t); err != nil && !x.Task.Resumed {
		return err
	}
	carried, err := execute.Run(ctx, x, execute.Change[workloadRevision]{
		Final: true,
		Plan: func(known *facts.Facts) (workloadRevision, []store.Pin, error) {
			rev, err := chooseRevision(known, t, req, x.Task.Key)
			if err != nil {
				return rev, nil, err
			}
			if holder, _ := known.Objects.Peek(rev.Holder); holder != nil && !rev.Done {
				rev.Restores = describeRestored(o.sitesOf(manifest.Map(templateParent(holder), "template")), o.sitesOf(rev.Template))
			}
			held, err := o.holdConfig(o.binderFor(x, known, bind.Request{}), t, rev)
			rev.Warnings = held.Warnings
			return rev, held.Pins, err
		},
		Steps: func(rev workloadRevision) []execute.Step {
			return []execute.Step{{
				Action: execute.Patch, Target: rev.Holder, Reason: rev.reason(),
				Decide: func(live *manifest.Object) (*kube.Write, error) { return rev.restore(live, t.Ref().Kind), nil },
			}}
		},
	})
	x.Warn(carried.Plan.Warnings)
	return x.Report(carried.Results, err)
}

func (rev workloadRevision) reason() string {
	if rev.Restores == "" {
		return fmt.Sprintf("revision %d", rev.Number)
	}
	return fmt.Sprintf("revision %d: %s", rev.Number, rev.Restores)
}

func (o *Operator) sitesOf(template map[string]any) []refs.Site {
	return o.Binding.Table.FindAs(kube.Builtin(manifest.Pod).GroupVersionKind, template)
}

// restore returns the write that gives the holder the revision's template, or nil if it has it.
func (rev workloadRevision) restore(holder *manifest.Object, workload manifest.Kind) *kube.Write {
	wanted := holder.DeepCopy()
	parent := templateParent(wanted)
	if rev.Done || reflect.DeepEqual(manifest.Map(parent, "template"), rev.Template) {
		return nil
	}
	parent["template"] = runtime.DeepCopyJSON(rev.Template)
	if workload == manifest.Deployment {
		wanted.SetAnnotations(restoredAnnotations(holder, rev))
	}
	return kube.Restore(rev.Holder, holder, wanted)
}

// bookkeeping are the annotations that describe a Deployment's present.
var bookkeeping = append([]string{
	manifest.LastApplied, manifest.DeploymentRevision, "deployment.kubernetes.io/revision-history",
	"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas", "deprecated.deployment.rollback.to",
}, manifest.Notes...)

func restoredAnnotations(live *manifest.Object, rev workloadRevision) map[string]string {
	restored, present := map[string]string{}, live.GetAnnotations()
	maps.Copy(restored, rev.Annotations)
	for _, key := range bookkeeping {
		delete(restored, key)
		if present[key] != "" {
			restored[key] = present[key]
		}
	}
	return restored
}

// chooseRevision takes the key that marks what this operation writes.
func chooseRevision(known *facts.Facts, t kube.Target, req *request.Undo, key string) (rev workloadRevision, err error) {
	live, err := require(known, t)
	if err != nil {
		return rev, err
	}
	if err := refuseIfPaused(live, "undo"); err != nil {
		return rev, err
	}
	history, err := historyOf(known, live)
	if err != nil {
		return rev, err
	}
	holder, err := holderOf(known, t, live)
	if err != nil {
		return rev, err
	}
	holding, err := known.Object(holder)
	if err != nil {
		return rev, err
	}
	i, wanted := len(history)-1-req.Back, fmt.Sprintf("go %d back", req.Back)
	switch {
	case manifest.Annotation(holding, manifest.ChangedBy) == key && len(history) > 0:
		// It has been done, and a restored database has lost its plan.
		return workloadRevision{Number: history[len(history)-1].Number, Holder: holder, Done: true}, nil
	case req.Revision != 0:
		i = slices.IndexFunc(history, func(r workloadRevision) bool { return r.Number == int64(req.Revision) })
		wanted = fmt.Sprintf("go to revision %d", req.Revision)
	}
	if i < 0 {
		numbers := make([]int64, len(history))
		for i, r := range history {
			numbers[i] = r.Number
		}
		return rev, fault.New(fault.Invalid, "%s cannot %s: its revisions are %v", t, wanted, numbers)
	}

	rev = history[i]
	rev.Holder = holder
	return rev, nil
}

// holderOf addresses the object that has a workload's template.
func holderOf(known *facts.Facts, t kube.Target, live *manifest.Object) (kube.Target, error) {
	apiVersion, kind, name, ok := health.WorkloadRef(live)
	if !ok {
		return t, nil
	}
	resource, err := known.Resource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return resource.At(t.Namespace, name), err
}

// templateParent returns the map in which a holder has its template.
func templateParent(holder *manifest.Object) map[string]any {
	if holder.GetKind() == "PodTemplate" {
		return holder.Object
	}
	return manifest.Map(holder.Object, "spec")
}

// historyOf returns a workload's surviving revisions, oldest first.
func historyOf(known *facts.Facts, live *manifest.Object) (history []workloadRevision, err error) {
	kind, numberKey, hashLabel := manifest.ControllerRevision, "", ""
	switch manifest.RefOf(live).Kind {
	case manifest.Deployment:
		kind, numberKey, hashLabel = manifest.ReplicaSet, manifest.DeploymentRevision, "pod-template-hash"
	case manifest.Rollout:
		kind, numberKey, hashLabel = manifest.ReplicaSet, manifest.RolloutRevision, "rollouts-pod-template-hash"
	}
	all, err := known.Owned.Get(facts.Children{Owner: live, Kind: kind})
	for _, owned := range all {
		owned = owned.DeepCopy()
		var rev workloadRevision
		if kind == manifest.ControllerRevision {
			rev.Number, _ = manifest.Int(owned.Object, "revision")
			rev.Template = manifest.Map(owned.Object, "data", "spec", "template")
			delete(rev.Template, "$patch")
		} else {
			rev.Number, _ = strconv.ParseInt(manifest.Annotation(owned, numberKey), 10, 64)
			rev.Template, rev.Annotations = manifest.Template(owned), owned.GetAnnotations()
			delete(manifest.Map(rev.Template, "metadata", "labels"), hashLabel)
		}
		if rev.Number > 0 && rev.Template != nil {
			history = append(history, rev)
		}
	}
	slices.SortFunc(history, func(a, b workloadRevision) int { return cmp.Compare(a.Number, b.Number) })
	return history, err
}

// holdConfig pins a revision's config, and refuses one whose pods could not start.
func (o *Operator) holdConfig(binder *bind.Binder, workload kube.Target, rev workloadRevision) (bind.Result, error) {
	for _, site := range o.sitesOf(rev.Template) {
		t, isConfig := binder.Config(workload.Ref(), site)
		if !isConfig {
			continue
		}
		switch absent, err := binder.Hold(t); {
		case facts.Failed(err):
			return bind.Result{}, err
		case absent && site.Essential:
			return bind.Result{}, fault.New(fault.Conflict, "cannot undo %s to revision %d: it needs %s, which no longer exists",
				workload, rev.Number, t)
		case absent && !site.Optional:
			binder.Warn("revision %d of %s names %s, which no longer exists", rev.Number, workload, t)
		}
	}
	return binder.Finish()
}
