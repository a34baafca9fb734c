package kube

import (
	"context"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

func (s sender) create(ctx context.Context) (*manifest.Object, error) {
	return s.client.write(ctx, http.MethodPost, "create", s.Target, jsonType, manifest.Encode(s.noted(s.wanted).Object), s.opts)
}

// createIfMissing is create for an object that was read, and found missing.
func (s sender) createIfMissing(ctx context.Context) (*manifest.Object, error) {
	created, err := s.create(ctx)
	if apierrors.IsAlreadyExists(err) {
		failureOf(err).changed = true
	}
	return created, err
}

// patch sends the difference between live and wanted as a JSON patch. Unlike a
// strategic patch, that can express any list, and test what it depends on.
func (s sender) patch(ctx context.Context) (*manifest.Object, error) {
	return s.patchFrom(ctx, s.live)
}

// patchFrom starts from a reading of the object that is as good as live.
func (s sender) patchFrom(ctx context.Context, current *manifest.Object) (*manifest.Object, error) {
	from, to := withOpenMaps(s.live), withOpenMaps(s.noted(s.wanted))
	changes := differences(from.Object, to.Object)
	guarded := slices.Clone(s.guarded)
	for _, change := range changes {
		if !isContent(change.path[0]) {
			guarded = append(guarded, change.path)
		}
	}
	return s.whileUnchanged(ctx, current, guarded, func(current *manifest.Object, try int) []step {
		condition := choosePrecondition(current, try)
		made, tested := missingOpenMaps(current, changes)
		steps := append(condition.steps(current, slices.Concat(guarded, tested)), made...)
		for _, change := range changes {
			steps = append(steps, change.step())
		}
		return steps
	})
}

var openMaps = [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}

// withOpenMaps returns a copy of obj that has labels and annotations, if only empty
// ones, so that a change to them is one to single keys and leaves others alone.
func withOpenMaps(obj *manifest.Object) *manifest.Object {
	obj = withOwnMetadata(obj)
	for _, path := range openMaps {
		if valueAt(obj.Object, path) == nil {
			manifest.EnsureMap(obj.Object, path...)
		}
	}
	return obj
}

// missingOpenMaps returns the steps that make the maps which the changes add to
// and current lacks, and their paths, at which nothing must have appeared.
func missingOpenMaps(current *manifest.Object, changes []difference) (steps []step, paths [][]string) {
	for _, path := range openMaps {
		within := func(change difference) bool {
			return len(change.path) > len(path) && slices.Equal(change.path[:len(path)], path)
		}
		if valueAt(current.Object, path) == nil && slices.ContainsFunc(changes, within) {
			steps = append(steps, put(path, map[string]any{}))
			paths = append(paths, path)
		}
	}
	return steps, paths
}

// patchBuilder makes the JSON patch for a try, counted from 0, from the latest reading.
type patchBuilder func(current *manifest.Object, try int) []step

// whileUnchanged sends the JSON patch that build makes. If a precondition fails
// though nothing that matters has changed, it sends the patch for the next try.
func (s sender) whileUnchanged(
	ctx context.Context, current *manifest.Object, guarded [][]string, build patchBuilder,
) (*manifest.Object, error) {
	const tries = 6
	action := "patch"
	if s.given != nil {
		action = "apply"
	}
	for try := 0; ; try++ {
		body := manifest.Encode(build(current, try))
		patched, err := s.client.write(ctx, http.MethodPatch, action, s.Target, string(types.JSONPatchType), body, s.opts)
		if !preconditionFailed(err) {
			return patched, err
		}
		fresh, changed := s.reread(ctx, action, guarded)
		if changed != nil {
			return nil, changed
		}
		if try == tries-1 {
			if fresh.GetResourceVersion() != current.GetResourceVersion() {
				err = s.client.changedError(action, s.Target)
			}
			return nil, err
		}
		current = fresh
	}
}

// reread returns the object after a failed precondition, or an ErrChanged if it is
// not known to be unchanged.
func (s sender) reread(ctx context.Context, action string, guarded [][]string) (*manifest.Object, error) {
	fresh, err := s.client.getOnce(ctx, s.Target)
	if err != nil || !unchangedSince(s.live, fresh, guarded) {
		return nil, s.client.changedError(action, s.Target)
	}
	return fresh, nil
}

// replace is patch, or a PUT for an account that may update and not patch.
func (s sender) replace(ctx context.Context) (*manifest.Object, error) {
	replaced, err := s.patch(ctx)
	if !Denied(err) || !containsAny(err.Error(), "cannot patch resource") {
		return replaced, err
	}
	return s.client.write(ctx, http.MethodPut, "replace", s.Target, jsonType, manifest.Encode(s.noted(s.wanted).Object), s.opts)
}

// scale writes to the scale subresource, which shows only the object's UID,
// version and replicas. So the version guards the first try, and only if that is
// refused for a mere change of status does the second rest on the other two.
func (s sender) scale(ctx context.Context) (*manifest.Object, error) {
	return s.whileUnchanged(ctx, s.live, nil, func(current *manifest.Object, try int) []step {
		set := put(replicasPath, valueAt(s.wanted.Object, replicasPath))
		if try != 1 {
			return append(byVersion.steps(current, nil), set)
		}
		steps := []step{test([]string{"metadata", "uid"}, string(current.GetUID()))}
		// A custom resource may keep the count elsewhere, and a Scale leaves out 0.
		if count := valueAt(current.Object, replicasPath); count == int64(0) {
			steps = append(steps, test(replicasPath, nil))
		} else if count != nil {
			steps = append(steps, test(replicasPath, count))
		}
		return append(steps, set)
	})
}

var replicasPath = []string{"spec", "replicas"}
