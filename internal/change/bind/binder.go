// Package bind points an object's references at the right versions.
//
// It binds only to what exists in the object's own cluster and namespace, or to
// what the same request is about to put there. Version numbers mean nothing
// across accounts: another account's artifact is matched by content or not at
// all. It decides from facts alone, and does no I/O.
//
// docs/binding.md gives the rules, and rules.go follows their order.
package bind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Policy is how a service binds, whatever the request.
type Policy struct {
	Table *refs.Table
	// KeepTags binds only images that have no tag or digest.
	KeepTags bool
}

// Request is what a binder needs to know of the request that it serves.
type Request struct {
	Application string
	Offer       request.Offer
	// Hidden are the accounts whose content the sender may not learn of.
	Hidden []string
	// MayUse reports whether the account may use a namespace.
	MayUse func(namespace string) bool
	// MayCreateConfig says that the request holds a custom resource, whose
	// operator may create config that is missing now.
	MayCreateConfig bool
	// Replay is nil unless the request deploys revisions again.
	Replay *Replay
}

// Binder binds the objects of one request. It is not safe for concurrent use.
type Binder struct {
	Request
	policy Policy
	facts  *facts.Facts
	// offered holds the artifacts by type and name, required ones first.
	offered map[[2]string][]*offered
	// provided holds what the request deploys, by its unversioned name and its aliases.
	provided map[manifest.Ref]*provided
	// versioned holds the names of the config that the request versions, by a
	// Ref with no name.
	versioned map[manifest.Ref][]string
	result    Result
	bound     map[[4]string]bool
	// contents holds what each field has been bound to.
	contents map[boundAt]Content
	// differs holds the ConfigMaps that have been warned of for lacking a revision's content.
	differs map[kube.Target]bool
	// runsPods says that some object of the request names an image.
	runsPods bool
}

type boundAt struct {
	consumer manifest.Ref
	field    string
}

// provided is an object that the request deploys.
type provided struct {
	spinnaker.Artifact
	// Digest is set for a version of config.
	Digest string
	// aliases are the names that it had as a version in the cluster from which it was read.
	aliases []manifest.Ref
	// used says that something in the request is bound to it, and kept that
	// something whose pods may keep running is.
	used, kept, warnedOf bool
}

// Result is what binding a whole request came to.
type Result struct {
	// Artifacts are those that were bound, each once.
	Artifacts []spinnaker.Artifact `json:"artifacts"`
	Warnings  []string             `json:"warnings"`
	// Pins hold every live object that was bound.
	Pins []store.Pin `json:"-"`
}

// New returns a binder for one request.
func (p Policy) New(known *facts.Facts, req Request) *Binder {
	offer := req.Offer
	b := &Binder{
		Request: req, policy: p, facts: known, result: Result{Artifacts: []spinnaker.Artifact{}},
		offered: map[[2]string][]*offered{}, provided: map[manifest.Ref]*provided{},
		versioned: map[manifest.Ref][]string{}, bound: map[[4]string]bool{},
		contents: map[boundAt]Content{}, differs: map[kube.Target]bool{},
	}
	for i, artifact := range slices.Concat(offer.Required, offer.Optional) {
		key := [2]string{artifact.Type, artifact.Name}
		b.offered[key] = append(b.offered[key], &offered{Artifact: artifact, required: i < len(offer.Required)})
	}
	return b
}

// Artifact returns the artifact that stands for an object in an account. The
// version is empty for an unversioned one.
func Artifact(account string, ref manifest.Ref, version, reference string) spinnaker.Artifact {
	return spinnaker.Artifact{
		Type: ref.Kind.ArtifactType(), Name: ref.Name, Version: version, Location: ref.Namespace,
		Reference: reference, Metadata: map[string]any{"account": account},
	}
}

// Provide says that the request deploys ref under the artifact's reference. The
// digest is that of a version of config, and otherwise empty. Aliases are the names
// under which the request holds it as a version that was read from some cluster.
func (b *Binder) Provide(ref manifest.Ref, artifact spinnaker.Artifact, digest string, aliases ...manifest.Ref) {
	p := &provided{Artifact: artifact, Digest: digest, aliases: aliases}
	for _, name := range slices.Compact(append([]manifest.Ref{ref}, aliases...)) {
		b.provided[name] = p
		if name.Kind.IsConfig() && name.Name != "" && artifact.Reference != name.Name {
			b.versioned[name.Named("")] = append(b.versioned[name.Named("")], name.Name)
		}
	}
}

// OnItsOwn reports whether a provided object is deployed on its own: nothing in the
// request whose pods may keep running is bound to it.
func (b *Binder) OnItsOwn(ref manifest.Ref) bool {
	return b.provided[ref] == nil || !b.provided[ref].kept
}

// Consumer is an object, or a patch to one, whose references are to be bound.
type Consumer struct {
	Ref  manifest.Ref
	Kind schema.GroupVersionKind
	// Body is changed in place.
	Body map[string]any
	// Live is what it replaces, or nil.
	Live *manifest.Object
	// Partial says that Body is a patch, so that Live's annotations still count.
	Partial bool
	// Recorded is how a revision had it bound.
	Recorded []revision.Use
	// ImagesOnly is for an object that is recorded and not deployed.
	ImagesOnly bool
}

// reference is one site of one consumer, resolved to an object's name.
type reference struct {
	refs.Site
	consumer manifest.Ref
	target   kube.Target
	// live is the text at the same site of the live consumer, or "".
	live string
	// inUse is the version of the name that the live consumer uses, at this site
	// or failing that at any other, or "".
	inUse string
	// recorded is how a revision had it bound, or nil.
	recorded *revision.Use
}

func (r reference) String() string {
	return fmt.Sprintf("%s names %s %s at %s", r.consumer, r.target.Resource.Wire(), r.Name, r.Path)
}

// locate returns the object that a site names, unless the account cannot see it.
func (b *Binder) locate(consumer manifest.Ref, site refs.Site) (kube.Target, bool) {
	namespace := cmp.Or(site.Namespace, consumer.Namespace)
	if site.Type == refs.Image || namespace == "" || !b.MayUse(namespace) {
		return kube.Target{}, false
	}
	return kube.Builtin(manifest.KindOfArtifact(string(site.Type))).At(namespace, site.Name), true
}

// Config returns the ConfigMap or Secret that a site names, if it names one that the account can see.
func (b *Binder) Config(consumer manifest.Ref, site refs.Site) (kube.Target, bool) {
	t, ok := b.locate(consumer, site)
	return t, ok && t.Ref().Kind.IsConfig()
}

// Bind rewrites c's references, and returns a record of each decision. It
// returns nil if c names no config and no image at all.
func (b *Binder) Bind(c Consumer) ([]apiv1.Binding, error) {
	sites := b.policy.Table.FindAs(c.Kind, c.Body)
	body := &manifest.Object{Object: c.Body}
	off := !manifest.Flag(body, manifest.Bind, !c.Partial || manifest.Flag(c.Live, manifest.Bind, true))
	if !off && !c.Ref.Kind.IsConfig() && !c.ImagesOnly {
		b.warnOfMentions(c.Ref, body)
	}
	var liveSites []refs.Site
	if c.Live != nil && len(sites) > 0 {
		liveSites = b.policy.Table.Find(c.Live)
	}

	var bindings []apiv1.Binding
	for _, site := range sites {
		if bindings == nil && !site.ProtectOnly {
			bindings = []apiv1.Binding{}
		}
		if c.ImagesOnly && site.Type != refs.Image {
			continue
		}
		d, err := b.bindSite(c, site, liveSites, off)
		if errors.Is(err, facts.ErrMissing) {
			// The other sites' facts can be gathered in the same round.
			continue
		}
		if err != nil {
			return nil, err
		}
		if d == nil {
			continue
		}
		site.Set(d.reference)
		bindings = append(bindings, apiv1.Binding{
			Consumer: c.Ref.API(), Field: site.Path, Type: string(site.Type),
			Name: site.Name, Reference: d.reference, Rule: d.rule, Reason: d.reason,
		})
		b.keep(d)
		b.contents[boundAt{c.Ref, site.Path}] = b.contentOf(d)
	}
	return bindings, nil
}

// Content is the digest of what a field has been bound to. At most one is set.
type Content struct {
	// Version is that of a version of config.
	Version string
	// Plain is that of a live ConfigMap that has no versions.
	Plain string
}

// ContentAt returns what a consumer's field has been bound to.
func (b *Binder) ContentAt(consumer manifest.Ref, field string) Content {
	return b.contents[boundAt{consumer, field}]
}

func (b *Binder) contentOf(d *decision) Content {
	if d.digest != "" || d.live == nil {
		return Content{Version: d.digest}
	}
	kind := manifest.RefOf(d.live).Kind
	switch {
	case kind.IsConfig() && manifest.IsVersion(d.live):
		return Content{Version: b.facts.Digest(manifest.AsSubmitted(d.live))}
	case kind == manifest.ConfigMap:
		return Content{Plain: b.facts.Digest(d.live)}
	}
	return Content{}
}

func (b *Binder) bindSite(c Consumer, site refs.Site, liveSites []refs.Site, off bool) (*decision, error) {
	consumer, recorded := c.Ref, recordedAt(c.Recorded, site.Path)
	if site.Type == refs.Image {
		b.runsPods = true
		if off || site.ProtectOnly {
			return nil, nil
		}
		if recorded != nil {
			return &decision{reference: recorded.Reference, rule: apiv1.RuleRevision, reason: "the revision had it"}, nil
		}
		return b.bindImage(consumer, site), nil
	}
	target, ok := b.locate(consumer, site)
	if !ok {
		return nil, nil
	}
	r := reference{Site: site, consumer: consumer, target: target, recorded: recorded}
	r.live, r.inUse = liveNames(site, liveSites)
	switch {
	case site.ProtectOnly:
		if p := b.provided[target.Ref()]; p != nil && p.Reference != site.Name && !off {
			b.warnUnreachable(consumer, target.Ref(), site.Path)
		}
		// What it names must still be kept, and that takes no read.
		b.result.Pins = append(b.result.Pins, store.PinByName(target.Ref()))
		return nil, nil
	case off:
		_, err := b.Hold(target)
		return nil, err
	case !target.Ref().Kind.IsConfig():
		return b.first(r, b.keepLiveName, b.fromRequest, b.fromOffer)
	case b.isAlias(target.Ref()):
		// Whatever has that name here may be other content, even if the live object uses it.
		return b.first(r, b.fromRevision, b.fromRequest)
	}
	return b.first(r, b.keepLiveName, b.fromRevision, b.fromRequest, b.fromOffer, b.exactName, b.sameContent, b.fromStore, b.unbound)
}

func (b *Binder) isAlias(ref manifest.Ref) bool {
	return b.provided[ref] != nil && slices.Contains(b.provided[ref].aliases, ref)
}

// liveNames returns the fields live and inUse of a reference.
func liveNames(site refs.Site, liveSites []refs.Site) (live, inUse string) {
	for _, other := range liveSites {
		same := other.Key == site.Key
		if same {
			live = other.Name
		}
		name, _, _ := manifest.SplitVersion(other.Name)
		if name == site.Name && other.Type == site.Type && other.Namespace == site.Namespace && (same || inUse == "") {
			inUse = other.Name
		}
	}
	return live, inUse
}

// Hold pins an object that is named as it stands, and reports whether it is known to be absent.
func (b *Binder) Hold(t kube.Target) (absent bool, err error) {
	live, err := b.facts.Usable(t)
	if fault.Is(err, fault.Forbidden) {
		b.result.Pins = append(b.result.Pins, store.PinByName(t.Ref()))
		return false, nil
	}
	b.keep(&decision{live: live})
	return live == nil && err == nil, err
}

func (b *Binder) keep(d *decision) {
	if d.live != nil {
		b.result.Pins = append(b.result.Pins, b.facts.Pin(d.live))
	}
	a := d.artifact
	if a == nil {
		return
	}
	if key := [4]string{a.Type, a.Name, a.Location, a.Reference}; !b.bound[key] {
		b.bound[key] = true
		b.result.Artifacts = append(b.result.Artifacts, *a)
	}
}
