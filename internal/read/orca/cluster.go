package orca

import (
	"cmp"
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Cluster names a Spinnaker cluster: the objects of one kind in one namespace
// that have the same application and cluster annotations.
type Cluster struct {
	Kind                         manifest.Kind
	Namespace, Application, Name string
}

type member struct {
	spinnaker.Coordinates
	created, replicas int64
	sequence          int
}

// members returns the cluster's objects, oldest first. It leaves out those that
// are being deleted, since Orca would wait half an hour for one to be stable.
func members(ctx context.Context, acct *account.Account, c Cluster) (found []member, err error) {
	ctx, done := failFast(ctx, acct)
	defer done()
	client, t, err := acct.Locate(ctx, manifest.Ref{Kind: c.Kind, Namespace: c.Namespace})
	if err != nil {
		return nil, err
	}
	err = client.Each(ctx, t.Resource, t.Namespace, kube.Selector{}, func(obj *manifest.Object) {
		application, cluster := manifest.Annotation(obj, manifest.MonikerApplication), manifest.Annotation(obj, manifest.MonikerCluster)
		if application != c.Application || cluster != c.Name || obj.GetDeletionTimestamp() != nil {
			return
		}
		// Orca takes any other spelling of the kind for an old version's.
		m := member{created: obj.GetCreationTimestamp().Unix()}
		m.Coordinates = spinnaker.Coordinates{Kind: string(t.Ref().Kind), Namespace: t.Namespace, Name: obj.GetName()}
		m.replicas, _ = manifest.Int(obj.Object, "spec", "replicas")
		if sequence := manifest.MonikerOf(obj).Sequence; sequence != nil {
			m.sequence = *sequence
		}
		found = append(found, m)
	})
	// Creation times count whole seconds, so the sequence breaks ties.
	slices.SortStableFunc(found, func(a, b member) int { return cmp.Or(cmp.Compare(a.created, b.created), a.sequence-b.sequence) })
	return found, err
}

// Cluster lists a cluster's objects, oldest first.
func (r *Reader) Cluster(ctx context.Context, acct *account.Account, c Cluster) ([]spinnaker.Coordinates, error) {
	found, err := members(ctx, acct, c)
	coordinates := make([]spinnaker.Coordinates, len(found))
	for i, m := range found {
		coordinates[i] = m.Coordinates
	}
	return coordinates, err
}

// Dynamic picks one of a cluster's objects for a stage with a dynamic target.
func (r *Reader) Dynamic(ctx context.Context, acct *account.Account, c Cluster, criteria string) (*spinnaker.Coordinates, error) {
	// A place counts from the start of the order, or if negative from its end.
	place, known := map[string]int{"oldest": 0, "newest": -1, "second_newest": -2, "smallest": 0, "largest": -1}[criteria]
	if !known {
		return nil, fault.New(fault.Invalid, "unknown criteria %q; use oldest, newest, second_newest, largest or smallest", criteria)
	}
	found, err := members(ctx, acct, c)
	if err != nil {
		return nil, err
	}
	if criteria == "smallest" || criteria == "largest" {
		slices.SortStableFunc(found, func(a, b member) int { return cmp.Compare(a.replicas, b.replicas) })
	}
	if place < 0 {
		place += len(found)
	}
	if place < 0 || place >= len(found) {
		return nil, fault.New(fault.NotFound, "cluster %q of application %s has %d objects in account %s, so none is the %s",
			c.Name, c.Application, len(found), acct.Name, criteria)
	}
	return &found[place].Coordinates, nil
}
