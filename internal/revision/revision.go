// Package revision says what an account's history holds, what became of each
// deploy, and which revisions a roll-back or a promotion takes. It does no I/O.
//
// A revision never holds a Secret's values: only a keyed digest, by which the
// same content can be found in the cluster.
package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Revision is a row of the history with its record decoded.
type Revision struct {
	store.Revision
	Record

	// holds is made by held, which makes a Revision unsafe for concurrent use.
	holds map[manifest.Ref]Object
}

// Record is the part of a revision that is stored as JSON, which only ever grows.
type Record struct {
	// Objects has one entry for each of a deploy's manifests, in their order.
	Objects []Object `json:"objects"`
	// Stages has more than one entry if several revisions were deployed as one.
	Stages   []Stage  `json:"stages,omitempty"`
	From     []string `json:"from,omitempty"`
	Rollback bool     `json:"rollback,omitempty"`
	// Only is set if just those objects of From were deployed.
	Only []apiv1.Part `json:"only,omitempty"`
	// Partial says that the task failed, so some objects may not have been written.
	Partial bool `json:"partial,omitempty"`
	// Leftovers are the members of its apply sets that it did not deploy.
	Leftovers []Object `json:"leftovers,omitempty"`
	// Others are the applications of its objects, beside the revision's own.
	Others []string `json:"others,omitempty"`
	// Size is the length of the manifests' JSON.
	Size int64 `json:"size,omitempty"`
}

// Stage is all that a deploy was told, beside its manifests and artifacts.
type Stage struct {
	Moniker spinnaker.Moniker `json:"moniker"`
	// Versioned, if set, overrides the default of each kind.
	Versioned *bool `json:"versioned,omitempty"`
	// Services are the names of Services that are to send traffic to workloads.
	Services               []string `json:"services,omitempty"`
	EnableTraffic          bool     `json:"enableTraffic,omitempty"`
	SkipSpecTemplateLabels bool     `json:"skipSpecTemplateLabels,omitempty"`
	// TakesOver says that a rollout strategy then takes traffic from older versions.
	TakesOver bool                `json:"takesOver,omitempty"`
	Options   apiv1.DeployOptions `json:"options"`
	// Part says that it holds only some of its objects, so it does not stand for its apply set.
	Part bool `json:"part,omitempty"`
}

// Object is what a revision did to one object.
type Object struct {
	apiv1.Change
	// Base is the name as it was submitted, with no version or generated ending.
	Base  string `json:"base,omitempty"`
	Stage int    `json:"stage,omitempty"`
	// Content is a digest of the manifest and of all that was bound in it. Data is
	// that of a ConfigMap's or Secret's content, as the artifact store has it.
	Content string `json:"content,omitempty"`
	Data    string `json:"data,omitempty"`
	// Withheld says that the stored manifest only names the object: it is a Secret,
	// or it was kept as the account had it.
	Withheld  bool `json:"withheld,omitempty"`
	Versioned bool `json:"versioned,omitempty"`
	// DefaultNamespace says that the manifest names none.
	DefaultNamespace bool `json:"defaultNamespace,omitempty"`
	// Transient marks a hook or a generated name, which no apply set has as a member.
	Transient bool `json:"transient,omitempty"`
	// Rolls marks config under its plain name whose change restarts its users.
	Rolls  bool     `json:"rolls,omitempty"`
	Images []string `json:"images,omitempty"`
	Uses   []Use    `json:"uses,omitempty"`
	// Left is the object as the deploy left it, and Found what it replaced.
	Left  *Sighting `json:"left,omitempty"`
	Found *Sighting `json:"found,omitempty"`
	// Set is the object's mark of its apply set, and SharedWith that of another set
	// which has had it too.
	Set        string `json:"set,omitempty"`
	SharedWith string `json:"sharedWith,omitempty"`

	// runs and spec are set by Note, and stored only as terms.
	runs, spec string
	// Rotated is set on a Secret by MarkRotated, and is not stored.
	Rotated bool `json:"-"`
}

// Use is one binding of an object.
type Use struct {
	Field     string     `json:"field"`
	Type      string     `json:"type"`
	Name      string     `json:"name"`
	Reference string     `json:"reference"`
	Rule      apiv1.Rule `json:"rule"`
	Reason    string     `json:"reason"`
	// Digest is set if what was bound is a version.
	Digest string `json:"digest,omitempty"`
	// PlainDigest is set if it is an unversioned ConfigMap that was there already.
	PlainDigest string `json:"plainDigest,omitempty"`
	// Rotated is set by MarkRotated and Rebound by MarkRebound. They are not stored.
	Rotated bool     `json:"-"`
	Rebound []string `json:"-"`
}

// Ref names the object as it is in the cluster.
func (o Object) Ref() manifest.Ref {
	return manifest.Ref{Kind: manifest.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}
}

// Key is the same for every version of the object.
func (o Object) Key() manifest.Ref { return o.Ref().Named(cmp.Or(o.Base, o.Name)) }

// Written reports whether the cluster was left with the object's manifest.
func (o Object) Written() bool { return o.Left != nil }

// RunsOnce reports whether the object is a Job.
func (o Object) RunsOnce() bool { return o.Ref().Kind.Can(manifest.RunsOnce) }

// IsWorkload reports whether the object keeps pods running.
func (o Object) IsWorkload() bool { return len(o.Images) > 0 && !o.RunsOnce() && !o.Transient }

// ImagesAt returns the distinct images among an object's references.
func ImagesAt(sites []refs.Site) (images []string) {
	for _, site := range sites {
		if site.Type == refs.Image && !slices.Contains(images, site.Name) {
			images = append(images, site.Name)
		}
	}
	return images
}

// RunsIn reports whether a live object with those references still has the images
// and the config that the revision gave it. A webhook may have added others, or
// have put a mirror's name before an image's, and a Secret may have been rotated.
// A site with no type stands for config of either kind.
func (o Object) RunsIn(sites []refs.Site) bool {
	lacksConfig := func(use Use) bool { return use.Type != string(refs.Image) && !slices.ContainsFunc(sites, use.isMetBy) }
	return o.hasImagesIn(sites) && !slices.ContainsFunc(o.Uses, lacksConfig)
}

func (o Object) hasImagesIn(sites []refs.Site) bool {
	lacksImage := func(image string) bool {
		return !slices.ContainsFunc(sites, func(site refs.Site) bool {
			return site.Type == refs.Image && (site.Name == image || strings.HasSuffix(site.Name, "/"+image))
		})
	}
	return !slices.ContainsFunc(o.Images, lacksImage)
}

func (u Use) isMetBy(site refs.Site) bool {
	if site.Type != "" && string(site.Type) != u.Type {
		return false
	}
	name, number, _ := manifest.SplitVersion(site.Name)
	boundName, boundNumber, isVersion := manifest.SplitVersion(u.Reference)
	return site.Name == u.Reference || u.Type == string(refs.Secret) && isVersion && name == boundName && number > boundNumber
}

// Decode reads a row's record.
func Decode(row store.Revision) (*Revision, error) {
	r := &Revision{Revision: row}
	text, err := row.Record.JSON()
	if err == nil {
		err = json.Unmarshal(text, &r.Record)
	}
	if err != nil {
		return nil, fmt.Errorf("read revision %s: %w", row.ID, err)
	}
	r.Revision.Record = nil
	return r, nil
}

// DecodeAll is Decode for several rows.
func DecodeAll(rows []store.Revision) (revisions []*Revision, err error) {
	revisions = make([]*Revision, len(rows))
	for i, row := range rows {
		if revisions[i], err = Decode(row); err != nil {
			return nil, err
		}
	}
	return revisions, nil
}

// Encode returns the revision as the store takes it, with those manifests.
func (r *Revision) Encode(manifests []map[string]any) (*store.NewRevision, error) {
	row := &store.NewRevision{Revision: r.Revision, Content: manifests, Terms: r.terms()}
	var err error
	row.Record, err = store.Encode(r.Record)
	return row, err
}

func (r *Revision) images() []string {
	images := []string{}
	for _, o := range r.Objects {
		if o.Outcome != apiv1.Skipped {
			images = append(images, o.Images...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// String names the revision in a message.
func (r *Revision) String() string {
	if r.Release == "" {
		return "revision " + r.ID
	}
	return fmt.Sprintf("revision %s (release %s)", r.ID, r.Release)
}

// API returns the revision in the form of the /v1 routes.
func (r *Revision) API() apiv1.Revision {
	taskID, _, _ := strings.Cut(r.ID, ".")
	view := apiv1.Revision{
		ID: r.ID, Operation: r.Operation, Account: r.Account, Application: r.Application, Release: r.Release,
		User: r.User, Proof: apiv1.Proof(r.Proof), Execution: r.Execution, TaskID: taskID, CreatedAt: store.Time(r.CreatedAt),
		Outcome: r.Outcome, Reason: r.Reason, Digest: r.Digest, From: r.From, Only: r.Only, Rollback: r.Rollback,
		OtherApplications: r.Others,
		Objects:           []apiv1.Change{}, Images: r.images(), Bindings: []apiv1.Binding{},
	}
	for _, stage := range r.Stages {
		view.ApplySet = cmp.Or(view.ApplySet, stage.Options.ApplySet)
	}
	for _, o := range r.Objects {
		view.Objects = append(view.Objects, o.Change)
		for _, use := range o.Uses {
			view.Bindings = append(view.Bindings, apiv1.Binding{
				Consumer: o.Object, Field: use.Field, Type: use.Type,
				Name: use.Name, Reference: use.Reference, Rule: use.Rule, Reason: use.Reason,
			})
		}
	}
	return view
}
