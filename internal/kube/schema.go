package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// shape is what Kubernetes' Go types say of one place in an object. The zero
// value knows nothing, as in a custom resource or a newer cluster's field.
type shape struct {
	// goType is never a pointer.
	goType reflect.Type
	// dropsZero says that the server stores "", 0, false, [] and {} as nothing.
	dropsZero bool
	// merges says that a list's entries may come from several writers, and
	// mergeKey names the field that tells them apart, if they are objects.
	merges   bool
	mergeKey string
	// exclusive says that a change keeps only the fields that the manifest gives.
	exclusive bool
}

// newTyped returns the Go value for a kind. Of any other kind than those that
// client-go has, only the metadata is known.
func newTyped(gvk schema.GroupVersionKind) runtime.Object {
	if typed, err := scheme.Scheme.New(gvk); err == nil {
		return typed
	}
	return &metav1.PartialObjectMetadata{}
}

func shapeOf(gvk schema.GroupVersionKind) shape {
	return shape{goType: reflect.TypeOf(newTyped(gvk)).Elem()}
}

func (s shape) is(kind reflect.Kind) bool { return s.goType != nil && s.goType.Kind() == kind }

func (s shape) typeName() string {
	if s.goType == nil {
		return ""
	}
	return s.goType.Name()
}

func (s shape) field(name string) shape {
	switch {
	case s.is(reflect.Struct):
		return fieldsOf(s.goType)[name]
	case s.is(reflect.Map):
		return shape{goType: withoutPointer(s.goType.Elem())}
	}
	return shape{}
}

func (s shape) entry() shape {
	if !s.is(reflect.Slice) {
		return shape{}
	}
	return shape{goType: withoutPointer(s.goType.Elem()), exclusive: s.exclusive}
}

func withoutPointer(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// structFields maps a reflect.Type to the shapes of its fields, by JSON name.
var structFields sync.Map

func fieldsOf(t reflect.Type) map[string]shape {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]shape)
	}
	fields := map[string]shape{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
			continue
		}
		strategy := field.Tag.Get("patchStrategy")
		fields[name] = shape{
			goType:    withoutPointer(field.Type),
			dropsZero: strings.Contains(options, "omitempty") && field.Type.Kind() != reflect.Pointer,
			merges:    strings.Contains(strategy, "merge"),
			mergeKey:  field.Tag.Get("patchMergeKey"),
			exclusive: strings.Contains(strategy, "retainKeys"),
		}
	}
	structFields.Store(t, fields)
	return fields
}

// storesAsNothing reports whether the server would drop this value.
func (s shape) storesAsNothing(value any) bool {
	if !s.dropsZero {
		return false
	}
	switch value := value.(type) {
	case string:
		return value == "" && (s.is(reflect.String) || s.goType == reflect.TypeFor[[]byte]())
	case bool:
		return !value && s.is(reflect.Bool)
	case int64:
		return value == 0 && (s.is(reflect.Int32) || s.is(reflect.Int64))
	case []any:
		return len(value) == 0 && s.is(reflect.Slice)
	case map[string]any:
		return len(value) == 0 && s.is(reflect.Map)
	}
	return false
}

// storesAs reports whether the server would keep a given scalar as stored.
func (s shape) storesAs(given, stored any) bool {
	if s.goType != reflect.TypeFor[resource.Quantity]() {
		return equal(given, stored)
	}
	// Parsing takes as long as the exponent is large, so only plain ones are compared.
	const longest = 24
	text := fmt.Sprint(given)
	if len(text) > longest || strings.ContainsAny(text, "eE") {
		return equal(given, stored)
	}
	quantity, err := resource.ParseQuantity(text)
	return err == nil && (quantity.String() == stored || text == stored)
}

// checkTypes names a field of obj that holds a value of the wrong type. Any
// other mistake is for the cluster to find.
func checkTypes(gvk schema.GroupVersionKind, obj *manifest.Object) error {
	err := json.Unmarshal(manifest.Encode(obj.Object), newTyped(gvk))
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return nil
	}
	// Value may go on to quote a number.
	given, _, _ := strings.Cut(wrong.Value, " ")
	return fmt.Errorf("%s cannot hold this %s: it takes %s", wrong.Field, given, wrong.Type)
}
