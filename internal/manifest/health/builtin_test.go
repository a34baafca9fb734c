package health_test

import (
	"testing"

	"github.com/clouddriver/clouddriver/internal/manifest/health"
)

func seen(spec, status string) string {
	return "spec: {" + spec + "}, status: {observedGeneration: 2, " + status + "}"
}

func TestDeploymentWaitsForEveryReplica(t *testing.T) {
	const done = "replicas: 2, updatedReplicas: 2, availableReplicas: 2, readyReplicas: 2"
	with := func(status string) string { return seen("replicas: 2", status) }
	expect(t, nil, "apps/v1", "Deployment", verdicts{
		"":                                      noneReported,
		"status: {}":                            stale,
		"status: {observedGeneration: 1}":       stale,
		seen("replicas: 0", ""):                 stable,
		with(done):                              stable,
		with("updatedReplicas: 1"):              "unstable: Waiting for all replicas to be updated",
		with("replicas: 3, updatedReplicas: 2"): "unstable: Waiting for old replicas to finish termination",
		with("updatedReplicas: 2"):              "unstable: Waiting for all replicas to be available",

		with("updatedReplicas: 2, availableReplicas: 2"): "unstable: Waiting for all replicas to be ready",

		with(done + `, conditions: [{type: Available, status: "False", message: too few}]`): down("too few"),

		with("conditions: [{type: Progressing, reason: DeploymentPaused, message: held}]"): "unstable: Waiting for all replicas to be updated; paused: held",

		with("conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"): "unstable: Waiting for all replicas to be updated; " +
			"failed: Deployment exceeded its progress deadline",

		"status: {observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}": stale,
	})
}

func TestADeadlineCountsOnlyForThePodTemplateThatPassedIt(t *testing.T) {
	template := func(labels, image string) string {
		return "template: {metadata: {labels: {app: web" + labels + "}}, spec: {containers: [{image: " + image + "}]}}"
	}
	const timedOut = `conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, message: 'ReplicaSet "web-abc" has timed out progressing.'}]`
	for image, fails := range map[string]bool{"bad": true, "good": false} {
		deployment := object(t, "apps/v1", "Deployment", seen("replicas: 1, "+template("", image), timedOut))
		replicaSet := object(t, "apps/v1", "ReplicaSet", "spec: {"+template(", pod-template-hash: abc", "bad")+"}")
		_, _, name, _ := health.Related(deployment)
		replicaSet.SetName(name)
		var rules *health.Rules
		if got := rules.Of(deployment, replicaSet); name != "web-abc" || got.Failed.State != fails || got.Stable.State {
			t.Errorf("with image %s it names %q and is %s", image, name, summary(got))
		}
	}
}

func TestReplicaSetWaitsForEveryReplica(t *testing.T) {
	with := func(status string) string { return seen("replicas: 1", status) }
	expect(t, nil, "apps/v1", "ReplicaSet", verdicts{
		"":                                noneReported,
		"status: {observedGeneration: 1}": "unstable: Waiting for replicaset spec update to be observed",
		with(""):                          down("Waiting for all replicas to be fully-labeled"),
		with("fullyLabeledReplicas: 1"):   down("Waiting for all replicas to be ready"),

		with("fullyLabeledReplicas: 1, readyReplicas: 1"):                       down("Waiting for all replicas to be available"),
		with("fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1"): stable,
	})
}

func TestStatefulSetFollowsItsStrategy(t *testing.T) {
	const (
		ready    = "replicas: 3, readyReplicas: 3, currentRevision: a, "
		complete = "stable: Partitioned roll out complete"
	)
	plain := func(status string) string { return seen("replicas: 3", status) }
	partition := func(n, status string) string {
		return seen("replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: "+n+"}}", ready+"updateRevision: b, "+status)
	}
	expect(t, nil, "apps/v1", "StatefulSet", verdicts{
		"": noneReported,
		"spec: {updateStrategy: {type: OnDelete}}": stable,
		"status: {observedGeneration: 1}":          stale,

		plain("replicas: 2"): "unstable: Waiting for at least the desired replica count to be met",
		plain("replicas: 3"): "unstable: Waiting for all updated replicas to be ready",
		plain(ready):         "unstable: Waiting for all updated replicas to be scheduled",

		plain(ready + "currentReplicas: 3, updateRevision: a"): stable,

		partition("0", "currentReplicas: 3"): "unstable: Waiting for the updated revision to match the current revision",
		partition("1", "updatedReplicas: 1"): "unstable: Waiting for partitioned roll out to finish",
		partition("1", "updatedReplicas: 2"): complete,
		partition("3", "currentReplicas: 3"): complete,
		partition("9", "currentReplicas: 3"): complete,
	})
}

func TestDaemonSetWaitsOnlyForARollingUpdate(t *testing.T) {
	const updated = "currentNumberScheduled: 3, updatedNumberScheduled: 3, "
	rolling := func(status string) string {
		return seen("updateStrategy: {type: RollingUpdate}", "desiredNumberScheduled: 3, "+status)
	}
	expect(t, nil, "apps/v1", "DaemonSet", verdicts{
		"": noneReported,
		"status: {observedGeneration: 1, desiredNumberScheduled: 3, " + updated + "numberAvailable: 3, numberReady: 3}": stale,

		seen("updateStrategy: {type: OnDelete}", "desiredNumberScheduled: 3"): stable,

		rolling(""):                             "unstable: Waiting for all replicas to be scheduled",
		rolling("currentNumberScheduled: 3"):    "unstable: Waiting for all updated replicas to be scheduled",
		rolling(updated):                        "unstable: Waiting for all replicas to be available",
		rolling(updated + "numberAvailable: 3"): "unstable: Waiting for all replicas to be ready",

		rolling(updated + "numberAvailable: 3, numberReady: 3"): stable,
	})
}

func TestJobFailsOnlyWhenItsControllerGivesUp(t *testing.T) {
	const waiting = "unstable: Waiting for jobs to finish"
	expect(t, nil, "batch/v1", "Job", verdicts{
		"":                                     noneReported,
		"status: {failed: 1}":                  waiting,
		"status: {succeeded: 1}":               stable,
		seen("completions: 2", "succeeded: 1"): waiting,

		seen("completions: 2", `succeeded: 1, conditions: [{type: Complete, status: "True"}]`): stable,

		`status: {conditions: [{type: Failed, status: "False"}]}`:                         waiting,
		`status: {conditions: [{type: Failed, status: "True", message: out of retries}]}`: "stable; failed: out of retries",
	})
}

func TestPodFollowsItsPhase(t *testing.T) {
	expect(t, nil, "v1", "Pod", verdicts{
		"":                           noneReported,
		"status: {}":                 down("Pod phase is unknown"),
		"status: {phase: Pending}":   down("Pod is pending"),
		"status: {phase: Running}":   stable,
		"status: {phase: Succeeded}": stable,
		"status: {phase: Failed}":    down("Pod has failed") + "; failed: Pod has failed",
	})
}

func TestAutoscalerWaitsForItsTarget(t *testing.T) {
	expect(t, nil, "autoscaling/v2", "HorizontalPodAutoscaler", verdicts{
		"": noneReported,
		"status: {currentReplicas: 2, desiredReplicas: 5}": "unstable: Waiting for HPA to complete a scale up, current: 2 desired: 5",
		"status: {currentReplicas: 5, desiredReplicas: 2}": "unstable: Waiting for HPA to complete a scale down, current: 5 desired: 2",
		"status: {currentReplicas: 5, desiredReplicas: 5}": stable,
	})
}

func TestOtherKindsAreStableAtOnce(t *testing.T) {
	expect(t, nil, "batch/v1", "CronJob", verdicts{"": noneReported, "status: {}": stable})
	expect(t, nil, "v1", "PersistentVolumeClaim", verdicts{"status: {phase: Pending}": stable})
	expect(t, nil, "example.com/v1", "Gadget", verdicts{"": stable, `status: {conditions: [{type: Ready, status: "False"}]}`: stable})
	expect(t, nil, "example.com/v1", "Deployment", verdicts{"": stable})
	expect(t, nil, "example.com/v1", "Rollout", verdicts{"": stable})
}
