// Package hook reads when an object is to be deployed: its wave, and whether it is
// one of Helm's or Argo CD's hooks. It does no I/O.
package hook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

const (
	helmHook   = "helm.sh/hook"
	helmWeight = "helm.sh/hook-weight"
	helmPolicy = "helm.sh/hook-delete-policy"
	argoHook   = "argocd.argoproj.io/hook"
	argoWave   = "argocd.argoproj.io/sync-wave"
	argoPolicy = "argocd.argoproj.io/hook-delete-policy"
)

// Phase is a part of a deploy, with waves of its own.
type Phase int

// The phases, in order.
const (
	Pre Phase = iota - 1
	Main
	Post
)

// Hook is an object that is deployed at some events only.
type Hook struct {
	// Events is the annotation's text.
	Events string
	// Install and Upgrade are the phases in which each deploys it.
	Install, Upgrade []Phase
	// InTurn says that it runs by itself, as each of Helm's does.
	InTurn                           bool
	DeleteOnSuccess, DeleteOnFailure bool
}

// Marked reports whether an object has an annotation that counts only with hooks on.
func Marked(obj *manifest.Object) bool {
	return cmp.Or(manifest.Annotation(obj, helmHook), manifest.Annotation(obj, argoHook), manifest.Annotation(obj, argoWave)) != ""
}

func words(obj *manifest.Object, annotation string) []string {
	separates := func(r rune) bool { return r == ',' || r == ' ' || r == '\n' }
	return strings.FieldsFunc(strings.ToLower(manifest.Annotation(obj, annotation)), separates)
}

// Of returns nil for an object that is no hook. As in Argo CD, its own annotation
// hides Helm's.
func Of(obj *manifest.Object) *Hook {
	key := argoHook
	if len(words(obj, key)) == 0 {
		key = helmHook
	}
	events := words(obj, key)
	// Helm 2 marked CRDs so, and they are ordinary objects.
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil
	}
	h := &Hook{Events: strings.Join(events, ","), InTurn: key == helmHook}
	for _, e := range []struct {
		phase                  Phase
		install, upgrade, both string
	}{{Pre, "pre-install", "pre-upgrade", "presync"}, {Main, "", "", "sync"}, {Post, "post-install", "post-upgrade", "postsync"}} {
		if slices.Contains(events, e.install) || slices.Contains(events, e.both) {
			h.Install = append(h.Install, e.phase)
		}
		if slices.Contains(events, e.upgrade) || slices.Contains(events, e.both) {
			h.Upgrade = append(h.Upgrade, e.phase)
		}
	}
	policies := slices.Concat(words(obj, helmPolicy), words(obj, argoPolicy))
	h.DeleteOnSuccess = slices.Contains(policies, "hook-succeeded") || slices.Contains(policies, "hooksucceeded")
	h.DeleteOnFailure = slices.Contains(policies, "hook-failed") || slices.Contains(policies, "hookfailed")
	return h
}

// Wave returns an object's wave within its phase. With hooks off, only our own
// annotation counts.
func Wave(obj *manifest.Object, hooks bool) (int, error) {
	keys := []string{manifest.Wave}
	if hooks {
		keys = append(keys, argoWave)
	}
	if hooks && Of(obj) != nil {
		keys = append(keys, helmWeight)
	}
	for _, key := range keys {
		text := strings.TrimSpace(manifest.Annotation(obj, key))
		if text == "" {
			continue
		}
		wave, err := strconv.Atoi(text)
		if err != nil {
			return 0, fault.New(fault.Invalid, `the annotation %s must be a whole number such as "-1", not %.40q`, key, text)
		}
		return wave, nil
	}
	return 0, nil
}
