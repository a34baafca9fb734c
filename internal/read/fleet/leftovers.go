package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// leftovers is what a look at all of an account's workloads has found.
type leftovers struct {
	// alive has the applications that have a workload, in lower case.
	alive map[string]bool
	// idle has the UIDs of the versioned ReplicaSets that want no pod and have none.
	idle map[string]bool
	// abandoned has the names of config that no application is left to want, and of which no version is used.
	abandoned map[manifest.Ref]bool
}

// findLeftovers reads the cluster, and adds the ReplicaSets of a namespace, or of all, to
// the survey. With an error, the answer holds only what is certain all the same.
func findLeftovers(
	ctx context.Context, source *facts.Source, acct *account.Account, survey *facts.Survey, namespace string,
) (leftovers, error) {
	found := leftovers{alive: map[string]bool{}, idle: map[string]bool{}, abandoned: map[manifest.Ref]bool{}}
	err := eachWorkload(ctx, source.Store, acct, func(obj *manifest.Object) {
		if !usage.Finished(obj) {
			found.alive[strings.ToLower(ownership.Of(obj))] = true
		}
		elsewhere := namespace != "" && obj.GetNamespace() != namespace
		if manifest.RefOf(obj).Kind != manifest.ReplicaSet || metav1.GetControllerOf(obj) != nil || elsewhere {
			return
		}
		survey.Observe(obj)
		wanted, stated := manifest.Int(obj.Object, "spec", "replicas")
		running, _ := manifest.Int(obj.Object, "status", "replicas")
		found.idle[string(obj.GetUID())] = stated && wanted == 0 && running == 0
	})
	if err == nil {
		err = found.findAbandoned(ctx, source.Usage, acct, survey)
	}
	if err != nil {
		return found, fmt.Errorf("cannot tell all that is left over: %w", err)
	}
	return found, nil
}

// eachWorkload visits every object of an account that may keep an application alive.
func eachWorkload(ctx context.Context, db *store.Store, acct *account.Account, visit func(*manifest.Object)) error {
	client, err := acct.Client()
	if err != nil {
		return err
	}
	kinds, err := db.DeployedKinds(ctx, acct.Name, "")
	if err != nil {
		return err
	}
	for _, custom := range acct.CustomResources {
		kinds = append(kinds, manifest.ParseKind(custom.KubernetesKind))
	}
	var unknown error
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(append(kinds, manifest.KindsThat(manifest.RunsPods)...)))) {
		resource, err := client.ResolveKind(ctx, kind)
		if fault.Is(err, fault.NotFound) {
			continue
		}
		if err == nil {
			err = eachInReach(ctx, client, acct, resource, visit)
		}
		if fault.Is(err, fault.Forbidden) {
			unknown = err
		} else if err != nil {
			return err
		}
	}
	return unknown
}

func eachInReach(
	ctx context.Context, client *kube.Client, acct *account.Account, resource kube.Resource, visit func(*manifest.Object),
) error {
	namespaces := acct.Namespaces
	if len(namespaces) == 0 || !resource.Namespaced {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		err := client.Each(ctx, resource, namespace, kube.Selector{}, func(obj *manifest.Object) {
			if acct.CheckNamespace(obj.GetNamespace()) == nil {
				visit(obj)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findAbandoned spares a name of which any version is used, since its user's next deploy would bind the current one.
func (l leftovers) findAbandoned(ctx context.Context, scanner *usage.Scanner, acct *account.Account, survey *facts.Survey) error {
	versions, names := map[string][]manifest.Ref{}, map[manifest.Ref]manifest.Ref{}
	for name, family := range survey.Families {
		if !name.Kind.IsConfig() || slices.ContainsFunc(family.Versions, l.isWanted) {
			continue
		}
		for _, v := range family.Versions {
			versions[name.Namespace] = append(versions[name.Namespace], refOfVersion(v))
			names[refOfVersion(v)] = name
		}
	}
	for namespace, config := range versions {
		users, err := scanner.Scan(ctx, acct, namespace, config)
		if err != nil {
			return err
		}
		for _, ref := range config {
			l.abandoned[names[ref]] = true
		}
		for ref := range users {
			delete(l.abandoned, names[ref])
		}
	}
	return nil
}

// isWanted reports whether an application that has deployed a version has a workload, or may have.
func (l leftovers) isWanted(v store.Version) bool {
	for application := range version.HistoryOf(v) {
		if application != "" && l.alive[strings.ToLower(application)] {
			return true
		}
	}
	return v.Application == "" || l.alive[strings.ToLower(v.Application)]
}

// loss says what can no longer be done once a leftover is deleted.
func loss(v superseded) string {
	switch {
	case v.leftOver == apiv1.LeftOverScaledToZero:
		return "it is scaled to zero, and without it Deck cannot scale it up or roll back to it"
	case v.Kind == manifest.Secret:
		return "it is the last version, and no revision holds its values, so nothing that used it can be rolled back until it is deployed again"
	}
	return "it is the last version, so a revision that only names it cannot be rolled back to until it is deployed again"
}
