// Package traffic decides which labels make Services send traffic to a
// workload. It does no I/O.
package traffic

import (
	"encoding/json"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Services returns the names of the Services in obj's annotation.
func Services(obj *manifest.Object) ([]string, error) {
	text := manifest.Annotation(obj, manifest.LoadBalancers)
	if text == "" {
		return nil, nil
	}
	bad := fault.New(fault.Invalid, `%s: the annotation %s must be a JSON list such as ["service web"], not %s`,
		manifest.RefOf(obj), manifest.LoadBalancers, text)
	var entries []string
	if json.Unmarshal([]byte(text), &entries) != nil {
		return nil, bad
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		ref, err := manifest.ParseRef("", entry)
		if err != nil || ref.Kind != manifest.Service {
			return nil, bad
		}
		names[i] = ref.Name
	}
	return names, nil
}

// Declare writes the Services into obj's annotation, which must not disagree.
func Declare(obj *manifest.Object, services []string) error {
	declared, err := Services(obj)
	if err != nil {
		return err
	}
	if len(declared) > 0 && !slices.Equal(declared, services) {
		return fault.New(fault.Invalid, "%s: the stage attaches the Services %v, but its annotation %s names %v",
			manifest.RefOf(obj), services, manifest.LoadBalancers, declared)
	}
	entries := make([]string, len(services))
	for i, name := range services {
		entries[i] = manifest.Ref{Kind: manifest.Service, Name: name}.FullName()
	}
	manifest.Annotate(obj, manifest.LoadBalancers, string(manifest.Encode(entries)))
	return nil
}

// Selector returns the labels that all of the Services select. Get returns nil
// for a Service that does not exist.
func Selector(workload manifest.Ref, services []string, get func(name string) (*manifest.Object, error)) (map[string]any, error) {
	all := map[string]any{}
	for _, name := range services {
		service, err := get(name)
		if err != nil {
			return nil, err
		}
		if service == nil {
			return nil, fault.New(fault.Invalid, "%s is to get traffic from service %s, which does not exist", workload, name)
		}
		selector := manifest.Map(service.Object, "spec", "selector")
		if len(selector) == 0 {
			return nil, fault.New(fault.Invalid, "%s is to get traffic from service %s, which has no selector", workload, name)
		}
		for key := range selector {
			value := manifest.String(selector, key)
			if other, ok := all[key]; ok && other != value {
				return nil, fault.New(fault.Invalid, "%s is to get traffic from Services that select different values of the label %s",
					workload, key)
			}
			all[key] = value
		}
	}
	return all, nil
}

// labelsPath returns where obj holds the labels that its pods get.
func labelsPath(obj *manifest.Object) []string {
	if manifest.Map(manifest.Template(obj), "metadata") != nil {
		return []string{"spec", "template", "metadata", "labels"}
	}
	return []string{"metadata", "labels"}
}

// Attach adds a selector's labels to a manifest. It refuses a key that the
// manifest has, since a later disable would take the user's own label away.
func Attach(obj *manifest.Object, selector map[string]any) error {
	for key, value := range selector {
		labels := manifest.EnsureMap(obj.Object, labelsPath(obj)...)
		if _, clash := labels[key]; clash {
			return fault.New(fault.Invalid, "%s has the label %s, which its Service selects on; remove it from the manifest, so that traffic can be turned on and off",
				manifest.RefOf(obj), key)
		}
		labels[key] = value
	}
	return nil
}

// Patch returns the merge patch that gives a live object a selector's labels,
// or takes them away. It is empty if there is nothing to change.
func Patch(live *manifest.Object, selector map[string]any, enable bool) map[string]any {
	path, patch := labelsPath(live), map[string]any{}
	for key, value := range selector {
		have, present := manifest.Map(live.Object, path...)[key]
		switch {
		case enable && have != value:
			manifest.EnsureMap(patch, path...)[key] = value
		case !enable && present:
			manifest.EnsureMap(patch, path...)[key] = nil
		}
	}
	return patch
}
