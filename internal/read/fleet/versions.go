package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Versions answers for the artifact store, with what has become of each version.
type Versions struct {
	*facts.Source
	Accounts *account.Registry
	Index    *index.Index
}

// Of returns the versions of a name that a caller may see in an account, checked against
// its cluster and each with its users. A name with a version means that one alone. An
// empty kind or namespace means every one that the store knows the name in.
func (v *Versions) Of(ctx context.Context, caller *auth.Caller, acct *account.Account, ref manifest.Ref) ([]apiv1.Artifact, error) {
	ledger := &ownership.Ledger{}
	ctx = ownership.With(kube.WithPatience(ctx, time.Second), ledger)
	artifacts, err := v.checked(ctx, acct, ref)
	if err == nil {
		err = v.addUsers(ctx, acct, artifacts)
	} else if isClustersFault(ctx, err) {
		artifacts, err = v.unchecked(ctx, acct, ref, err)
	}
	if err != nil {
		return nil, err
	}
	mayRead := func(application string) bool { return caller.CanSee(acct.Name, application) }
	artifacts = slices.DeleteFunc(artifacts, func(a apiv1.Artifact) bool { return a.Name != ref.Name && a.Reference != ref.Name })
	if len(artifacts) == 0 {
		return nil, fault.New(fault.NotFound, "account %s has no version of %s", acct.Name, ref.Name)
	}
	artifacts = slices.DeleteFunc(artifacts, func(a apiv1.Artifact) bool { return !mayRead(a.Application) })
	for _, a := range artifacts {
		for i, user := range a.UsedBy {
			if !mayRead(ledger.Owner(manifest.Ref{Kind: manifest.Kind(user.Kind), Namespace: user.Namespace, Name: user.Name})) {
				a.UsedBy[i].Name = ownership.Hidden
			}
		}
	}
	return artifacts, nil
}

func isClustersFault(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) && !fault.Is(err, fault.Internal)
}

// checked leaves the row of a version that has gone as it is, so that the answer
// stays the same until a task records the loss.
func (v *Versions) checked(ctx context.Context, acct *account.Account, ref manifest.Ref) ([]apiv1.Artifact, error) {
	g, err := v.Look(acct)
	if err != nil {
		return nil, err
	}
	places, err := v.places(ctx, acct, ref)
	if err != nil {
		return nil, err
	}
	artifacts, err := facts.Solve(ctx, g, func(known *facts.Facts) (all []apiv1.Artifact, err error) {
		for _, place := range places {
			artifacts, err := versionsAt(known, acct, place)
			if facts.Failed(err) {
				return nil, err
			}
			all = append(all, artifacts...)
		}
		return all, nil
	})
	if err != nil || v.Store.ReadOnly() {
		return artifacts, err
	}
	adopted := slices.DeleteFunc(g.Facts.Corrections(), func(row store.Version) bool { return row.DeletedAt > 0 })
	return artifacts, v.Store.SaveVersions(ctx, adopted)
}

func versionsAt(known *facts.Facts, acct *account.Account, place manifest.Ref) (artifacts []apiv1.Artifact, err error) {
	t, err := known.Locate(place)
	if fault.Is(err, fault.NotFound) || err == nil && acct.Check(t.Ref()) != nil {
		// Its kind has been removed, or its namespace taken from the account.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	family, err := known.Families.Get(t)
	if err != nil {
		return nil, err
	}
	rows := slices.Clone(family.Versions)
	for _, row := range family.Corrections {
		if _, live := family.Version(row.Number); !live && row.DeletedAt > 0 {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b store.Version) int { return a.Number - b.Number })
	current, deployed := version.Current(family.Versions)
	for _, row := range rows {
		a := row.API(deployed && row.Number == current.Number)
		if row.DeletedAt > 0 {
			a.Live = apiv1.VersionGone
		} else if row.Kind.IsConfig() {
			// One that cannot be read gets no mark.
			if live, _ := known.Object(facts.VersionAt(t, row.Number)); live != nil {
				markContent(&a, row, known.Observer.Digest(live))
			}
		}
		artifacts = append(artifacts, a)
	}
	return artifacts, nil
}

// unchecked answers from the store for a cluster that does not. With no rows it fails as the cluster did.
func (v *Versions) unchecked(ctx context.Context, acct *account.Account, ref manifest.Ref, why error) ([]apiv1.Artifact, error) {
	const most = 10000
	rows, err := v.Store.Artifacts(ctx, store.ArtifactFilter{
		Account: acct.Name, Name: ref.Name, Kind: ref.Kind, Namespace: ref.Namespace, Limit: most,
	})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, why
	}
	artifacts, err := v.Stored(ctx, rows)
	for i := range artifacts {
		artifacts[i].UsersUnknown = why.Error()
	}
	return artifacts, err
}

func refOfArtifact(a apiv1.Artifact) manifest.Ref {
	return manifest.Ref{Kind: manifest.KindOfArtifact(a.Type), Namespace: a.Namespace, Name: a.Reference}
}

func (v *Versions) addUsers(ctx context.Context, acct *account.Account, artifacts []apiv1.Artifact) error {
	config := map[string][]manifest.Ref{}
	for i, a := range artifacts {
		artifacts[i].UsedBy = []apiv1.Object{}
		if ref := refOfArtifact(a); ref.Kind.IsConfig() {
			config[a.Namespace] = append(config[a.Namespace], ref)
		}
	}
	for namespace, versions := range config {
		users, unknown := v.Usage.Scan(ctx, acct, namespace, versions)
		if unknown != nil && !isClustersFault(ctx, unknown) {
			return unknown
		}
		for i, a := range artifacts {
			if a.Namespace != namespace || !refOfArtifact(a).Kind.IsConfig() {
				continue
			}
			for _, user := range users[refOfArtifact(a)] {
				artifacts[i].UsedBy = append(artifacts[i].UsedBy, user.API())
			}
			if unknown != nil {
				artifacts[i].UsersUnknown = unknown.Error()
			}
			if unknown != nil && len(artifacts[i].UsedBy) == 0 {
				// An empty list would say that nothing uses it.
				artifacts[i].UsedBy = nil
			}
		}
	}
	return nil
}

// places returns the unversioned names that ref may stand for.
func (v *Versions) places(ctx context.Context, acct *account.Account, ref manifest.Ref) ([]manifest.Ref, error) {
	places, err := v.Store.Places(ctx, store.ArtifactFilter{Account: acct.Name, Name: ref.Name, Kind: ref.Kind, Namespace: ref.Namespace})
	if len(places) > 0 || ref.Namespace == "" || err != nil {
		return places, err
	}
	// Another Clouddriver may have made it.
	for _, kind := range configKinds {
		for _, name := range ownership.Spellings(ref.Name) {
			if ref.Kind == "" || ref.Kind == kind {
				places = append(places, manifest.Ref{Kind: kind, Namespace: ref.Namespace, Name: name})
			}
		}
	}
	return places, nil
}
