package operation

import (
	"context"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/traffic"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// trafficPlan is the labels by which a workload's Services select it.
type trafficPlan struct {
	// Absent says that there is no workload to take traffic from.
	Absent   bool           `json:"absent,omitempty"`
	Services []string       `json:"services,omitempty"`
	Selector map[string]any `json:"selector,omitempty"`
}

// Traffic adds the labels that a workload's Services select, or removes them.
func (o *Operator) Traffic(ctx context.Context, x *execute.Execution, req *request.Traffic) error {
	t, err := locate(ctx, x, req.Ref, "change the traffic of", manifest.TakesTraffic)
	if err != nil {
		return err
	}
	carried, err := execute.Run(ctx, x, execute.Change[trafficPlan]{
		Plan: func(known *facts.Facts) (trafficPlan, []store.Pin, error) {
			p, err := planTraffic(known, t, req)
			return p, nil, err
		},
		Steps: func(p trafficPlan) []execute.Step {
			if len(p.Services) == 0 {
				return nil
			}
			return []execute.Step{p.step(t, req.Enable)}
		},
	})
	switch p := carried.Plan; {
	case err != nil:
	case p.Absent:
		x.Task.Record(t.Ref(), apiv1.Skipped, "it does not exist, so it gets no traffic")
	case len(p.Services) == 0:
		x.Task.Record(t.Ref(), apiv1.Unchanged, "no Service is attached to it")
	case t.Ref().Kind == manifest.ReplicaSet:
		err = p.relabelPods(ctx, x, t, carried.Results[0].Object, req.Enable)
	}
	return x.Report(carried.Results, err)
}

// Disable is Traffic, to turn it off, for an operation whose stored plan is another.
// It reports only a workload that had traffic.
func (o *Operator) Disable(ctx context.Context, x *execute.Execution, t kube.Target) error {
	g, err := x.Look()
	if err != nil {
		return err
	}
	p, err := facts.Solve(ctx, g, func(known *facts.Facts) (trafficPlan, error) { return planTraffic(known, t, &request.Traffic{}) })
	if err != nil || len(p.Services) == 0 {
		return err
	}
	results, err := x.Do(ctx, []execute.Step{p.step(t, false)}, g.Facts)
	if err == nil && t.Ref().Kind == manifest.ReplicaSet {
		err = p.relabelPods(ctx, x, t, results[0].Object, false)
	}
	if err == nil && results[0].Outcome == apiv1.Unchanged {
		return nil
	}
	return x.Report(results, err)
}

func planTraffic(known *facts.Facts, t kube.Target, req *request.Traffic) (p trafficPlan, err error) {
	live, err := require(known, t)
	if fault.Is(err, fault.NotFound) && !req.Enable {
		// A cleanup runs just before a strategy's disable, and may have taken it.
		return trafficPlan{Absent: true}, nil
	}
	if err != nil {
		return p, err
	}
	p.Services = req.Services
	if len(p.Services) == 0 {
		if p.Services, err = traffic.Services(live); err != nil {
			return p, err
		}
	}
	p.Selector, err = traffic.Selector(t.Ref(), p.Services, func(name string) (*manifest.Object, error) {
		return known.Object(kube.Builtin(manifest.Service).At(t.Namespace, name))
	})
	return p, err
}

func (p trafficPlan) step(t kube.Target, enable bool) execute.Step {
	reason := "gets no traffic from service "
	if enable {
		reason = "gets traffic from service "
	}
	return mergeStep(t, asPatch, reason+strings.Join(p.Services, ", "), func(live *manifest.Object) (map[string]any, error) {
		return traffic.Patch(live, p.Selector, enable), nil
	})
}

// relabelPods patches a ReplicaSet's pods, which its template does not reach.
// It goes over them again once the controller has seen the new template, since
// until then a pod may still be made from the old one.
func (p trafficPlan) relabelPods(ctx context.Context, x *execute.Execution, t kube.Target, owner *manifest.Object, enable bool) error {
	if err := p.patchPods(ctx, x, owner, enable); err != nil {
		return err
	}
	if err := awaitController(ctx, x, t); err != nil {
		return err
	}
	return p.patchPods(ctx, x, owner, enable)
}

// patchPods returns once a listing shows no pod that needs the patch.
func (p trafficPlan) patchPods(ctx context.Context, x *execute.Execution, owner *manifest.Object, enable bool) error {
	const rounds = 5
	for range rounds {
		pods, err := x.Client.Owned(ctx, owner, manifest.Pod)
		pods = slices.DeleteFunc(pods, func(pod *manifest.Object) bool { return len(traffic.Patch(pod, p.Selector, enable)) == 0 })
		if len(pods) == 0 || err != nil {
			return err
		}
		var seen facts.Facts
		var steps []execute.Step
		for _, pod := range pods {
			t := kube.Builtin(manifest.Pod).At(pod.GetNamespace(), pod.GetName())
			seen.Objects.Set(t, pod, nil)
			step := p.step(t, enable)
			step.MayBeGone = true
			steps = append(steps, step)
		}
		if _, err := x.Do(ctx, steps, &seen); err != nil {
			return err
		}
	}
	return fault.New(fault.Conflict, "the labels of the pods of %s keep changing back", manifest.RefOf(owner))
}
