package deploy

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// plan is every decision of a deploy. It is stored, and a later release may be
// the one to resume it, so its JSON only ever grows.
type plan struct {
	// Steps are in the order of their waves, and then of their priority.
	Steps []*step `json:"steps"`
	// LeftOut are recorded in the revision and not written. Skipped names them too.
	LeftOut []*step `json:"leftOut,omitempty"`
	// Unselected are the objects that the label selectors do not match, or that keep spares.
	Unselected []manifest.Ref `json:"unselected,omitempty"`
	// Install says that the hooks are those of an install, and not of an upgrade.
	Install  bool        `json:"install,omitempty"`
	Skipped  []skipped   `json:"skipped,omitempty"`
	Binding  bind.Result `json:"binding"`
	Warnings []string    `json:"warnings,omitempty"`
}

func (p *plan) warnings() []string { return slices.Concat(p.Binding.Warnings, p.Warnings) }

func (p *plan) bindings() (all []apiv1.Binding) {
	for _, s := range p.Steps {
		all = append(all, s.Bindings...)
	}
	return all
}

type skipped struct {
	Ref    manifest.Ref `json:"ref"`
	Reason string       `json:"reason"`
}

// step is one object, ready to write.
type step struct {
	Target kube.Target `json:"target"`
	// BaseName is the name, or the generateName, that was submitted.
	BaseName string         `json:"baseName"`
	Manifest map[string]any `json:"manifest"`
	Priority int            `json:"priority"`
	Strategy kube.Strategy  `json:"strategy,omitempty"`
	// At most one of Version, Recreate and Generated is set.
	Version   *chosenVersion `json:"version,omitempty"`
	Recreate  bool           `json:"recreate,omitempty"`
	Generated bool           `json:"generated,omitempty"`
	// NewKind says that the same request defines the object's kind.
	NewKind bool `json:"newKind,omitempty"`
	// KeepReplicas says that the count has left the manifest, for an autoscaler to set.
	KeepReplicas bool `json:"keepReplicas,omitempty"`
	// Rebinds, unless it is nil, is all that is written: the version to name, for each ConfigMap's plain name.
	Rebinds map[string]string `json:"rebinds,omitzero"`
	// UID is that of the unversioned object that the plan saw. New says that the name was free.
	UID string `json:"uid,omitempty"`
	New bool   `json:"new,omitempty"`
	// ValuesOf is the resourceVersion of the Secret that gave the manifest its hidden values.
	ValuesOf string             `json:"valuesOf,omitempty"`
	Artifact spinnaker.Artifact `json:"artifact"`
	// Bindings is nil for an object that names no config and no image.
	Bindings []apiv1.Binding `json:"bindings"`
	Wave     wave            `json:"wave,omitzero"`
	Hook     *hookPolicy     `json:"hook,omitempty"`
	// Reason is recorded with the step's outcome.
	Reason string `json:"reason,omitempty"`
	entry

	versioned bool
	// source is the manifest as submitted.
	source source
	// valuesRestored says that a Secret of a revision has been given values from the cluster.
	valuesRestored bool
	// What has become of the object since it was written.
	settled, failed, deleted bool
	// location is the namespace as submitted, which is what Java stamps.
	location string
	// follows is the live object that the step replaces or succeeds, or nil.
	follows *manifest.Object
	// current is the name of the version that is current before the deploy, or "".
	current string
}

// entry is the part of a step that only its revision needs; see revision.Object.
type entry struct {
	// Source is the manifest's place among the deployment's, counted from 1.
	Source int `json:"source,omitempty"`
	Stage  int `json:"stage,omitempty"`
	// Digests and PlainDigests have an entry for each binding; see revision.Use.
	Digests          []string           `json:"digests,omitempty"`
	PlainDigests     []string           `json:"plainDigests,omitempty"`
	Data             string             `json:"data,omitempty"`
	Withheld         bool               `json:"withheld,omitempty"`
	WasVersioned     bool               `json:"wasVersioned,omitempty"`
	Rolls            bool               `json:"rolls,omitempty"`
	DefaultNamespace bool               `json:"defaultNamespace,omitempty"`
	Found            *revision.Sighting `json:"found,omitempty"`
	Set              string             `json:"set,omitempty"`
	SharedWith       string             `json:"sharedWith,omitempty"`
}

func (s *step) object() *manifest.Object { return &manifest.Object{Object: s.Manifest} }

func (s *step) kind() manifest.Kind { return s.Target.Ref().Kind }

// name addresses the step's object without its version.
func (s *step) name() kube.Target { return s.Target.Named(s.BaseName) }

// grouped reports whether the step is config that carries its release in its name.
func (s *step) grouped() bool {
	return s.kind().IsConfig() && s.Version == nil && manifest.Annotation(s.object(), manifest.Group) != ""
}

// deployment is one request to one account: all that its plans start from.
type deployment struct {
	*Deployer
	account   *account.Account
	operation string
	// req holds what is of the whole request. Its manifests and their settings are
	// in sources and stages.
	req     *request.Deploy
	sources []source
	stages  []revision.Stage
	// from are the revisions that are deployed again, and replay is nil if there are none.
	from   []string
	replay *bind.Replay
	// only is set if just those objects of the revisions are deployed. Those in rebind only get their references.
	only, rebind []manifest.Ref
	// overridden says that the revisions were given a namespace to go to.
	overridden bool
	// spared are members of the apply sets that are kept, though the revisions may lack them.
	spared []manifest.Ref
	// install is set by the first plan that is acted on, whose writes would mislead the next.
	install *bool
	// key marks what this operation creates, and at is its place in time.
	key string
	at  int64
	// hidden are the accounts that the sender may not read.
	hidden []string
	digest version.Digester
	// digests spares each plan the hashing of the same config.
	digests map[*manifest.Object]string

	// client and warn serve the steps' waits, and no plan.
	client *kube.Client
	warn   func(format string, args ...any)
}

func (d *deployment) isRollback() bool { return d.replay != nil && !d.replay.Elsewhere }

func (d *deployment) stageOf(s *step) revision.Stage { return d.stages[s.Stage] }
