package usage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
)

// A scan reads in rounds. Controllers hand a reference down from a workload to
// its revisions and on to pods, so reading in that order cannot miss one that
// moves during the scan.
const (
	workloads = iota
	revisions
	pods
	// lastResort holds the kinds that are not known to use config, and other namespaces.
	lastResort
)

func roundOf(kind manifest.Kind) int {
	switch {
	case kind.Can(manifest.IsRevision):
		return revisions
	case kind == manifest.Pod:
		return pods
	}
	return workloads
}

// source is one kind to read, in one namespace or, if that is empty, in all.
type source struct {
	resource  kube.Resource
	namespace string
	// essential makes a refusal to list it an error.
	essential bool
	// otherwise holds the namespaces to read if the account may not read all.
	otherwise []string
}

func (src source) each(ctx context.Context, client *kube.Client, visit func(*manifest.Object)) error {
	err := client.Each(ctx, src.resource, src.namespace, kube.Selector{}, visit)
	// Only the API server's own refusal shows that the kind is outside the account's role.
	if !kube.Denied(err) || src.essential {
		return err
	}
	for _, namespace := range src.otherwise {
		if err := (source{resource: src.resource, namespace: namespace}).each(ctx, client, visit); err != nil {
			return err
		}
	}
	return nil
}

// rounds returns what to read. Any kind is essential if it is mapped, or has
// ever named config in a deploy to this namespace.
func (s *Scanner) rounds(
	ctx context.Context, account string, client *kube.Client, namespace string,
) (rounds [lastResort + 1][]source, err error) {
	deployed, err := s.Store.KindPlaces(ctx, account)
	if err != nil {
		return rounds, err
	}
	resources, unknownGroups, err := client.Stored(ctx)
	if err != nil {
		return rounds, err
	}
	for _, group := range unknownGroups {
		if s.mayHoldUsers(group, deployed) {
			return rounds, fault.New(fault.Unavailable, "the API group %s of account %s is not answering",
				cmp.Or(group.Name, "core"), account)
		}
	}
	boundIn := map[manifest.Kind][]string{}
	for _, d := range deployed {
		boundIn[d.Kind] = append(boundIn[d.Kind], d.Namespace)
	}

	for _, r := range resources {
		custom, places := !refs.Builtin(r.GroupKind()), boundIn[r.Wire()]
		mapped, crosses := s.Table.Mapped(r.GroupKind())
		switch {
		case mapped, slices.Contains(places, namespace), custom && slices.Contains(places, ""), !custom && r.Wire().Can(manifest.UsesConfig):
			round := roundOf(r.Wire())
			rounds[round] = append(rounds[round], source{resource: r, namespace: namespace, essential: true})
		case custom, r.Wire().Can(manifest.MayUseConfig):
			rounds[lastResort] = append(rounds[lastResort], source{resource: r, namespace: namespace})
		}
		// A Gateway names a certificate in another namespace, and so may any
		// custom resource that embeds a manifest.
		if r.Namespaced && (crosses || custom && len(places) > 0) {
			rounds[lastResort] = append(rounds[lastResort], source{resource: r, otherwise: places})
		}
	}
	return rounds, nil
}

// mayHoldUsers reports whether a scan is void without that group. An extension
// server that is down, as those for metrics often are, is passed over unless its
// kinds are known to use config.
func (s *Scanner) mayHoldUsers(group kube.UnknownGroup, deployed []store.KindPlace) bool {
	if !group.Aggregated && !strings.HasSuffix(group.Name, "metrics.k8s.io") {
		return true
	}
	return s.Table.MapsGroup(group.Name) || slices.ContainsFunc(deployed, func(d store.KindPlace) bool { return d.Kind.Group() == group.Name })
}

// workloadSources returns the kinds of long-running workload: the built-in ones,
// and any that has named config in a deploy to this namespace.
func (s *Scanner) workloadSources(ctx context.Context, account string, client *kube.Client, namespace string) ([]source, error) {
	deployed, err := s.Store.DeployedKinds(ctx, account, namespace)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, kind := range manifest.KindsThat(manifest.RunsPods) {
		if roundOf(kind) == workloads || slices.Contains(deployed, kind) && !kind.Can(manifest.RunsOnce) {
			sources = append(sources, source{resource: kube.Builtin(kind), namespace: namespace})
		}
	}
	for _, kind := range deployed {
		if _, builtin := kind.API(); builtin {
			continue
		}
		if resource, err := client.ResolveKind(ctx, kind); err == nil {
			sources = append(sources, source{resource: resource, namespace: namespace})
		}
	}
	return sources, nil
}
