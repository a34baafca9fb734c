package compare

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

const kubernetes = "kubernetes"

// decode never quotes the body in its error, since that may be a Secret.
func decode[T any](body []byte) (value T, err error) {
	err = json.Unmarshal(body, &value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return value, fmt.Errorf("the answer has an unexpected type at %q", "."+mismatch.Field)
	}
	if err != nil {
		return value, errors.New("the answer is not JSON")
	}
	return value, nil
}

// set prints items whose order and repeats mean nothing.
func set(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}

func each[T any](items []T, text func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}

// number prints Java's 2.0 as 2.
func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// fullName gives one spelling to "Deployment web" and "deployment web".
func fullName(text string) string {
	ref, err := manifest.ParseRef("", text)
	if err != nil {
		return text
	}
	return ref.FullName()
}

// otherCloud is true of what Java's other providers add, which has no counterpart here.
func otherCloud(provider string) bool { return provider != "" && provider != kubernetes }

type moniker struct {
	App, Cluster, Stack, Detail string
	Sequence                    *float64
}

func (m moniker) sequence() string {
	if m.Sequence == nil {
		return ""
	}
	return number(*m.Sequence)
}

func (m moniker) addTo(f fields) fields {
	f["moniker.app"] = m.App
	f["moniker.cluster"] = fullName(m.Cluster)
	f["moniker.stack"] = m.Stack
	f["moniker.detail"] = m.Detail
	f["moniker.sequence"] = m.sequence()
	return f
}

// listed holds the fields by which Deck tells the entries of a list apart.
type listed struct {
	Account, Region, Namespace, Name, CloudProvider string
	Moniker                                         moniker
}

func (l listed) object() Object {
	return Object{l.Account, cmp.Or(l.Region, l.Namespace), fullName(l.Name)}
}

func credentialFacts(body []byte) (facts, error) {
	accounts, err := decode[[]struct {
		Name, Type, CloudProvider, Environment, AccountType string
		PrimaryAccount, ChallengeDestructiveActions         bool
		Namespaces, RequiredGroupMembership                 []string
		Permissions                                         map[string][]string
	}](body)
	found := facts{}
	for _, a := range accounts {
		if otherCloud(cmp.Or(a.CloudProvider, a.Type)) {
			continue
		}
		f := fields{
			"environment": a.Environment, "accountType": a.AccountType, "namespaces": set(a.Namespaces),
			"primaryAccount": yesOrNo(a.PrimaryAccount), "challengeDestructiveActions": yesOrNo(a.ChallengeDestructiveActions),
			"requiredGroupMembership": set(each(a.RequiredGroupMembership, strings.ToLower)),
		}
		for authorization, roles := range a.Permissions {
			f["permissions."+authorization] = set(each(roles, strings.ToLower))
		}
		found[Object{Account: a.Name}] = f
	}
	return found, err
}

func applicationFacts(body []byte) (facts, error) {
	type cluster struct{ Name, Provider string }
	application, err := decode[struct{ Clusters map[string][]cluster }](body)
	found := facts{}
	for account, clusters := range application.Clusters {
		clusters = slices.DeleteFunc(clusters, func(c cluster) bool { return otherCloud(c.Provider) })
		if len(clusters) > 0 {
			found[Object{Account: account}] = fields{
				"clusters": set(each(clusters, func(c cluster) string { return fullName(c.Name) })),
			}
		}
	}
	return found, err
}

func clusterFacts(body []byte) (facts, error) {
	byAccount, err := decode[map[string][]string](body)
	found := facts{}
	for account, clusters := range byAccount {
		for _, cluster := range clusters {
			found[Object{Account: account, Name: fullName(cluster)}] = fields{}
		}
	}
	return found, err
}

func serverGroupFacts(body []byte) (facts, error) {
	type pod struct{ Name, HealthState string }
	groups, err := decode[[]struct {
		listed
		Cluster             string
		IsDisabled          bool
		BuildInfo           struct{ Images []string }
		Capacity            struct{ Desired float64 }
		LoadBalancers       []string
		ServerGroupManagers []listed
		Instances           []pod
	}](body)
	found := facts{}
	for _, g := range groups {
		if otherCloud(g.CloudProvider) {
			continue
		}
		found[g.object()] = g.Moniker.addTo(fields{
			"cluster": fullName(g.Cluster), "disabled": yesOrNo(g.IsDisabled), "images": set(g.BuildInfo.Images),
			"capacity.desired": number(g.Capacity.Desired), "loadBalancers": set(each(g.LoadBalancers, fullName)),
			"managers":  set(each(g.ServerGroupManagers, func(m listed) string { return m.Name })),
			"instances": set(each(g.Instances, func(p pod) string { return fullName(p.Name) + " " + p.HealthState })),
		})
	}
	return found, err
}

// parentFacts reads server group managers and load balancers.
func parentFacts(body []byte) (facts, error) {
	parents, err := decode[[]struct {
		listed
		ServerGroups []listed
	}](body)
	found := facts{}
	for _, p := range parents {
		if otherCloud(p.CloudProvider) {
			continue
		}
		found[p.object()] = p.Moniker.addTo(fields{"serverGroups": set(each(p.ServerGroups, func(g listed) string {
			if g.Moniker.Sequence == nil {
				return fullName(g.Name)
			}
			// Deck's Undo offers these numbers.
			return fullName(g.Name) + " #" + g.Moniker.sequence()
		}))})
	}
	return found, err
}

func securityGroupFacts(body []byte) (facts, error) {
	byAccount, err := decode[map[string]map[string]map[string][]struct{ Name string }](body)
	found := facts{}
	for account, byProvider := range byAccount {
		for namespace, groups := range byProvider[kubernetes] {
			for _, group := range groups {
				found[Object{account, namespace, fullName(group.Name)}] = fields{}
			}
		}
	}
	return found, err
}
