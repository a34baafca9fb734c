package deploy

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// chooseReplicas decides whether the live count of pods outlasts the deploy.
func (p *planner) chooseReplicas(s *step) error {
	if s.follows == nil || !s.kind().Can(manifest.HasReplicas) {
		return nil
	}
	if manifest.Flag(s.object(), manifest.UseSourceCapacity, false) {
		copyReplicas(s.object(), s.follows)
		return nil
	}
	if s.versioned || !kube.DropsReplicas(s.desired(), s.follows) {
		return nil
	}
	autoscaled, err := p.autoscaled(s)
	live, _ := manifest.Int(s.follows.Object, "spec", "replicas")
	switch {
	case fault.Is(err, fault.Forbidden):
		p.warnf("%s gives no replicas, and keeps its %d because whether it has an autoscaler is unknown: %v", s.Target, live, err)
	case err != nil:
		return err
	case !autoscaled:
		if live != 1 {
			p.warnf("%s gives no replicas and has no autoscaler, so it goes from %d to the default of 1", s.Target, live)
		}
		return nil
	}
	if s.Recreate {
		copyReplicas(s.object(), s.follows)
	} else {
		s.KeepReplicas = true
	}
	return nil
}

// autoscaled reports whether anything in the request or the cluster scales the step's object.
func (p *planner) autoscaled(s *step) (bool, error) {
	scales := func(obj *manifest.Object) bool {
		target := manifest.Map(obj.Object, "spec", "scaleTargetRef")
		// KEDA's kind defaults to Deployment.
		sameKind := target["kind"] == s.Target.Resource.Kind || target["kind"] == nil && s.kind() == manifest.Deployment
		return sameKind && target["name"] == s.Target.Name && obj.GetNamespace() == s.Target.Namespace
	}
	if slices.ContainsFunc(p.plan.Steps, func(other *step) bool { return scales(other.object()) }) {
		return true, nil
	}
	live, err := p.facts.Lists.Get(facts.List{Collection: kube.Builtin(manifest.Autoscaler).At(s.Target.Namespace, "")})
	return slices.ContainsFunc(live, scales), err
}

func copyReplicas(obj, source *manifest.Object) {
	if replicas, ok := manifest.Int(source.Object, "spec", "replicas"); ok {
		manifest.EnsureMap(obj.Object, "spec")["replicas"] = replicas
	}
}
