package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// Consumer is an object that may name a version of some config.
type Consumer struct {
	Target kube.Target
	Live   *manifest.Object
}

// Consumers is what a search of one namespace found.
type Consumers struct {
	// Found is sorted.
	Found []Consumer
	// Unread are the kinds that the account may not list, and has never deployed there.
	Unread []manifest.Kind
}

// Consumers returns the objects of a namespace that seem to name any version of
// name. It leaves out what has finished, and the pods and revisions of controllers.
func (s *Scanner) Consumers(ctx context.Context, acct *account.Account, name manifest.Ref) (all Consumers, err error) {
	client, err := acct.Client()
	if err != nil {
		return all, err
	}
	ctx = kube.WithWarnings(ctx, func(string) {})
	rounds, err := s.rounds(ctx, acct.Name, client, name.Namespace)
	if err != nil {
		return all, err
	}
	deployed, err := s.Store.DeployedKinds(ctx, acct.Name, name.Namespace)
	if err != nil {
		return all, err
	}
	sources := slices.DeleteFunc(slices.Concat(rounds[:]...), func(src source) bool {
		return src.namespace == "" || !src.resource.Namespaced || src.resource.Wire() == manifest.ControllerRevision
	})
	var mu sync.Mutex
	err = safe.Each(sources, kube.Parallelism, func(_ int, src source) error {
		var found []Consumer
		err := client.Each(ctx, src.resource, name.Namespace, kube.Selector{}, func(obj *manifest.Object) {
			if !isMadeByController(obj) && !Finished(obj) && refs.ContainsText(obj, name.Name+"-v") {
				found = append(found, Consumer{src.resource.At(name.Namespace, obj.GetName()), obj})
			}
		})
		mu.Lock()
		defer mu.Unlock()
		switch kind := src.resource.Wire(); {
		case kube.Denied(err) && !slices.Contains(deployed, kind):
			all.Unread = append(all.Unread, kind)
		case err != nil:
			return fmt.Errorf("cannot tell what uses %s: %w", name, err)
		}
		all.Found = append(all.Found, found...)
		return nil
	})
	slices.Sort(all.Unread)
	slices.SortFunc(all.Found, func(a, b Consumer) int { return cmp.Compare(a.Target.String(), b.Target.String()) })
	return all, err
}

func isMadeByController(obj *manifest.Object) bool {
	return roundOf(manifest.RefOf(obj).Kind) != workloads && metav1.GetControllerOf(obj) != nil
}
