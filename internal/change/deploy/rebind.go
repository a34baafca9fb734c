package deploy

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// A roll-back of a ConfigMap takes back the rebind that came with it. The rebind changed
// nothing but references, so the workload keeps all else, such as a scale during the incident.

// planRebind reduces a workload's step to its references to the ConfigMaps that are deployed.
func (p *planner) planRebind(s *step) error {
	if s.source.recorded == nil || !slices.Contains(p.rebind, s.source.recorded.Key()) {
		return nil
	}
	if s.versioned || s.UID == "" {
		return fault.New(fault.Conflict, "%s cannot be rebound, since it has been deleted or is a version; choose the roll-back again", s.Target)
	}
	s.Rebinds = map[string]string{}
	for _, binding := range s.Bindings {
		config := manifest.Ref{Kind: manifest.ConfigMap, Namespace: s.Target.Namespace, Name: binding.Name}
		if binding.Type == string(refs.ConfigMap) && p.submitted[config] != nil {
			s.Rebinds[binding.Name] = binding.Reference
		}
	}
	s.Recreate, s.Reason = false, "it is only rebound"
	return nil
}

func (d *deployment) decideRebind(s *step, live *manifest.Object) (*kube.Write, error) {
	wanted := live.DeepCopy()
	for _, site := range d.Binding.Table.Find(wanted) {
		name, _, _ := manifest.SplitVersion(site.Name)
		if to := s.Rebinds[name]; to != "" && site.Type == refs.ConfigMap {
			site.Set(to)
		}
	}
	return kube.Restore(s.Target, live, wanted), nil
}
