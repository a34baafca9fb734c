// Package health says whether a Kubernetes object has reached the state that
// its spec asks for.
//
// The verdict is a function of the objects passed in: nothing here reads a
// cluster or a clock. Built-in kinds get Java Clouddriver's rules and messages,
// which pipelines and their users already know. A kind that nobody has taught
// us about is stable at once, so "stable" alone does not prove that it works.
// A field that is null or of the wrong type counts as absent.
package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// Condition is one answer, with the reason when there is something to explain.
type Condition struct {
	State   bool
	Message string
}

// Status is the verdict on one object. Orca ends its wait with a failure if
// Failed is set, and otherwise with success once Stable is. Deck shows all four.
type Status struct {
	Stable, Paused, Available, Failed Condition
}

const waitingForGeneration = "Waiting for status generation to match updated object generation"

var builtinKinds = map[schema.GroupKind]func(fields) Status{
	{Group: "apps", Kind: "ReplicaSet"}:                     replicaSet,
	{Group: "apps", Kind: "StatefulSet"}:                    statefulSet,
	{Group: "apps", Kind: "DaemonSet"}:                      daemonSet,
	{Group: "batch", Kind: "Job"}:                           job,
	{Group: "batch", Kind: "CronJob"}:                       cronJob,
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: autoscaler,
	{Kind: "Pod"}: pod,
}

// Judges reports whether an object may be other than stable once it exists.
func Judges(obj *unstructured.Unstructured) bool {
	gk := obj.GroupVersionKind().GroupKind()
	return gk == deploymentKind || builtinKinds[gk] != nil || !refs.Builtin(gk)
}

// Related names the object, in the same namespace, without which the verdict on obj may be on an earlier spec.
func Related(obj *unstructured.Unstructured) (apiVersion, kind, name string, ok bool) {
	if obj == nil || obj.GroupVersionKind().GroupKind() != deploymentKind {
		return WorkloadRef(obj)
	}
	name, _ = pastDeadline(obj.Object)
	return "apps/v1", "ReplicaSet", name, name != ""
}

// Of returns the verdict on obj. Related is the object that Related names, or nil.
// A nil receiver applies the built-in rules alone.
func (r *Rules) Of(obj, related *unstructured.Unstructured) Status {
	if obj == nil {
		return noneReported()
	}
	gk := obj.GroupVersionKind().GroupKind()
	if gk == deploymentKind {
		return deployment(obj.Object, related)
	}
	if judge := builtinKinds[gk]; judge != nil {
		return judge(obj.Object)
	}
	rule := r.ruleFor(gk)
	if gk != rolloutKind {
		return other(gk, obj.Object, rule)
	}
	verdict := rollout(obj.Object, related)
	if !verdict.Stable.State || verdict.Paused.State {
		return verdict
	}
	return verdict.checked(obj.Object, rule.StatusChecks)
}

func stable() Status {
	return Status{Stable: Condition{State: true}, Available: Condition{State: true}}
}

func noneReported() Status {
	return stable().unstable("No status reported yet").unavailable("No availability reported")
}

func (s Status) unstable(message string) Status {
	s.Stable = Condition{Message: message}
	return s
}

func (s Status) unavailable(message string) Status {
	s.Available = Condition{Message: message}
	return s
}

// down is unstable and unavailable for one reason.
func (s Status) down(message string) Status {
	return s.unstable(message).unavailable(message)
}

func (s Status) paused(message string) Status {
	s.Paused = Condition{State: true, Message: message}
	return s
}

func (s Status) failed(message string) Status {
	s.Failed = Condition{State: true, Message: message}
	return s
}
