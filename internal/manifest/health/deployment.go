package health

import (
	"cmp"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}

func deployment(obj fields, timedOut *unstructured.Unstructured) Status {
	status, verdict := obj.at("status"), stable()
	if status == nil {
		return noneReported()
	}
	// The controller reports no pause once the deadline has passed, or if there is none.
	if obj.at("spec").flag("paused") {
		verdict = verdict.paused("Deployment is paused")
	}
	if !observed(obj) {
		return verdict.unstable(waitingForGeneration)
	}
	if paused := status.condition("reason", "DeploymentPaused"); paused != nil {
		verdict = verdict.paused(cmp.Or(paused.text("message"), "Deployment is paused"))
	}
	if available := status.condition("type", "Available"); available.is(false) {
		verdict = verdict.down(cmp.Or(available.text("message"), "Deployment is not available"))
	}
	if name, exceeded := pastDeadline(obj); exceeded && !hasMovedOn(obj, name, timedOut) {
		verdict = verdict.failed("Deployment exceeded its progress deadline")
	}

	desired, updated := obj.at("spec").count("replicas"), status.count("updatedReplicas")
	switch {
	case updated < desired:
		return verdict.unstable("Waiting for all replicas to be updated")
	case status.count("replicas") > updated:
		return verdict.unstable("Waiting for old replicas to finish termination")
	case status.count("availableReplicas") < desired:
		return verdict.unstable("Waiting for all replicas to be available")
	case status.count("readyReplicas") < desired:
		return verdict.unstable("Waiting for all replicas to be ready")
	}
	return verdict
}

// pastDeadline reports whether a Deployment says that it has timed out, and of which ReplicaSet if it names one.
func pastDeadline(obj fields) (replicaSet string, exceeded bool) {
	progressing := obj.at("status").condition("type", "Progressing")
	if progressing.text("reason") != "ProgressDeadlineExceeded" {
		return "", false
	}
	if rest, named := strings.CutPrefix(progressing.text("message"), `ReplicaSet "`); named {
		replicaSet, _, _ = strings.Cut(rest, `"`)
	}
	return replicaSet, true
}

// hasMovedOn reports whether a Deployment no longer has the pod template that timed out. After a return
// to an earlier template, the controller reports the old failure for the new generation until a pod has gone.
func hasMovedOn(obj fields, name string, timedOut *unstructured.Unstructured) bool {
	if timedOut == nil || timedOut.GetName() != name {
		return false
	}
	return !reflect.DeepEqual(withoutHash(obj), withoutHash(timedOut.Object))
}

func withoutHash(obj fields) map[string]any {
	template, _, _ := unstructured.NestedMap(obj, "spec", "template")
	unstructured.RemoveNestedField(template, "metadata", "labels", "pod-template-hash")
	return template
}
