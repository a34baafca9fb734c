package fleet

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// WorkloadKey is a workload's place in the inventory.
type WorkloadKey struct{ Account, Kind, Namespace, Name string }

// KeyOf returns a workload's key.
func KeyOf(w apiv1.Workload) WorkloadKey { return WorkloadKey{w.Account, w.Kind, w.Namespace, w.Name} }

// Question narrows the inventory, by what a workload wants or runs. An empty field matches all.
type Question struct {
	// Image is a repository or the end of one, with a tag or a digest or neither; or a digest or a ":tag" alone.
	Image string
	// Config has a kind, and a name with or without its version.
	Config manifest.Ref
	// Stale asks for those that are on a version which another has superseded.
	Stale bool
	// At asks how things were then.
	At time.Time
	// OnlyImage and OnlyConfig, if set, must each take one. RowText is then a text that
	// is in the index's row of every workload which they take, or "".
	OnlyImage  func(apiv1.Image) bool
	OnlyConfig func(apiv1.Config) bool
	RowText    string
}

// Workloads returns up to limit workloads that follow a key, which may be nil.
// Those of an unreachable account are as they were last seen.
func (f *Fleet) Workloads(
	ctx context.Context, q Query, asked Question, after *WorkloadKey, limit int,
) ([]apiv1.Workload, index.Coverage, error) {
	after = cmp.Or(after, &WorkloadKey{})
	r, err := f.readWorkloads(ctx, q, after.Account)
	if err != nil {
		return nil, nil, err
	}
	filter := r.filter()
	filter.After = &store.IndexRow{Account: after.Account, Namespace: after.Namespace, Kind: manifest.Kind(after.Kind), Name: after.Name}
	filter.Containing = asked.rowText()
	filter.At = asked.At
	filter.Limit = limit
	if !asked.At.IsZero() {
		f.coverPast(r, asked.At)
	}
	var page []workload
	err = r.each(ctx, f.Index.Store.Workloads, filter, func(w workload) bool {
		if asked.matches(w.Workload) {
			page = append(page, w)
		}
		return len(page) < limit
	})
	if err == nil {
		err = f.attribute(ctx, page, asked.At)
	}
	items := make([]apiv1.Workload, len(page))
	for i, w := range page {
		items[i] = w.Workload
	}
	return items, r.coverage, err
}

// Workload returns one workload of the query's one account, or a fault.NotFound.
func (f *Fleet) Workload(ctx context.Context, q Query, ref manifest.Ref) (apiv1.Workload, index.Coverage, error) {
	r, err := f.readWorkloads(ctx, q, "")
	if err != nil {
		return apiv1.Workload{}, nil, err
	}
	filter := r.filter()
	filter.After = &store.IndexRow{Account: q.Accounts[0], Namespace: ref.Namespace, Kind: ref.Kind}
	filter.Limit = rowsAtOnce
	var found []workload
	err = r.each(ctx, f.Index.Store.Workloads, filter, func(w workload) bool {
		if w.stored.Ref == ref {
			found = append(found, w)
		}
		return found == nil && w.stored.Kind == ref.Kind && w.Namespace == ref.Namespace
	})
	if err != nil || found == nil {
		absent := fault.New(fault.NotFound, "account %s does not run %s now", q.Accounts[0], ref)
		return apiv1.Workload{}, nil, cmp.Or(err, r.coverage.CheckEmpty(), absent)
	}
	err = f.attribute(ctx, found, time.Time{})
	return found[0].Workload, r.coverage, err
}

// coverPast counts an account as unreachable if its history does not reach back to a time, and not because of what came later.
func (f *Fleet) coverPast(r *reading, at time.Time) {
	kept := f.Index.Store.Now().Add(-f.Retention)
	for _, a := range r.accounts {
		switch begins := slices.MaxFunc([]time.Time{a.ObservedSince(), kept}, time.Time.Compare); {
		case a.AsOf.IsZero():
		case at.Before(begins):
			a.Err = fault.New(fault.Unavailable, "the history of account %s begins at %s", a.Name, begins.UTC().Format(time.RFC3339))
		case at.Before(a.AsOf) && fault.Is(a.Err, fault.Unavailable):
			a.Err = nil
		}
	}
}

// rowText returns a text that is in the row of every workload which matches, or "".
func (q Question) rowText() string {
	text := cmp.Or(q.Config.Name, q.RowText)
	switch {
	case q.Image != "":
		text = q.Image[strings.LastIndexByte(q.Image, '@')+1:]
		if !isDigest(text) && !strings.HasPrefix(text, ":") {
			text = path.Base(refs.ImageName(text))
		}
		// A row need not spell out the tag that is assumed.
		text = strings.TrimSuffix(text, ":latest")
	case q.Stale && text == "":
		return `"supersededBy"`
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		// JSON spells it otherwise.
		return ""
	}
	return text
}

func isDigest(text string) bool {
	return strings.HasPrefix(text, "sha256:") || strings.HasPrefix(text, "sha512:")
}

func (q Question) matches(w apiv1.Workload) bool {
	images, configs := w.Images, w.Configs
	for _, running := range w.Running {
		if !running.Wanted {
			images, configs = slices.Concat(images, running.Images), slices.Concat(configs, running.Configs)
		}
	}
	return (q.Image == "" || slices.ContainsFunc(images, q.isImage)) && (q.OnlyImage == nil || slices.ContainsFunc(images, q.OnlyImage)) &&
		(q.Config.Name == "" && q.OnlyConfig == nil && !q.Stale || slices.ContainsFunc(configs, q.isConfig))
}

func (q Question) isImage(image apiv1.Image) bool {
	if digest := strings.TrimPrefix(q.Image, "@"); isDigest(digest) {
		return strings.HasPrefix(image.Digest, digest)
	}
	named, digest, _ := strings.Cut(q.Image, "@")
	repository := refs.ImageName(named)
	tag := strings.TrimPrefix(named[len(repository):], ":")
	// Beside a digest, a tag says nothing of what runs.
	hasTag := tag == "" || tag == image.Tag || tag == "latest" && image.Tag+image.Digest == "" || digest != ""
	has := fullRepository(refs.ImageName(image.Image))
	inRepository := repository == "" || strings.HasSuffix("/"+has, "/"+repository) || has == fullRepository(repository)
	return inRepository && hasTag && strings.HasPrefix(image.Digest, digest)
}

// fullRepository spells out what a container runtime assumes of a repository that names no registry.
func fullRepository(repository string) string {
	for _, hub := range []string{"docker.io/", "index.docker.io/", "registry-1.docker.io/"} {
		repository = strings.TrimPrefix(repository, hub)
	}
	switch first, _, nested := strings.Cut(repository, "/"); {
	case !nested:
		return "docker.io/library/" + repository
	case !strings.ContainsAny(first, ".:") && first != "localhost":
		return "docker.io/" + repository
	}
	return repository
}

func (q Question) isConfig(c apiv1.Config) bool {
	named := q.Config.Name == "" ||
		manifest.KindOfArtifact(c.Type) == q.Config.Kind && (c.Name == q.Config.Name || c.Reference == q.Config.Name)
	return named && (q.OnlyConfig == nil || q.OnlyConfig(c)) && (!q.Stale || c.SupersededBy != "")
}
