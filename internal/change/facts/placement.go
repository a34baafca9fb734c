package facts

import (
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// CheckPlace is for an object that names no namespace, and so is at t. It fails
// if the object is not there but in the pod's namespace, where Java Clouddriver
// puts it: going on would make a second copy, or leave the real one untouched.
func (f *Facts) CheckPlace(t kube.Target) error {
	return f.checkPlace(t, f.Object)
}

// CheckPlaceOfAny is CheckPlace for the objects of a collection that have those
// labels, and that match.
func (f *Facts) CheckPlaceOfAny(collection kube.Target, labels string, match func(*manifest.Object) bool) error {
	return f.checkPlace(collection.Named(""), func(at kube.Target) (*manifest.Object, error) {
		objects, err := f.Lists.Get(List{Collection: at, Labels: labels, MetadataOnly: true})
		if i := slices.IndexFunc(objects, match); i >= 0 {
			return objects[i], err
		}
		return nil, err
	})
}

func (f *Facts) checkPlace(t kube.Target, find func(kube.Target) (*manifest.Object, error)) error {
	if f.PodNamespace == "" || !t.Resource.Namespaced {
		return nil
	}
	inPods := t.Resource.At(f.PodNamespace, t.Name)
	there, unknown := find(inPods)
	// What the account may not read, Java did not deploy with it.
	if there == nil && unknown == nil || kube.Denied(unknown) || fault.Is(unknown, fault.NotFound) {
		return nil
	}
	if unknown != nil && !Failed(unknown) {
		return unknown
	}
	if here, err := find(t); here != nil || err != nil {
		return err
	}
	if unknown != nil {
		return fmt.Errorf("cannot tell whether %s belongs in namespace %s (set the account's defaultNamespace): %w",
			t, f.PodNamespace, unknown)
	}
	return fault.New(fault.Invalid, "no namespace is given, which here means %[1]s, but %[2]s exists and has no counterpart there. "+
		"Java Clouddriver uses the namespace of its own pod. Set defaultNamespace of account %[3]s to %[4]s or %[1]s, or name the namespace",
		t.Namespace, inPods.Named(there.GetName()), f.Account, f.PodNamespace)
}
