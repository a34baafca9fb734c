package apply_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

// For a longer search: go test -run 'AnyEdits|Spoiled' -seed 7 -rounds 300
var (
	seed   = flag.Uint64("seed", 1, "the seed of the random edits")
	rounds = flag.Int("rounds", 20, "how many edits to make to each kind")
)

// withGadgets defines a custom kind, and returns its group.
func withGadgets(t *testing.T, s *Service, edit func(definition string) string) string {
	group := s.Namespace + ".example.test"
	t.Cleanup(func() {
		_ = s.East.Resource("crd").Delete(context.Background(), "gadgets."+group, metav1.DeleteOptions{})
	})
	s.East.Deploy(edit(CRD(group, "Gadget", "gadgets", "Namespaced")) + object(group+"/v1", "Gadget", "first", "spec: {}"))
	return group
}

func asItIs(definition string) string { return definition }

func TestAfterAnyEditsAnObjectIsWhatItsLastManifestWouldCreate(t *testing.T) {
	t.Parallel()
	s := New(t)
	group := withGadgets(t, s, asItIs)
	for i, subject := range subjects {
		t.Run(subject.kind, func(t *testing.T) {
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			// An object lives for this many edits, so that creates are tried too.
			const life = 10
			for n := range (*rounds + life - 1) / life {
				editRepeatedly(t, s, newDraft(subject, random), fmt.Sprint("web", n), group, life, random)
			}
		})
	}
}

func editRepeatedly(t *testing.T, s *Service, d draft, name, group string, edits int, random *rand.Rand) {
	how := strategies[random.IntN(len(strategies))]
	kind := string(manifest.RefOf(parse(t, d.yaml(name, group, how))).Kind)
	var history string
	for range edits {
		if random.IntN(3) == 0 {
			how = strategies[random.IntN(len(strategies))]
		}
		yaml := d.yaml(name, group, how)
		history += yaml
		fresh := parse(t, yaml)
		fresh.SetName("fresh")
		fresh, invalid := s.East.Resource(kind).Create(t.Context(), fresh, metav1.CreateOptions{DryRun: []string{"All"}, FieldValidation: "Strict"})

		before := s.East.Find(kind + " " + name)
		task := s.East.Try("deployManifest", s.East.Manifests(yaml))
		after := s.East.Find(kind + " " + name)
		if task.Error != "" {
			history += "# failed: " + task.Error + "\n"
			if diff := cmp.Diff(written(before), written(after)); diff != "" {
				t.Fatalf("seed %d: a failed task wrote (-before +after):\n%s\n%s", *seed, diff, history)
			}
			if invalid == nil && !mayRefuse(task.Error, how) {
				t.Fatalf("seed %d: a valid manifest was refused:\n%s", *seed, history)
			}
			d.undoMistakes()
			d.edit(random)
			continue
		}
		if invalid != nil {
			t.Fatalf("seed %d: a manifest was applied that cannot be created: %v\n%s", *seed, invalid, history)
		}
		if diff := cmp.Diff(meaning(fresh), meaning(after)); diff != "" {
			t.Fatalf("seed %d (-fresh +applied):\n%s\n%s", *seed, diff, history)
		}
		if random.IntN(3) == 0 {
			s.East.Deploy(yaml)
			again := s.East.Get(kind + " " + name)
			if how == replace {
				// The server may give the replacer a list that it only spells otherwise.
				again.SetManagedFields(after.GetManagedFields())
			}
			if diff := cmp.Diff(written(after), written(again)); diff != "" {
				t.Fatalf("seed %d: the same manifest wrote again (-before +after):\n%s\n%s", *seed, diff, history)
			}
		}
		if how != serverSide && random.IntN(3) == 0 {
			history += drift(s, kind+" "+name, parse(t, yaml))
			s.East.Deploy(yaml)
			if diff := cmp.Diff(meaning(fresh), meaning(s.East.Get(kind+" "+name))); diff != "" {
				t.Fatalf("seed %d: drift outlasted a redeploy (-fresh +applied):\n%s\n%s", *seed, diff, history)
			}
		}
		d.edit(random)
	}
	if s.East.Find(kind+" "+name) != nil {
		s.East.Remove(kind + " " + name)
	}
}

// drifts are another writer's edits, each within a value that a manifest gives whole.
var drifts = []struct {
	within, path string
	value        any
}{
	{"spec.template.spec.tolerations.0", "/effect", "NoExecute"},
	{"spec.template.spec.containers.0.args.0", "", "first"},
	{"spec.jobTemplate.spec.template.spec.tolerations.0", "/effect", "NoExecute"},
	{"spec.ingress.0", "/from", []Fields{{"namespaceSelector": Fields{}}}},
	{"spec.egress.0.ports.0", "/endPort", 65000},
	{"spec.parts.1", "/fault", "abort"},
	{"data.a", "", "ZHJpZnQ="},
}

// drift makes the edits that fit a manifest, and describes them.
func drift(s *Service, fullName string, given *manifest.Object) (history string) {
	for _, edit := range drifts {
		if Field(given.Object, edit.within) != nil {
			path := "/" + strings.ReplaceAll(edit.within, ".", "/") + edit.path
			Must(s.T, meddle(s, fullName, path, edit.value))
			history += "# another writer set " + path + "\n"
		}
	}
	return history
}

// mayRefuse knows why a cluster may refuse to apply what it would create.
func mayRefuse(message string, how strategy) bool {
	onServer := how == serverSide || how == forced
	return strings.Contains(message, "updates to statefulset spec") || onServer && strings.Contains(message, "duplicate entries")
}

// written returns an object without what its controller writes.
func written(obj *manifest.Object) Fields {
	if obj == nil {
		return nil
	}
	obj = obj.DeepCopy()
	delete(obj.Object, "status")
	obj.SetResourceVersion("")
	delete(manifest.Map(obj.Object, "metadata", "annotations"), manifest.DeploymentRevision)
	managers := map[string]any{}
	for _, entry := range manifest.Maps(obj.Object, "metadata", "managedFields") {
		if entry["subresource"] == nil {
			managers[fmt.Sprint(entry["manager"], entry["operation"])] = entry["fieldsV1"]
		}
	}
	manifest.Map(obj.Object, "metadata")["managedFields"] = managers
	return obj.Object
}

// meaning returns an object without its identity, stamps, notes and what the server allots.
func meaning(obj *manifest.Object) Fields {
	content := obj.DeepCopy().Object
	delete(content, "status")
	for _, metadata := range []Fields{manifest.Map(content, "metadata"), manifest.Map(content, "spec", "template", "metadata")} {
		for _, field := range []string{"labels", "annotations"} {
			maps.DeleteFunc(manifest.Map(metadata, field), func(key string, _ any) bool {
				return strings.Contains(key, "kubernetes.io/") || strings.HasPrefix(key, "deprecated.daemonset.") ||
					strings.Contains(key, ".spinnaker.io/") && !strings.HasPrefix(key, "strategy.")
			})
		}
		maps.DeleteFunc(metadata, func(field string, _ any) bool { return len(manifest.Map(metadata, field)) == 0 })
	}
	// The server spells out a partition of 0 only if it also chose the strategy.
	if update := manifest.Map(content, "spec", "updateStrategy"); Field(update, "rollingUpdate.partition") == int64(0) {
		delete(update, "rollingUpdate")
	}
	if obj.GetKind() == "Service" {
		spec := manifest.Map(content, "spec")
		for _, fields := range append(manifest.Maps(spec, "ports"), spec) {
			for _, allotted := range []string{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"} {
				if fields[allotted] != nil {
					fields[allotted] = "allotted"
				}
			}
		}
	}
	return content
}
