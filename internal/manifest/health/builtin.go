package health

import (
	"cmp"
	"fmt"
	"strings"
)

// observed reports whether the controller has seen the present spec.
func observed(obj fields) bool {
	generation, ok := obj.at("status").number("observedGeneration")
	return ok && generation == obj.at("metadata").count("generation")
}

func replicaSet(obj fields) Status {
	status, desired := obj.at("status"), obj.at("spec").count("replicas")
	switch {
	case status == nil:
		return noneReported()
	case status.count("fullyLabeledReplicas") < desired:
		return stable().down("Waiting for all replicas to be fully-labeled")
	case status.count("readyReplicas") < desired:
		return stable().down("Waiting for all replicas to be ready")
	case status.count("availableReplicas") < desired:
		return stable().down("Waiting for all replicas to be available")
	case !observed(obj):
		return stable().unstable("Waiting for replicaset spec update to be observed")
	}
	return stable()
}

// onDelete reports whether pods are replaced only when someone deletes them.
// There is then no roll-out to wait for.
func onDelete(obj fields) bool {
	return strings.EqualFold(obj.at("spec").at("updateStrategy").text("type"), "OnDelete")
}

func statefulSet(obj fields) Status {
	spec, status := obj.at("spec"), obj.at("status")
	desired, existing := spec.count("replicas"), status.count("replicas")
	switch {
	case onDelete(obj):
		return stable()
	case status == nil:
		return noneReported()
	case !observed(obj):
		return stable().unstable(waitingForGeneration)
	case existing < desired:
		return stable().unstable("Waiting for at least the desired replica count to be met")
	case status.count("readyReplicas") < desired:
		return stable().unstable("Waiting for all updated replicas to be ready")
	}

	// A partition that covers every replica updates none, so updatedReplicas
	// is left out and the revisions differ for good.
	rolling := spec.at("updateStrategy").at("rollingUpdate")
	partition, partitioned := rolling.number("partition")
	updated, counted := status.number("updatedReplicas")
	if rolling != nil && counted || partition > 0 && partition >= existing {
		if partitioned && updated < existing-partition {
			return stable().unstable("Waiting for partitioned roll out to finish")
		}
		verdict := stable()
		verdict.Stable.Message = "Partitioned roll out complete"
		return verdict
	}

	switch {
	case status.count("currentReplicas") < desired:
		return stable().unstable("Waiting for all updated replicas to be scheduled")
	case status.text("currentRevision") != status.text("updateRevision"):
		return stable().unstable("Waiting for the updated revision to match the current revision")
	}
	return stable()
}

func daemonSet(obj fields) Status {
	status := obj.at("status")
	desired := status.count("desiredNumberScheduled")
	switch {
	case status == nil:
		return noneReported()
	case !observed(obj):
		return stable().unstable(waitingForGeneration)
	case onDelete(obj):
		return stable()
	case status.count("currentNumberScheduled") < desired:
		return stable().unstable("Waiting for all replicas to be scheduled")
	case status.count("updatedNumberScheduled") < desired:
		return stable().unstable("Waiting for all updated replicas to be scheduled")
	case status.count("numberAvailable") < desired:
		return stable().unstable("Waiting for all replicas to be available")
	case status.count("numberReady") < desired:
		return stable().unstable("Waiting for all replicas to be ready")
	}
	return stable()
}

func job(obj fields) Status {
	status := obj.at("status")
	if status == nil {
		return noneReported()
	}
	// A success policy can complete a Job with fewer successes than completions.
	if status.count("succeeded") >= obj.at("spec").countOr("completions", 1) || status.condition("type", "Complete").is(true) {
		return stable()
	}
	// A failed Job stays stable, as in Java: nothing more will happen to it.
	if failure := status.condition("type", "Failed"); failure.is(true) {
		return stable().failed(explain(failure, "Job has failed"))
	}
	return stable().unstable("Waiting for jobs to finish")
}

func cronJob(obj fields) Status {
	if obj.at("status") == nil {
		return noneReported()
	}
	return stable()
}

func pod(obj fields) Status {
	status := obj.at("status")
	if status == nil {
		return noneReported()
	}
	switch status.text("phase") {
	case "Running", "Succeeded":
		return stable()
	case "Pending":
		return stable().down("Pod is pending")
	case "Failed":
		// The phase is final, so waiting could only end in the stage's timeout.
		return stable().down("Pod has failed").failed("Pod has failed")
	}
	return stable().down("Pod phase is unknown")
}

func autoscaler(obj fields) Status {
	status := obj.at("status")
	if status == nil {
		return noneReported()
	}
	current, desired := status.count("currentReplicas"), status.count("desiredReplicas")
	if current == desired {
		return stable()
	}
	direction := "up"
	if desired < current {
		direction = "down"
	}
	return stable().unstable(fmt.Sprintf("Waiting for HPA to complete a scale %s, current: %d desired: %d", direction, current, desired))
}

// explain returns the best words that a condition has.
func explain(condition fields, fallback string) string {
	return cmp.Or(condition.text("message"), condition.text("reason"), fallback)
}
