package deploy

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Redeploy is a deployRevision whose revisions have been read, oldest first.
type Redeploy struct {
	*request.Redeploy
	Revisions []*revision.Revision
	// spared are the members of the account's apply sets that keep names, and the
	// revisions lack.
	spared []manifest.Ref
}

// Load reads a request's revisions, and refuses what is wrong with them on their
// face. May is asked of each before anything is told of it.
func (d *Deployer) Load(
	ctx context.Context, acct *account.Account, req *request.Redeploy, may func(*revision.Revision) error,
) (*Redeploy, error) {
	loaded := &Redeploy{Redeploy: req}
	for _, id := range req.Revisions {
		r, err := history.Get(ctx, d.Executor.Store, id)
		if err == nil {
			err = may(r)
		}
		if err != nil {
			return nil, err
		}
		loaded.Revisions = append(loaded.Revisions, r)
	}
	if err := d.findSpared(ctx, acct, loaded); err != nil {
		return nil, err
	}
	return loaded, loaded.check(acct)
}

// findSpared lets keep name what only the account has, and a prune would delete.
func (d *Deployer) findSpared(ctx context.Context, acct *account.Account, r *Redeploy) error {
	if len(r.Keep) == 0 || !slices.ContainsFunc(r.Stages(acct), func(stage revision.Stage) bool { return stage.Options.ApplySet != "" }) {
		return nil
	}
	deploys, err := history.List(ctx, d.Executor.Store, facts.RecentDeploys(acct.Name, r.Application()))
	replay := &bind.Replay{Keep: r.Keep}
	for _, earlier := range deploys {
		for _, o := range slices.Concat(earlier.Objects, earlier.Leftovers) {
			if o.Set != "" && replay.Keeps(o.Key()) && !slices.Contains(r.spared, o.Key()) {
				r.spared = append(r.spared, o.Key())
			}
		}
	}
	return err
}

func (r *Redeploy) check(acct *account.Account) error {
	first := r.Revisions[0]
	names, held := slices.Clone(r.spared), map[manifest.Ref]bool{}
	for _, from := range r.Revisions {
		switch {
		case from.Digest == "":
			return fault.New(fault.Invalid, "%s records a %s, which cannot be deployed again; name a deploy", from, from.Operation)
		case from.Account != first.Account || from.Application != first.Application:
			return fault.New(fault.Invalid, "%s and %s are of different accounts or applications, and cannot be deployed as one",
				first, from)
		}
		for _, o := range from.Objects {
			held[o.Key()] = true
			names = append(names, o.Key())
			for _, use := range o.Uses {
				names = append(names, manifest.Ref{Kind: manifest.KindOfArtifact(use.Type), Name: bind.BaseName(use)})
			}
		}
	}
	for _, kept := range r.Keep {
		if one := (&bind.Replay{Keep: []manifest.Ref{kept}}); !slices.ContainsFunc(names, one.Keeps) {
			return fault.New(fault.Invalid, "keep names %s, which %s neither holds nor uses; give the name with no version", kept, first)
		}
	}
	for _, key := range r.Only {
		if !held[key] {
			return fault.New(fault.Invalid, "only names %s, which the revisions do not hold; give its namespace there, and its name with no version", key)
		}
	}
	if len(r.Rebind) > 0 && !r.isRollback(acct.Name) {
		return fault.New(fault.Invalid, "only has rebind for %s, which is for a roll-back in the account and namespace of %s", r.Rebind[0], first)
	}
	return CheckPrune(r.Options, r.Stages(acct)...)
}

// part returns the objects that are deployed, unless some revision is deployed whole.
func (r *Redeploy) part() (keys []manifest.Ref) {
	if len(r.Only) > 0 {
		return r.Only
	}
	for _, from := range r.Revisions {
		if len(from.Only) == 0 {
			return nil
		}
		for _, o := range from.Objects {
			keys = append(keys, o.Key())
		}
	}
	return keys
}

func (r *Redeploy) deploys(o revision.Object) bool {
	return len(r.Only) == 0 || slices.Contains(r.Only, o.Key())
}

// Application returns the one that the revisions are of.
func (r *Redeploy) Application() string { return r.Revisions[0].Application }

// Stages returns the revisions' stages, with the request's options and the account's defaults.
func (r *Redeploy) Stages(acct *account.Account) (stages []revision.Stage) {
	for _, from := range r.Revisions {
		for _, stage := range from.Stages {
			stage.Options = withDefaults(withDefaults(r.Options, stage.Options), acct.Deploy)
			stage.Part = stage.Part || len(r.Only) > 0
			stages = append(stages, stage)
		}
	}
	return stages
}

// Touches returns the objects as they will be named, without their versions.
func (r *Redeploy) Touches() (refs []manifest.Ref) {
	for _, from := range r.Revisions {
		for _, o := range from.Objects {
			if !r.deploys(o) {
				continue
			}
			ref := o.Key()
			if o.DefaultNamespace {
				ref.Namespace = ""
			}
			if r.Namespace != "" {
				ref.Namespace = r.Namespace
			}
			refs = append(refs, ref)
		}
	}
	return refs
}

// Size returns the length of the manifests' JSON.
func (r *Redeploy) Size() (size int64) {
	for _, from := range r.Revisions {
		size += from.Size
	}
	return size
}

// isRollback reports whether every object goes where it went before.
func (r *Redeploy) isRollback(account string) bool {
	moves := func(o revision.Object) bool {
		return r.Namespace != "" && o.Namespace != "" && o.Namespace != r.Namespace
	}
	return !slices.ContainsFunc(r.Revisions, func(from *revision.Revision) bool {
		return from.Account != account || slices.ContainsFunc(from.Objects, moves)
	})
}

// followRebinds keeps what the rebinds since the revisions did. A roll-back is also spared
// the Secrets that they replaced, but one of nothing but Secrets is meant to take that back.
func (d *deployment) followRebinds(ctx context.Context, r *Redeploy) error {
	if !slices.ContainsFunc(r.Revisions, (*revision.Revision).HasMoreThanSecrets) {
		return nil
	}
	lines, err := history.FollowRebinds(ctx, d.Executor.Store, r.Revisions, r.Only)
	if err != nil || d.replay.Elsewhere {
		return err
	}
	for _, from := range r.Revisions {
		from.MarkRotated(lines)
		from.MarkRebound(lines)
	}
	return nil
}

// useRevisions makes the revisions' manifests the deployment's. Where two hold one
// object, the later counts.
func (d *deployment) useRevisions(ctx context.Context, r *Redeploy) error {
	d.operation = request.RedeployOperation
	d.stages = r.Stages(d.account)
	d.from = r.Redeploy.Revisions
	d.req = &request.Deploy{Moniker: spinnaker.Moniker{App: d.stages[0].Moniker.App}}
	d.replay = &bind.Replay{Elsewhere: !r.isRollback(d.account.Name), OtherAccount: r.Revisions[0].Account != d.account.Name, Keep: r.Keep}
	d.replay.OfPart = len(r.Only) > 0
	d.only, d.rebind = r.part(), r.Rebind
	d.spared = r.spared
	d.overridden = r.Namespace != ""
	if err := d.followRebinds(ctx, r); err != nil {
		return err
	}
	places := map[manifest.Ref]int{}
	stagesBefore := 0
	for _, from := range r.Revisions {
		manifests, err := history.Manifests(ctx, d.Executor.Store, from)
		if err != nil {
			return err
		}
		for i, content := range manifests {
			o := &from.Objects[i]
			if !r.deploys(*o) {
				continue
			}
			s := source{Object: &manifest.Object{Object: content}, stage: stagesBefore + o.Stage, recorded: o}
			switch {
			case r.Namespace != "":
				s.SetNamespace(r.Namespace)
			case !d.replay.Elsewhere && o.Namespace != "" && s.GetNamespace() == "" && o.Namespace != d.client.Namespace():
				// The account's default has changed since.
				s.SetNamespace(o.Namespace)
			}
			switch at, held := places[o.Key()]; {
			case !held || s.GetName() == "":
				places[o.Key()] = len(d.sources)
				d.sources = append(d.sources, s)
			case !o.Withheld || d.sources[at].recorded.Withheld:
				// It goes out as early as anything needed it.
				s.stage = d.sources[at].stage
				d.sources[at] = s
			}
		}
		stagesBefore += len(from.Stages)
	}
	return nil
}
