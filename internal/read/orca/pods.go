package orca

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// explainedPods bounds the event look-ups, since replicas mostly fail alike.
const explainedPods = 3

// trouble is what is wrong with one pod, or with what makes pods.
type trouble struct {
	object, problem string
	// isCause is false for a symptom, which a pod that is starting shows too.
	isCause bool
}

func (t trouble) String() string { return t.object + ": " + t.problem }

// PodWarnings says what is wrong with the pods of an object that is unstable or has failed.
func PodWarnings(ctx context.Context, reading *Reading, m *spinnaker.Manifest) []string {
	warnings := []string{}
	if isWell(m) {
		return warnings
	}
	for _, t := range podTroubles(ctx, reading) {
		warnings = append(warnings, t.String())
	}
	return warnings
}

// Troubles says what is wrong with the pods of an object that has been read.
func (r *Reader) Troubles(ctx context.Context, acct *account.Account, obj *manifest.Object) []string {
	client, err := acct.Client()
	if err != nil {
		return nil
	}
	return PodWarnings(ctx, &Reading{acct: acct, client: client, obj: obj}, &spinnaker.Manifest{})
}

func isWell(m *spinnaker.Manifest) bool { return m.Status.Stable.State && !m.Status.Failed.State }

// podTroubles are an extra, so what the account may not list is left out.
func podTroubles(ctx context.Context, reading *Reading) (troubles []trouble) {
	ctx, done := failFast(ctx, reading.acct)
	defer done()
	client := reading.client
	if manifest.RefOf(reading.obj).Kind == manifest.Pod {
		return troublesOf(ctx, client, []*manifest.Object{reading.obj})
	}
	owner := podOwner(ctx, client, reading.obj)
	if owner == nil {
		return nil
	}
	pods, err := client.Owned(ctx, owner, manifest.Pod)
	if err != nil {
		return nil
	}
	// A quota or an admission rule leaves no pod to ask.
	refusal := ""
	if failure := manifest.TrueCondition(owner, "ReplicaFailure"); failure != nil {
		refusal = reasonOf(failure)
	} else if len(pods) == 0 {
		refusal = lastWarning(ctx, client, owner)
	}
	if refusal != "" {
		troubles = append(troubles, trouble{manifest.RefOf(owner).FullName(), refusal, true})
	}
	return slices.Concat(troubles, troublesOf(ctx, client, pods), blockingPod(owner, pods))
}

// blockingPod names the broken pod that a StatefulSet waits for, and so never replaces.
func blockingPod(owner *manifest.Object, pods []*manifest.Object) []trouble {
	wanted := manifest.String(owner.Object, "status", "updateRevision")
	if manifest.RefOf(owner).Kind != manifest.StatefulSet || wanted == "" ||
		manifest.String(owner.Object, "spec", "podManagementPolicy") == "Parallel" {
		return nil
	}
	for _, pod := range pods {
		_, isCause := podProblem(pod)
		if isCause && pod.GetDeletionTimestamp() == nil && pod.GetLabels()["controller-revision-hash"] != wanted {
			const problem = "it has an earlier template, and a StatefulSet replaces no pod while one is not ready; delete it to go on"
			return []trouble{{"pod " + pod.GetName(), problem, true}}
		}
	}
	return nil
}

// troublesOf looks at the newest pods that are not well, and tells each problem once.
func troublesOf(ctx context.Context, client *kube.Client, pods []*manifest.Object) (troubles []trouble) {
	slices.SortFunc(pods, func(a, b *manifest.Object) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	explained := 0
	for _, pod := range pods {
		problem, isCause := podProblem(pod)
		if problem == "" || pod.GetDeletionTimestamp() != nil {
			continue
		}
		if !isCause {
			// Only an event names a volume that is missing or a probe that fails.
			if event := lastWarning(ctx, client, pod); event != "" {
				problem += ": " + event
				isCause = true
			}
		}
		if !slices.ContainsFunc(troubles, func(t trouble) bool { return t.problem == problem }) {
			troubles = append(troubles, trouble{"pod " + pod.GetName(), problem, isCause})
		}
		explained++
		if explained == explainedPods {
			break
		}
	}
	return troubles
}

// podOwner returns what makes obj's newest pods, or nil.
func podOwner(ctx context.Context, client *kube.Client, obj *manifest.Object) *manifest.Object {
	if manifest.Map(obj.Object, "spec", "selector") == nil {
		return nil
	}
	// Until the controller has seen this spec, the pods are the last deploy's.
	if seen, ok := manifest.Int(obj.Object, "status", "observedGeneration"); ok && seen < obj.GetGeneration() {
		return nil
	}
	switch manifest.RefOf(obj).Kind {
	case manifest.ReplicaSet, manifest.StatefulSet, manifest.DaemonSet, manifest.Job:
		return obj
	}
	replicaSets, err := client.Owned(ctx, obj, manifest.ReplicaSet)
	if err != nil || len(replicaSets) == 0 {
		return obj
	}
	revision := func(replicaSet *manifest.Object) int {
		annotations := replicaSet.GetAnnotations()
		number, _ := strconv.Atoi(cmp.Or(annotations[manifest.DeploymentRevision], annotations[manifest.RolloutRevision]))
		return number
	}
	return slices.MaxFunc(replicaSets, func(a, b *manifest.Object) int { return cmp.Compare(revision(a), revision(b)) })
}

// podProblem is empty for a pod that is well. IsCause is false if the text
// gives only a symptom.
func podProblem(pod *manifest.Object) (problem string, isCause bool) {
	status := manifest.Map(pod.Object, "status")
	for _, condition := range manifest.Maps(status, "conditions") {
		if condition["type"] == "PodScheduled" && condition["status"] == "False" {
			return reasonOf(condition), true
		}
	}
	if manifest.String(status, "reason") != "" {
		return reasonOf(status), true
	}
	for _, container := range containerStatuses(pod) {
		name, waiting := "container "+manifest.String(container, "name"), manifest.Map(container, "state", "waiting")
		exit := exitOf(manifest.Map(container, "state", "terminated"))
		switch {
		case exit != "":
			return name + " " + exit, true
		case manifest.String(waiting, "message") != "":
			if exit = exitOf(manifest.Map(container, "lastState", "terminated")); exit != "" {
				exit = "; it last " + exit
			}
			return name + " is waiting: " + reasonOf(waiting) + exit, true
		case problem != "":
			// A later container may yet give a cause.
		case waiting != nil:
			problem = name + " is waiting: " + reasonOf(waiting)
		case manifest.Map(container, "state", "running") != nil && container["ready"] != true:
			problem = name + " is running but not ready"
		}
	}
	return problem, false
}

func containerStatuses(pod *manifest.Object) []map[string]any {
	status := manifest.Map(pod.Object, "status")
	return slices.Concat(manifest.Maps(status, "initContainerStatuses"), manifest.Maps(status, "containerStatuses"))
}

func exitOf(terminated map[string]any) string {
	code, _ := manifest.Int(terminated, "exitCode")
	if code == 0 {
		return ""
	}
	return fmt.Sprintf("exited with code %d (%s)", code, reasonOf(terminated))
}

// reasonOf joins the reason and the message of a state, a condition or an event.
func reasonOf(state map[string]any) string {
	reason, message := manifest.String(state, "reason"), strings.TrimSpace(manifest.String(state, "message"))
	if reason == "" || message == "" {
		return cmp.Or(reason, message, "no reason given")
	}
	return fmt.Sprintf("%s: %.500s", reason, message)
}

func lastWarning(ctx context.Context, client *kube.Client, obj *manifest.Object) string {
	for _, event := range slices.Backward(events(ctx, client, obj)) {
		if event["type"] == "Warning" {
			return reasonOf(event)
		}
	}
	return ""
}
