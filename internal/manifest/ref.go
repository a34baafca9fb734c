package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// Ref locates an object within an account.
type Ref struct {
	Kind      Kind
	Namespace string
	Name      string
}

// RefOf returns where obj is, or is going.
func RefOf(obj *Object) Ref {
	return Ref{KindOf(obj.GroupVersionKind().GroupKind()), obj.GetNamespace(), obj.GetName()}
}

// ParseRef reads Spinnaker's "deployment web". Deck's "_" is no namespace.
func ParseRef(namespace, fullName string) (Ref, error) {
	kind, name, _ := strings.Cut(fullName, " ")
	if kind == "" || kind[0] == '.' || name == "" || strings.Contains(name, " ") {
		return Ref{}, fault.New(fault.Invalid, `%q is not a kind and a name, such as "deployment web"`, fullName)
	}
	if err := CheckName(name); err != nil {
		return Ref{}, err
	}
	if namespace == "_" {
		namespace = ""
	}
	return Ref{ParseKind(kind), namespace, name}, nil
}

// CheckName refuses text that cannot be one segment of a path in any API.
func CheckName(name string) error {
	if name == "." || name == ".." || strings.ContainsAny(name, "/%") {
		return fault.New(fault.Invalid, "%q is not a valid name", name)
	}
	return nil
}

// FullName returns Spinnaker's "deployment web".
func (r Ref) FullName() string { return string(r.Kind) + " " + r.Name }

// String names the object in a message: "deployment shop/web".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.FullName()
	}
	return string(r.Kind) + " " + r.Namespace + "/" + r.Name
}

// API returns r in the form of the /v1 routes.
func (r Ref) API() apiv1.Object {
	return apiv1.Object{Kind: string(r.Kind), Namespace: r.Namespace, Name: r.Name}
}

// Named returns a Ref to the object of that name beside r.
func (r Ref) Named(name string) Ref { return Ref{r.Kind, r.Namespace, name} }

// FormatVersion returns "v003". Numbers do not wrap: v999 precedes v1000.
func FormatVersion(number int) string { return fmt.Sprintf("v%03d", number) }

// VersionedName returns "app-config-v003".
func VersionedName(name string, number int) string { return name + "-" + FormatVersion(number) }

// SplitVersion is the reverse of VersionedName.
func SplitVersion(versioned string) (name string, number int, ok bool) {
	i := strings.LastIndex(versioned, "-v")
	if i <= 0 {
		return "", 0, false
	}
	n, err := strconv.ParseUint(versioned[i+2:], 10, 30)
	if err != nil || FormatVersion(int(n)) != versioned[i+1:] {
		return "", 0, false
	}
	return versioned[:i], int(n), true
}

// VersionOf returns the unversioned name and the number of a live object that is
// a version. The objects that a controller makes from a stamped template are
// not: their names do not agree with their stamps.
func VersionOf(live *Object) (name string, number int, ok bool) {
	if live == nil {
		return "", 0, false
	}
	name, number, ok = SplitVersion(live.GetName())
	stamped := Annotation(live, ArtifactName) == name && Annotation(live, ArtifactVersion) == FormatVersion(number)
	return name, number, ok && stamped
}

// IsVersion reports whether a live object, which may be nil, is a version.
func IsVersion(live *Object) bool {
	_, _, ok := VersionOf(live)
	return ok
}

// NamesByNamespace groups objects as Orca's results do. It is never nil.
func NamesByNamespace(refs []Ref) map[string][]string {
	names := map[string][]string{}
	for _, ref := range refs {
		names[ref.Namespace] = append(names[ref.Namespace], ref.FullName())
	}
	return names
}
