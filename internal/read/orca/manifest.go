// Package orca answers the reads that Orca acts on. They always go to the
// cluster: a cached answer just after a write would pass for success.
package orca

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Reader holds what every read shares.
type Reader struct {
	Table  *refs.Table
	Health *health.Rules
	// DetailedPodStatus lists a Job's pods in its status.
	DetailedPodStatus bool
}

type patientKey struct{}

// Patiently is for a caller that will not ask again. Its reads wait out a silence,
// and retry for as long as a task's do.
func Patiently(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}

// failFast makes reads fail soon, since the caller is waiting and will ask again.
func failFast(ctx context.Context, acct *account.Account) (_ context.Context, done func()) {
	client, err := acct.Client()
	if err != nil || ctx.Value(patientKey{}) != nil {
		return ctx, func() {}
	}
	return client.FailFast(ctx)
}

// Reading is an object as it has just been read.
type Reading struct {
	acct   *account.Account
	client *kube.Client
	target kube.Target
	obj    *manifest.Object
	// related is the object that health.Related names, if any.
	related *manifest.Object
	moniker spinnaker.Moniker
}

// Application returns the one that the object belongs to.
func (r *Reading) Application() string { return r.moniker.App }

// get fails if the object does not exist.
func get(ctx context.Context, acct *account.Account, ref manifest.Ref) (*Reading, error) {
	client, t, err := acct.Locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	obj, err := client.Require(ctx, t)
	if err != nil {
		return nil, err
	}
	return &Reading{acct: acct, client: client, target: t, obj: obj}, nil
}

// Read reads an object, and what else its verdict needs.
func (r *Reader) Read(ctx context.Context, acct *account.Account, ref manifest.Ref) (*Reading, error) {
	ctx, done := failFast(ctx, acct)
	defer done()
	reading, err := get(ctx, acct, ref)
	if err != nil {
		return nil, err
	}
	if reading.related, err = relatedTo(ctx, reading.client, reading.obj); err != nil {
		return nil, err
	}
	reading.moniker, err = monikerOf(ctx, reading.client, reading.obj)
	return reading, err
}

// relatedTo returns the other object that the verdict on obj depends on, or nil.
func relatedTo(ctx context.Context, client *kube.Client, obj *manifest.Object) (related *manifest.Object, err error) {
	apiVersion, kind, name, ok := health.Related(obj)
	if !ok {
		return nil, nil
	}
	resource, err := client.Resolve(ctx, schema.FromAPIVersionAndKind(apiVersion, kind))
	if err == nil {
		related, err = client.Get(ctx, resource.At(obj.GetNamespace(), name))
	}
	if fault.Is(err, fault.Unavailable) {
		return nil, err
	}
	return related, nil
}

// Status returns the verdict on an object that has been read.
func (r *Reader) Status(ctx context.Context, client *kube.Client, obj *manifest.Object) (health.Status, error) {
	related, err := relatedTo(ctx, client, obj)
	return r.Health.Of(obj, related), err
}

// Describe returns an object with the verdict on it.
func (r *Reader) Describe(reading *Reading) *spinnaker.Manifest {
	obj := reading.obj
	ref, status := manifest.RefOf(obj), r.Health.Of(obj, reading.related)
	m := &spinnaker.Manifest{
		Account: reading.acct.Name, Location: ref.Namespace, Name: ref.FullName(), Moniker: reading.moniker,
		Manifest: manifest.Redacted(obj), Artifacts: r.artifacts(obj),
		Status: spinnaker.ManifestStatus{
			Stable: spinnaker.Condition(status.Stable), Paused: spinnaker.Condition(status.Paused),
			Available: spinnaker.Condition(status.Available), Failed: spinnaker.Condition(status.Failed),
		},
		Events: []map[string]any{}, Warnings: []string{}, Metrics: []map[string]any{},
	}
	if ref.Kind == manifest.ReplicaSet {
		countsAsDoubles(m.Manifest)
	}
	return m
}

// Events returns the object's events, oldest first.
func (r *Reading) Events(ctx context.Context) []map[string]any {
	ctx, done := failFast(ctx, r.acct)
	defer done()
	return events(ctx, r.client, r.obj)
}

// countsAsDoubles prints two counts as 2.0. Orca's blue/green strategy casts
// them to Double, and on a plain 2 fails with both versions taking traffic.
func countsAsDoubles(replicaSet map[string]any) {
	status := maps.Clone(manifest.Map(replicaSet, "status"))
	for _, key := range []string{"readyReplicas", "availableReplicas"} {
		if n, ok := manifest.Int(status, key); ok {
			status[key], replicaSet["status"] = json.Number(fmt.Sprintf("%d.0", n)), status
		}
	}
}

// artifacts lists what obj refers to, for Find Artifacts From Resource.
func (r *Reader) artifacts(obj *manifest.Object) []spinnaker.Artifact {
	artifacts, seen := []spinnaker.Artifact{}, map[[2]string]bool{}
	for _, site := range r.Table.Find(obj) {
		key := [2]string{string(site.Type), site.Name}
		if site.ProtectOnly || seen[key] {
			continue
		}
		seen[key] = true
		artifact := spinnaker.Artifact{Type: string(site.Type), Name: site.Name, Reference: site.Name}
		if site.Type == refs.Image {
			artifact.Name = refs.ImageName(site.Name)
		}
		artifacts = append(artifacts, artifact)
	}
	return artifacts
}

// events returns obj's events, oldest first. They are an extra, so an account
// that may not list them gets none.
func events(ctx context.Context, client *kube.Client, obj *manifest.Object) []map[string]any {
	found := []map[string]any{}
	about := kube.Selector{Fields: fields.OneTermEqualSelector("involvedObject.uid", string(obj.GetUID())).String()}
	_ = client.Each(ctx, kube.Builtin(manifest.Event), cmp.Or(obj.GetNamespace(), "default"), about, func(event *manifest.Object) {
		found = append(found, manifest.Redacted(event))
	})
	when := func(event map[string]any) string {
		return cmp.Or(manifest.String(event, "lastTimestamp"), manifest.String(event, "eventTime"))
	}
	slices.SortStableFunc(found, func(a, b map[string]any) int { return cmp.Compare(when(a), when(b)) })
	return found
}
