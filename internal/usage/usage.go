// Package usage finds what still needs a ConfigMap or Secret, by reading the
// cluster as it is now. It errs towards "in use". It cannot see a name that a
// program works out for itself, or keeps outside the cluster.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/refs"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Scanner finds users.
type Scanner struct {
	Table *refs.Table
	Store *store.Store
}

// Users maps config to the objects that need it, sorted.
type Users map[manifest.Ref][]manifest.Ref

// Describe names a few of config's users: "deployment web and pod web-x2k".
func (u Users) Describe(config manifest.Ref) string {
	const shown = 4
	var names []string
	for _, user := range u[config][:min(len(u[config]), shown)] {
		names = append(names, user.FullName())
	}
	if more := len(u[config]) - shown; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// The built-in kinds that can use config. The first must be readable for a scan
// to count. The rest are outside the roles that accounts are usually given.
var (
	essential = []string{"Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "ControllerRevision", "ReplicationController", "Ingress", "ServiceAccount"}
	ifAllowed = []string{"PodTemplate", "Role", "PersistentVolume", "StorageClass"}
)

type source struct {
	resource  kube.Resource
	essential bool
}

// Scan returns the users of config in one namespace. An error means that some
// may be missing from the answer, which holds those that were found.
func (s *Scanner) Scan(ctx context.Context, acct *account.Account, namespace string, config []manifest.Ref) (Users, error) {
	client, err := acct.Client()
	if err != nil {
		return nil, err
	}
	// Keeping is always safe, so a failing look-up is not worth a long wait.
	ctx = kube.WithPatience(kube.WithWarnings(ctx, func(string) {}), 3*time.Second)
	sources, err := s.sources(ctx, acct.Name, client, namespace)
	if err != nil {
		return nil, err
	}

	var mu sync.Mutex
	users := Users{}
	visit := func(obj *manifest.Object) {
		used := s.uses(obj, namespace, config)
		mu.Lock()
		defer mu.Unlock()
		for _, ref := range used {
			users[ref] = append(users[ref], manifest.RefOf(obj))
		}
	}
	var group errgroup.Group
	group.SetLimit(kube.Parallelism)
	for _, src := range sources {
		group.Go(func() error {
			// A Gateway may use a certificate from another namespace.
			if src.resource.Kind == "Gateway" && client.Each(ctx, src.resource, "", kube.Selector{}, visit) == nil {
				return nil
			}
			err := client.Each(ctx, src.resource, namespace, kube.Selector{}, visit)
			if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Forbidden) && !src.essential {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	for ref, list := range users {
		slices.SortFunc(list, func(a, b manifest.Ref) int {
			// Pods come last, since what made them says more.
			return cmp.Or(cmp.Compare(isPod(a), isPod(b)), cmp.Compare(a.String(), b.String()))
		})
		users[ref] = slices.Compact(list)
	}
	return users, err
}

func isPod(ref manifest.Ref) int {
	if ref.Kind == manifest.Pod {
		return 1
	}
	return 0
}

// sources returns the kinds to read. A custom kind is essential if it is mapped
// or has ever named config in a deploy to this namespace.
func (s *Scanner) sources(ctx context.Context, account string, client *kube.Client, namespace string) ([]source, error) {
	known, err := s.Store.DeployedKinds(ctx, account, namespace)
	if err != nil {
		return nil, err
	}
	for _, gk := range s.Table.MappedKinds() {
		known = append(known, manifest.KindOf(gk))
	}
	resources, unknownGroups, err := client.Stored(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range known {
		if _, group, custom := strings.Cut(string(kind), "."); custom && slices.Contains(unknownGroups, group) {
			return nil, fault.New(fault.Unavailable, "the API group %s of account %s is not answering", group, account)
		}
	}

	var sources []source
	mapped := s.Table.MappedResources()
	for _, r := range resources {
		switch {
		case !refs.Builtin(r.GroupKind()):
			isMapped := slices.Contains(mapped, r.GroupVersion().WithResource(r.Resource).GroupResource())
			sources = append(sources, source{r, r.Namespaced && (isMapped || slices.Contains(known, r.Wire()))})
		case slices.Contains(essential, r.Kind), slices.Contains(ifAllowed, r.Kind):
			sources = append(sources, source{r, slices.Contains(essential, r.Kind)})
		}
	}
	return sources, nil
}

// uses returns the config that obj refers to or, failing that, holds the name
// of. A string search is right for keeping, though never for binding.
func (s *Scanner) uses(obj *manifest.Object, namespace string, config []manifest.Ref) (used []manifest.Ref) {
	if Finished(obj) {
		return nil
	}
	named := map[manifest.Ref]bool{}
	for _, site := range s.Table.Find(obj) {
		named[manifest.Ref{Kind: manifest.KindOfArtifact(string(site.Type)), Namespace: cmp.Or(site.Namespace, obj.GetNamespace(), namespace), Name: site.Name}] = true
	}
	near := obj.GetNamespace() == "" || obj.GetNamespace() == namespace
	for _, ref := range config {
		if named[ref] || near && refs.Contains(obj, ref.Name) {
			used = append(used, ref)
		}
	}
	return used
}

// Finished reports whether obj is a pod or Job that will start no container again.
func Finished(obj *manifest.Object) bool {
	switch manifest.RefOf(obj).Kind {
	case manifest.Pod:
		phase := manifest.String(obj.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	case manifest.Job:
		return manifest.TrueCondition(obj, "Complete") != nil || manifest.TrueCondition(obj, "Failed") != nil
	}
	return false
}
