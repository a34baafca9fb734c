// Package factstest writes facts down, for the table tests of what is planned from them.
package factstest

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// Where the facts are from, and when, in milliseconds.
const (
	Account, Namespace, Application = "east", "shop", "cart"
	Now                             = 1000
)

// Prefs addresses the ConfigMap whose versions a World has.
var Prefs = kube.Builtin(manifest.ConfigMap).At(Namespace, "prefs")

// Two reasons for a fact to be unknown.
var (
	ErrDenied      = fault.New(fault.Forbidden, "forbidden")
	ErrUnavailable = fault.New(fault.Unavailable, "unavailable")
)

// Digest is a version.Digester whose digests can be read.
func Digest(obj *manifest.Object) string { return string(manifest.Encode(manifest.Content(obj))) }

// Parse reads the inside of a flow-style mapping.
func Parse(t *testing.T, text string) *manifest.Object {
	t.Helper()
	obj := &manifest.Object{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

// Config is a ConfigMap with one key.
func Config(name, value string) *manifest.Object {
	obj := &manifest.Object{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"value": value}}}
	obj.SetName(name)
	obj.SetNamespace(Namespace)
	return obj
}

// Version is one version of Prefs. Its place in a World is its number.
type Version struct {
	Value string
	// At and OnItsOwn are Application's deploy of it, and Others those of other applications.
	At, OnItsOwn int64
	Others       version.History
	// Failed says that its task failed, and Unstored that it has no row.
	Failed, Unstored bool
	// Gone, Dying and EditedTo say what has become of its object.
	Gone, Dying bool
	EditedTo    string
}

// World is all that there is to know. What it leaves out is absent.
type World struct {
	Versions []Version
	Objects  []*manifest.Object
	// Reserved holds the values that other tasks are about to create, by number.
	Reserved map[int]string
	// Elsewhere holds the values of another account's versions, by number.
	Elsewhere map[int]string
	// Unknown makes facts unknown: an object by its name, or the list of a kind by its resource.
	Unknown map[string]error
}

func (v Version) object(number int) *manifest.Object {
	obj := Config(manifest.VersionedName(Prefs.Name, number), v.Value)
	obj.SetUID(types.UID(fmt.Sprint("uid-", number)))
	history := v.Others.Merge(nil)
	if v.At > 0 {
		history[Application] = version.Deploy{At: v.At, OnItsOwn: v.OnItsOwn}
	}
	obj.SetAnnotations(history.Notes())
	manifest.Annotate(obj, manifest.ArtifactName, Prefs.Name)
	manifest.Annotate(obj, manifest.ArtifactVersion, manifest.FormatVersion(number))
	manifest.Annotate(obj, manifest.MonikerApplication, Application)
	return obj
}

func (w World) rows() (rows []store.Version) {
	for number, v := range w.Versions {
		row, _ := version.Describe(Account, v.object(number), Digest)
		if v.Failed {
			row.DeployedAt, row.Deploys = 0, ""
		}
		if !v.Unstored {
			rows = append(rows, row)
		}
	}
	return rows
}

func (w World) objects() map[manifest.Ref]*manifest.Object {
	objects := map[manifest.Ref]*manifest.Object{}
	for _, obj := range w.Objects {
		objects[manifest.RefOf(obj)] = obj
	}
	for number, v := range w.Versions {
		obj := v.object(number)
		if v.EditedTo != "" {
			obj.Object["data"] = map[string]any{"value": v.EditedTo}
		}
		if v.Dying {
			obj.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)})
		}
		if !v.Gone {
			objects[manifest.RefOf(obj)] = obj
		}
	}
	return objects
}

// Solve is facts.Solve with the world in a cluster's place.
func Solve[T any](t *testing.T, w World, plan func(*facts.Facts) (T, error)) (T, error) {
	t.Helper()
	known := &facts.Facts{Observer: version.Observer{Account: Account, Digest: Digest, Now: time.UnixMilli(Now)}, Namespace: Namespace}
	objects := w.objects()
	for range 20 {
		result, err := plan(known)
		if !known.Incomplete() {
			return result, err
		}
		w.answer(known, objects)
	}
	t.Fatal("the plan wants a fact that a world does not have")
	panic("unreachable")
}

func (w World) answer(known *facts.Facts, objects map[manifest.Ref]*manifest.Object) {
	for _, name := range known.Families.Wanted() {
		known.Families.Set(name, w.family(known, name, objects), w.Unknown[name.Resource.Resource])
		known.Whole.Set(name, true, nil)
	}
	for _, t := range known.Objects.Wanted() {
		if err := w.Unknown[t.Name]; err != nil {
			known.Learn(t, nil, err)
		} else {
			known.Learn(t, objects[t.Ref()], nil)
		}
	}
	for _, list := range known.Lists.Wanted() {
		var listed []*manifest.Object
		for ref, obj := range objects {
			if ref.Named("") == list.Collection.Ref() && w.Unknown[list.Collection.Resource.Resource] == nil {
				listed = append(listed, obj)
			}
		}
		known.Lists.Set(list, listed, w.Unknown[list.Collection.Resource.Resource])
	}
	for _, key := range known.Records.Wanted() {
		known.Records.Set(key, w.record(key), nil)
	}
	for _, ref := range known.Workloads.Wanted() {
		known.Workloads.Set(ref, nil, nil)
	}
}

func (w World) family(known *facts.Facts, name kube.Target, objects map[manifest.Ref]*manifest.Object) *version.Family {
	if name != Prefs {
		return version.NewFamily(name.Ref(), nil)
	}
	family := version.NewFamily(name.Ref(), w.rows())
	for number, value := range w.Reserved {
		family.Reserved[number] = Digest(Config("", value))
	}
	if w.Unknown[name.Resource.Resource] != nil {
		return family
	}
	for number := range len(w.Versions) + len(w.Objects) {
		family.Observe(known.Observer, number, objects[facts.VersionAt(name, number).Ref()])
	}
	return family
}

func (w World) record(key store.VersionKey) *store.Version {
	if value, ok := w.Elsewhere[key.Number]; ok && key.Account != Account {
		return &store.Version{VersionKey: key, Digest: Digest(Config("", value))}
	}
	for _, row := range w.rows() {
		if row.VersionKey == key {
			return &row
		}
	}
	return nil
}
