package fleet

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/imagetag"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const versionLabel = "app.kubernetes.io/version"

type workload struct {
	apiv1.Workload
	stored *summary.Workload
	// base is the name without a version, and number the version or -1.
	base   string
	number int
	// idle is a ReplicaSet that has been scaled to nothing.
	idle bool
	// stale says that its account cannot be read now.
	stale bool
}

func describe(stored *summary.Workload, stale bool) workload {
	w := workload{stored: stored, base: stored.Base, number: stored.Number, stale: stale}
	w.idle = stored.Kind == manifest.ReplicaSet && stored.Replicas == 0
	w.Workload = apiv1.Workload{
		Account: stored.Account, Object: stored.API(), Application: stored.Application, CreatedAt: store.Time(stored.Created),
		Health: stored.Health, HealthMessage: stored.Message, Images: imagesOf(stored.Wanted), Configs: configsOf(stored.Wanted, stale),
		// An undo restores the template's labels, and leaves the workload's own.
		Version: cmp.Or(stored.Wanted.Labels[versionLabel], stored.Labels[versionLabel]),
		Running: make([]apiv1.Running, len(stored.Running)), RunningUnknown: stored.Unsure,
	}
	w.Tag = tagOf(w.Images, mainImage(stored, stored.Wanted))
	for i, rev := range stored.Running {
		running := apiv1.Running{
			Name: rev.Name, Pods: rev.Pods, Ready: rev.Ready, Services: rev.Services, Disabled: rev.Disabled,
			Wanted: true, Tag: w.Tag, Version: w.Version, Images: w.Images, Configs: w.Configs,
		}
		if t := rev.Template; t != nil {
			running.Wanted, running.Version = t.Same(stored.Wanted), t.Labels[versionLabel]
			running.Images, running.Configs = imagesOf(*t), configsOf(*t, stale)
			running.Tag = tagOf(running.Images, mainImage(stored, *t))
		}
		w.Running[i] = running
	}
	return w
}

func imagesOf(t summary.Template) []apiv1.Image {
	images := make([]apiv1.Image, len(t.Images))
	for i, site := range t.Images {
		images[i] = imagetag.Parse(site.Image)
		images[i].Container = site.Container
	}
	return images
}

func configsOf(t summary.Template, stale bool) []apiv1.Config {
	configs := make([]apiv1.Config, len(t.Configs))
	for i, use := range t.Configs {
		configs[i] = apiv1.Config{
			Type: use.Kind.ArtifactType(), Name: plainName(use.Name), Reference: use.Name, Optional: use.Optional, Digest: use.Digest,
			Exists: use.Digest != "", Unreadable: use.Unreadable || stale && use.Digest == "",
			SupersededBy: use.SupersededBy, Edited: use.Edited, PerAccount: use.PerAccount,
		}
	}
	return configs
}

func plainName(name string) string {
	if base, _, ok := manifest.SplitVersion(name); ok {
		return base
	}
	return name
}

// sidecarWords are words in the names of containers that stand beside an application's own.
var sidecarWords = []string{"sidecar", "proxy", "envoy", "exporter", "agent", "collector", "reloader", "fluent"}

// mainImage returns the place of the image that people know a workload's release by, or -1.
func mainImage(w *summary.Workload, t summary.Template) int {
	isNamed := func(image summary.Image, name string) bool {
		return name != "" && (image.Container == name || path.Base(refs.ImageName(image.Image)) == name)
	}
	isSidecar := func(image summary.Image) bool {
		return slices.ContainsFunc(sidecarWords, func(word string) bool { return strings.Contains(image.Container, word) })
	}
	for _, isMain := range []func(summary.Image) bool{
		func(image summary.Image) bool { return t.Default != "" && image.Container == t.Default },
		func(image summary.Image) bool { return !image.Init && isNamed(image, w.Base) },
		func(image summary.Image) bool { return !image.Init && isNamed(image, w.Application) },
		func(image summary.Image) bool { return !image.Init && !isSidecar(image) },
		func(image summary.Image) bool { return !image.Init },
	} {
		if i := slices.IndexFunc(t.Images, isMain); i >= 0 {
			return i
		}
	}
	return len(t.Images) - 1
}

// tagOf marks the main image, and returns its tag or else the start of its digest.
func tagOf(images []apiv1.Image, main int) string {
	if main < 0 {
		return ""
	}
	images[main].Main = true
	image := images[main]
	if _, hex, pinned := strings.Cut(image.Digest, ":"); pinned && image.Tag == "" {
		return "@" + hex[:min(len(hex), 8)]
	}
	return cmp.Or(image.Tag, "latest")
}
