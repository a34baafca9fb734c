package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// records is what the store says of some workloads.
type records struct {
	deployments map[store.DeploymentKey]store.Deployment
	// newest has the id of the newest revision that each term finds.
	newest    map[string]string
	revisions map[string]store.Revision
	// at is the past time that was asked about, or zero.
	now, at time.Time
}

func (w *workload) deploymentKey() store.DeploymentKey {
	return store.DeploymentKey{Account: w.Account, Ref: w.stored.Named(w.base)}
}

func (w *workload) runsTerm(t summary.Template) string {
	holder := w.stored.Ref
	if lender := w.stored.Borrows; lender != nil {
		holder.Kind, holder.Name = lender.Kind, lender.Name
	}
	return revision.RunsTerm(w.Account, holder, t.Runs())
}

func (w *workload) leftTerm() string {
	return revision.LeftTerm(w.Account, w.stored.Ref, w.stored.Wanted.Runs(), w.stored.Spec)
}

func (w *workload) changeTask() string {
	id, _, _ := strings.Cut(w.stored.ChangedBy, "/")
	return id
}

// attribute adds who deployed and changed each workload, and the releases that it runs.
// At is the time that they are of, or zero for now.
func (f *Fleet) attribute(ctx context.Context, workloads []workload, at time.Time) (err error) {
	db := f.Cleaner.Store
	r := records{now: db.Now(), at: at}
	keys := make([]store.DeploymentKey, len(workloads))
	for i := range workloads {
		keys[i] = workloads[i].deploymentKey()
	}
	if r.deployments, err = db.Deployments(ctx, keys); err != nil {
		return err
	}
	var terms, ids []string
	for i := range workloads {
		w := &workloads[i]
		if w.changeTask() != "" {
			ids = append(ids, w.changeTask())
		}
		if d, deployed := r.deployments[keys[i]]; deployed || w.stored.Borrows != nil {
			ids = append(ids, d.TaskID)
			terms = append(terms, w.leftTerm(), w.runsTerm(w.stored.Wanted))
			for _, rev := range w.stored.Running {
				if rev.Template != nil {
					terms = append(terms, w.runsTerm(*rev.Template))
				}
			}
		}
	}
	if r.newest, err = db.NewestByTerm(ctx, terms, at); err != nil {
		return err
	}
	if r.revisions, err = db.RevisionAuthors(ctx, slices.AppendSeq(ids, maps.Values(r.newest))); err != nil {
		return err
	}
	for i := range workloads {
		r.nameAuthors(&workloads[i])
		r.nameReleases(&workloads[i])
	}
	return f.markReapplied(ctx, workloads)
}

// markReapplied marks as edited the versions of config into which somebody else has applied other content.
func (f *Fleet) markReapplied(ctx context.Context, workloads []workload) error {
	users := map[store.VersionKey][]*apiv1.Config{}
	for _, w := range workloads {
		for i, use := range w.stored.Wanted.Configs {
			if use.Reapplied && !use.Edited {
				name, number, _ := manifest.SplitVersion(use.Name)
				namespace := use.In(w.Namespace).Namespace
				key := store.VersionKey{Account: w.Account, Name: name, Kind: use.Kind, Namespace: namespace, Number: number}
				users[key] = append(users[key], &w.Configs[i])
			}
		}
	}
	rows, err := f.Cleaner.Store.VersionsAt(ctx, slices.Collect(maps.Keys(users)))
	for key, row := range rows {
		for _, config := range users[key] {
			config.Edited = row.DeletedAt == 0 && !row.IsIntact(config.Digest)
		}
	}
	return err
}

// nameAuthors adds the last deploy and the last change. A deploy does not count if it was of another
// version, of an object that has since been replaced, or after the time that was asked about.
func (r records) nameAuthors(w *workload) {
	const clockSkew = time.Minute
	d := r.deployments[w.deploymentKey()]
	ofThisObject := w.number < 0 || strings.HasPrefix(w.stored.WrittenBy, d.TaskID)
	later := !r.at.IsZero() && store.Time(d.DeployedAt).After(r.at)
	if d.TaskID != "" && ofThisObject && !later && w.CreatedAt.Before(store.Time(d.DeployedAt).Add(clockSkew)) {
		w.TaskID = d.TaskID
		w.User = d.User
		w.DeployedAt = store.Time(d.DeployedAt)
	}
	w.Edited = r.isEdited(w)
	// A scale or a restart may follow an edit, and is not its tool.
	if line, known := r.revisions[w.changeTask()]; known && (!w.Edited || w.stored.Writer == kube.OperationManager) {
		w.LastChange = changeBy(line)
	} else if w.stored.Writer != "" && (w.Edited || w.changeTask() == "") {
		w.LastChange = &apiv1.LastChange{At: store.Time(w.stored.WrittenAt), Tool: w.stored.Writer}
	}
}

// isEdited reports whether a workload is no longer as any task since its last deploy has left it.
func (r records) isEdited(w *workload) bool {
	deploy, recorded := r.revisions[w.TaskID]
	_, changeRecorded := r.revisions[w.changeTask()]
	switch left := r.newest[w.leftTerm()]; {
	case !recorded || w.stored.Borrows != nil || w.stored.Kind == manifest.Pod || w.stored.Kind.Can(manifest.RunsOnce):
		return false
	case w.changeTask() > w.TaskID && !changeRecorded:
		// A task that has written to it has not ended.
		return false
	case left == "":
		return true
	default:
		return left < w.TaskID && !w.stale && r.now.Sub(store.Time(deploy.CreatedAt)) > indexLag
	}
}

// nameReleases gives each template that of the newest deploy with its images and ConfigMaps.
func (r records) nameReleases(w *workload) {
	deploy := r.revisions[r.newest[w.runsTerm(w.stored.Wanted)]]
	w.Release, w.Revision = deploy.Release, deploy.ID
	for i, rev := range w.stored.Running {
		deploy := r.revisions[r.newest[w.runsTerm(*w.stored.TemplateOf(rev))]]
		w.Running[i].Release, w.Running[i].Revision = deploy.Release, deploy.ID
	}
}

// AddLastChanges adds to each version who last changed it through this service, or made it current again.
func (v *Versions) AddLastChanges(ctx context.Context, artifacts []apiv1.Artifact) error {
	terms := make([]string, len(artifacts))
	for i, a := range artifacts {
		terms[i] = revision.ChangedTerm(a.Account, refOfArtifact(a))
	}
	newest, err := v.Store.NewestByTerm(ctx, terms, time.Time{})
	if err != nil {
		return err
	}
	lines, err := v.Store.RevisionAuthors(ctx, slices.Collect(maps.Values(newest)))
	for i, term := range terms {
		if line, known := lines[newest[term]]; known {
			artifacts[i].LastChange = changeBy(line)
		}
	}
	return err
}

func changeBy(line store.Revision) *apiv1.LastChange {
	return &apiv1.LastChange{At: store.Time(line.CreatedAt), User: line.User, Operation: line.Operation, Revision: line.ID}
}
