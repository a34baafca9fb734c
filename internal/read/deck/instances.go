package deck

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Common holds the fields that every detailed object has.
type Common struct {
	Account     string            `json:"account"`
	Name        string            `json:"name"`
	DisplayName string            `json:"displayName"`
	Namespace   string            `json:"namespace"`
	Region      string            `json:"region"`
	Kind        manifest.Kind     `json:"kind"`
	APIVersion  string            `json:"apiVersion"`
	Labels      map[string]string `json:"labels"`
	Moniker     spinnaker.Moniker `json:"moniker"`
	CreatedTime int64             `json:"createdTime"`
}

func (s *scope) common(o *cache.Object) Common {
	c := Common{s.Account.Name, o.FullName(), o.Name, o.Namespace, o.Namespace, o.Kind, o.APIVersion, o.Labels, o.Moniker, o.Created}
	if c.Labels == nil {
		c.Labels = map[string]string{}
	}
	return c
}

// The states of a pod and of each of its health entries.
const (
	up      = "Up"
	down    = "Down"
	unknown = "Unknown"
)

// Health is what a pod's phase, or one of its containers, says.
type Health struct {
	Type     string `json:"type"`
	State    string `json:"state"`
	Source   string `json:"source,omitempty"`
	Platform string `json:"platform,omitempty"`
}

// Instance is a pod. Its Name is the pod's UID.
type Instance struct {
	Common
	HumanReadableName string   `json:"humanReadableName"`
	Zone              string   `json:"zone"`
	CloudProvider     string   `json:"cloudProvider"`
	ProviderType      string   `json:"providerType"`
	HealthState       string   `json:"healthState"`
	Health            []Health `json:"health"`
}

// InstanceCounts tallies pods by state. Starting and OutOfService are always 0.
type InstanceCounts struct {
	Total        int `json:"total"`
	Up           int `json:"up"`
	Down         int `json:"down"`
	Unknown      int `json:"unknown"`
	OutOfService int `json:"outOfService"`
	Starting     int `json:"starting"`
}

func (c *InstanceCounts) add(pods []*cache.Object) {
	for _, pod := range pods {
		c.Total++
		switch state, _ := healthOf(pod); state {
		case up:
			c.Up++
		case down:
			c.Down++
		default:
			c.Unknown++
		}
	}
}

// healthOf returns a pod's state, and the entries behind it: at least one.
func healthOf(pod *cache.Object) (state string, entries []Health) {
	switch pod.Phase {
	case "Running":
		state = up
	case "Pending":
		state = down
	default:
		state = unknown
	}
	entries = append(make([]Health, 0, 1+len(pod.Containers)), Health{"kubernetes/pod", state, "Pod", "platform"})
	for _, container := range pod.Containers {
		entry := Health{"kubernetes/container", up, "Container " + container.Name, "platform"}
		if !container.Ready {
			entry.State = down
		}
		if state != down {
			state = entry.State
		}
		entries = append(entries, entry)
	}
	return state, entries
}

func (s *scope) pods(group *cache.Object) []*cache.Object {
	return s.shown(s.OwnedBy(manifest.Pod, group.Ref))
}

func (s *scope) instance(pod *cache.Object) Instance {
	i := Instance{
		Common: s.common(pod), HumanReadableName: pod.FullName(), Zone: pod.Namespace, CloudProvider: Provider, ProviderType: Provider,
	}
	i.Name = pod.UID
	i.HealthState, i.Health = healthOf(pod)
	return i
}

// Instance returns the pod named "pod NAME".
func (r *Reader) Instance(ctx context.Context, account, namespace, name string) (*Instance, error) {
	s, err := r.readNamespace(ctx, account, namespace, only(instances, serverGroups))
	if err != nil {
		return nil, err
	}
	pod, err := s.find(instances, namespace, name)
	if err != nil {
		return nil, err
	}
	return new(s.instance(pod)), nil
}
