package orca

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const jobRunning = "Running"

func (r *Reader) readJob(ctx context.Context, acct *account.Account, ref manifest.Ref) (*Reading, error) {
	if ref.Kind != manifest.Job {
		return nil, fault.New(fault.NotFound, "%s is not a Job", ref)
	}
	return r.Read(ctx, acct, ref)
}

// podsOf returns a Job's pods in the order in which they started.
func podsOf(ctx context.Context, job *Reading) ([]*manifest.Object, error) {
	ctx, done := failFast(ctx, job.acct)
	defer done()
	pods, err := job.client.Owned(ctx, job.obj, manifest.Pod)
	started := func(pod *manifest.Object) string {
		return cmp.Or(manifest.String(pod.Object, "status", "startTime"), manifest.String(pod.Object, "metadata", "creationTimestamp"))
	}
	slices.SortStableFunc(pods, func(a, b *manifest.Object) int { return cmp.Compare(started(a), started(b)) })
	if fault.Is(err, fault.Forbidden) {
		err = nil
	}
	return pods, err
}

// Job returns a Job's status.
func (r *Reader) Job(ctx context.Context, acct *account.Account, ref manifest.Ref) (*spinnaker.JobStatus, error) {
	reading, err := r.readJob(ctx, acct, ref)
	if err != nil {
		return nil, err
	}
	return r.describeJob(ctx, reading)
}

func jobState(job *manifest.Object) string {
	completions, limited := manifest.Int(job.Object, "spec", "completions")
	if !limited {
		completions = 1
	}
	succeeded, _ := manifest.Int(job.Object, "status", "succeeded")
	switch {
	case succeeded >= completions || manifest.TrueCondition(job, "Complete") != nil:
		return "Succeeded"
	case manifest.TrueCondition(job, "Failed") != nil:
		return "Failed"
	}
	return jobRunning
}

func newJobStatus(acct *account.Account, ref manifest.Ref) *spinnaker.JobStatus {
	return &spinnaker.JobStatus{
		Name: ref.Name, Account: acct.Name, Location: ref.Namespace, Provider: "kubernetes", Pods: []spinnaker.JobPod{},
		CompletionDetails: map[string]string{"exitCode": "", "signal": "", "reason": "", "message": ""},
	}
}

func (r *Reader) describeJob(ctx context.Context, reading *Reading) (*spinnaker.JobStatus, error) {
	pods, err := podsOf(ctx, reading)
	if err != nil {
		return nil, err
	}
	job := reading.obj
	status := newJobStatus(reading.acct, manifest.RefOf(job))
	status.CreatedTime = job.GetCreationTimestamp().UnixMilli()
	status.JobState = jobState(job)
	if status.JobState == "Failed" {
		failure := manifest.TrueCondition(job, "Failed")
		status.Reason, status.Message = manifest.String(failure, "reason"), manifest.String(failure, "message")
		status.CompletionDetails["reason"], status.CompletionDetails["message"] = status.Reason, status.Message
		status.FailureDetails = failureDetails(pods)
	}
	for _, pod := range pods {
		status.MostRecentPodName = pod.GetName()
		if r.DetailedPodStatus {
			status.Pods = append(status.Pods, spinnaker.JobPod{Name: pod.GetName(), Status: manifest.EnsureMap(pod.Object, "status")})
		}
	}
	return status, nil
}

// failureDetails describes the first container that failed or cannot start.
func failureDetails(pods []*manifest.Object) string {
	for _, pod := range pods {
		for _, container := range containerStatuses(pod) {
			state, what := manifest.Map(container, "state", "waiting"), "is waiting"
			if code, _ := manifest.Int(container, "state", "terminated", "exitCode"); code != 0 {
				state, what = manifest.Map(container, "state", "terminated"), fmt.Sprintf("exited with code %d", code)
			}
			if state != nil {
				details := fmt.Sprintf("Pod %s: container %s %s (%s). %s",
					pod.GetName(), container["name"], what, manifest.String(state, "reason"), manifest.String(state, "message"))
				return strings.TrimSpace(details)
			}
		}
	}
	return ""
}

// Properties returns the properties that a container of a Job or pod logged. Of
// a Job's pods it reads the last that succeeded, or else the last. Orca takes an
// empty answer for none, so only a cluster that does not answer is an error.
func (r *Reader) Properties(ctx context.Context, acct *account.Account, ref manifest.Ref, container string) (map[string]any, error) {
	ctx, done := failFast(ctx, acct)
	defer done()
	log, err := r.containerLog(ctx, acct, ref, container)
	if fault.Is(err, fault.Unavailable) {
		return nil, err
	}
	return parseProperties(string(log))
}

func (r *Reader) containerLog(ctx context.Context, acct *account.Account, ref manifest.Ref, container string) ([]byte, error) {
	if ref.Kind != manifest.Pod {
		job, err := r.readJob(ctx, acct, ref)
		if err != nil {
			return nil, err
		}
		pods, err := podsOf(ctx, job)
		if len(pods) == 0 {
			return nil, err
		}
		chosen := pods[len(pods)-1]
		for _, pod := range pods {
			if manifest.String(pod.Object, "status", "phase") == "Succeeded" {
				chosen = pod
			}
		}
		ref = manifest.RefOf(chosen)
	}
	client, pod, err := acct.Locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	return client.Log(ctx, pod, container)
}

// Console returns the log of each of a pod's containers. Deck shows whatever
// text it gets, so a failure is given as the log.
func (r *Reader) Console(ctx context.Context, acct *account.Account, ref manifest.Ref) (*spinnaker.ConsoleOutput, error) {
	if ref.Kind != manifest.Pod {
		return nil, fault.New(fault.NotFound, "%s is not a pod", ref)
	}
	ctx, done := failFast(ctx, acct)
	defer done()
	reading, err := get(ctx, acct, ref)
	if fault.Is(err, fault.NotFound) {
		return &spinnaker.ConsoleOutput{Output: []spinnaker.ContainerLog{{Name: "Error", Output: err.Error()}}}, nil
	}
	if err != nil {
		return nil, err
	}
	console, pod := &spinnaker.ConsoleOutput{}, reading.obj
	spec := manifest.Map(pod.Object, "spec")
	for _, container := range slices.Concat(manifest.Maps(spec, "initContainers"), manifest.Maps(spec, "containers")) {
		name := manifest.String(container, "name")
		log, err := reading.client.Log(ctx, reading.target, name)
		if err != nil {
			log = []byte(err.Error())
		}
		console.Output = append(console.Output, spinnaker.ContainerLog{Name: name, Output: string(log)})
	}
	return console, nil
}
