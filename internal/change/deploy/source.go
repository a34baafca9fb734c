package deploy

import (
	"cmp"

	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// source is one manifest of a deploy.
type source struct {
	*manifest.Object
	stage int
	// recorded is what a revision says of it, if it comes from one.
	recorded *revision.Object
}

// withDefaults fills in the options that are not set.
func withDefaults(options, defaults apiv1.DeployOptions) apiv1.DeployOptions {
	return apiv1.DeployOptions{
		Release: cmp.Or(options.Release, defaults.Release), ApplySet: cmp.Or(options.ApplySet, defaults.ApplySet),
		Prune: cmp.Or(options.Prune, defaults.Prune), Hooks: cmp.Or(options.Hooks, defaults.Hooks),
		Versioning: cmp.Or(options.Versioning, defaults.Versioning),
	}
}

func isOn(option *bool) bool { return option != nil && *option }

// StageOf returns a request's settings, with the account's defaults.
func StageOf(req *request.Deploy, defaults apiv1.DeployOptions) revision.Stage {
	stage := revision.Stage{
		Moniker: req.Moniker, Versioned: req.Versioned, Services: req.Services, EnableTraffic: req.EnableTraffic,
		SkipSpecTemplateLabels: req.SkipSpecTemplateLabels, TakesOver: req.TakesOver,
	}
	if !req.IsJob {
		stage.Options = withDefaults(req.Options, defaults)
		// These decide what the manifests mean, so a revision keeps them as they were.
		stage.Options = withDefaults(stage.Options, apiv1.DeployOptions{Hooks: new(false), Versioning: apiv1.VersionAlways})
	}
	return stage
}

// CheckPrune refuses a request that asks for pruning and has no set.
func CheckPrune(asked apiv1.DeployOptions, stages ...revision.Stage) error {
	for _, stage := range stages {
		if isOn(asked.Prune) && stage.Options.ApplySet == "" {
			return fault.New(fault.Invalid, "clouddriver.prune needs clouddriver.applySet (--apply-set), which names the set of objects "+
				"that this request replaces; give it on every deploy of that set")
		}
	}
	return nil
}

// useRequest makes the request's manifests the deployment's one stage.
func (d *deployment) useRequest(req *request.Deploy) {
	d.req, d.operation = req, "deployManifest"
	if req.IsJob {
		d.operation = "runJob"
	}
	d.stages = []revision.Stage{StageOf(req, d.account.Deploy)}
	for _, obj := range req.Manifests {
		d.sources = append(d.sources, source{Object: obj})
	}
}
