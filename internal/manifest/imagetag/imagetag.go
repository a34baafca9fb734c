// Package imagetag tells a release from a commit hash or a tag that moves, and
// enforces an account's refuseImageTags.
//
// It judges by spelling and asks no registry. Since a verdict can stop a deploy,
// a doubtful tag, such as a bare number, is apiv1.TagOther.
package imagetag

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var (
	version = regexp.MustCompile(`^v?\d+(\.\d+)+([-_.].*)?$`)
	// described is git describe's name for a commit that follows a release.
	described = regexp.MustCompile(`-\d+-g[0-9a-f]{7,}(-dirty)?$`)
	declared  = regexp.MustCompile(`(^|[-_.])(sha|git|commit)[-_.]?[0-9a-f]{7,}$`)
	hex       = regexp.MustCompile(`^[0-9a-f]{7,}$`)

	// channels move when they are the whole tag. Beside a build number they do not.
	channels = []string{
		"", "main", "master", "trunk", "head", "dev", "develop", "development", "edge", "nightly", "canary", "next",
		"stable", "lts", "current", "alpha", "beta", "test", "qa", "staging", "prod", "production", "release",
	}
)

// Parse splits an image reference and classifies its tag.
func Parse(image string) apiv1.Image {
	named, digest, _ := strings.Cut(image, "@")
	tag := strings.TrimPrefix(named[len(refs.ImageName(image)):], ":")
	kind := classify(strings.ToLower(tag))
	if kind == apiv1.TagFloating && digest != "" {
		// The digest decides what runs.
		kind = apiv1.TagOther
	}
	return apiv1.Image{Image: image, Tag: tag, Digest: digest, TagKind: kind}
}

func classify(tag string) apiv1.TagKind {
	words := strings.FieldsFunc(tag, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	switch {
	case described.MatchString(tag):
		return apiv1.TagHash
	case slices.Contains(channels, tag), slices.Contains(words, "latest"), strings.HasSuffix(tag, "-snapshot"):
		return apiv1.TagFloating
	case version.MatchString(tag):
		return apiv1.TagRelease
	case declared.MatchString(tag), slices.ContainsFunc(words, isHash):
		return apiv1.TagHash
	}
	return apiv1.TagOther
}

// isHash wants a letter, because digits alone are more often a date or a build.
func isHash(word string) bool { return hex.MatchString(word) && strings.ContainsAny(word, "abcdef") }

// Of returns the images at an object's sites.
func Of(sites []refs.Site) (images []apiv1.Image) {
	for _, site := range sites {
		if site.Type != refs.Image {
			continue
		}
		image := Parse(site.Name)
		image.Container = site.Container
		if !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return images
}

// Doubt says what is wrong with an image's tag, or returns "".
func Doubt(image apiv1.Image) string {
	switch {
	case image.TagKind == apiv1.TagHash:
		return fmt.Sprintf("the image %s is tagged with a commit hash", image.Image)
	case image.TagKind == apiv1.TagFloating && image.Tag == "":
		return fmt.Sprintf("the image %s has no tag, so it floats", image.Image)
	case image.TagKind == apiv1.TagFloating:
		return fmt.Sprintf("the image %s has a floating tag", image.Image)
	}
	return ""
}

// Check refuses obj if it holds a kind of tag that the account refuses. Images
// that before holds are let through, so that a patch answers only for what it
// brings in. For a whole manifest, before is nil.
func Check(account config.Account, table *refs.Table, obj, before *manifest.Object) error {
	if len(account.RefuseImageTags) == 0 {
		return nil
	}
	var had []apiv1.Image
	if before != nil {
		had = Of(table.Find(before))
	}
	for _, image := range Of(table.Find(obj)) {
		if slices.Contains(account.RefuseImageTags, string(image.TagKind)) && !slices.Contains(had, image) {
			return fault.New(fault.Invalid, "%s: %s, which account %s refuses (refuseImageTags); use a release's tag",
				manifest.RefOf(obj), Doubt(image), account.Name)
		}
	}
	return nil
}
