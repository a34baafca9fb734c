package manifest

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/fault"
)

func FuzzParseRef(f *testing.F) {
	for _, seed := range []string{
		"deployment web", "Deployment.apps web", "Gadget.example.test one", "clusterRole system:view", "", " ", "web", "pod ", " web",
		"pod a b", "pod ..", "pod a/b", "pod %2e", ".apps web", "pod. web", "pod.. web", "İ web", "pod \xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseRef("shop", text)
		if err != nil {
			if !fault.Is(err, fault.Invalid) {
				t.Fatalf("%q is refused without a code: %v", text, err)
			}
			return
		}
		if ref.Kind == "" || ref.Name == "" || ref.Name == ".." || strings.ContainsAny(ref.Name, "/% ") {
			t.Fatalf("%q gives %#v, which cannot address one object", text, ref)
		}
		if again, err := ParseRef("shop", ref.FullName()); err != nil || again != ref {
			t.Fatalf("%q gives %#v, whose name gives %#v, %v", text, ref, again, err)
		}
	})
}

func FuzzSplitVersion(f *testing.F) {
	for _, seed := range []string{
		"prefs-v000", "prefs-v1000", "a-v001-v002", "prefs", "-v000", "prefs-v", "prefs-v1", "prefs-v0001", "prefs-v+01", "prefs-v-01",
		"prefs-v1073741823", "prefs-v99999999999999999999", "prefs-v٠٠١",
	} {
		f.Add(seed, uint16(999))
	}
	f.Fuzz(func(t *testing.T, text string, n uint16) {
		if name, number, ok := SplitVersion(text); ok && (name == "" || number < 0 || VersionedName(name, number) != text) {
			t.Fatalf("%q splits into %q and %d", text, name, number)
		}
		if name, number, ok := SplitVersion(VersionedName(text, int(n))); text != "" && (!ok || name != text || number != int(n)) {
			t.Fatalf("version %d of %q splits into %q and %d", n, text, name, number)
		}
	})
}
