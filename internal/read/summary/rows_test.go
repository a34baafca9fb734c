package summary

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
)

// lazy reads an object of the namespace "shop" whose UID is its name. Owner is "Kind name", or "".
func lazy(t *testing.T, kind, name, owner, metadata, rest string) *manifest.Lazy {
	t.Helper()
	versionOf := func(kind string) string {
		api, builtin := manifest.ParseKind(kind).API()
		switch {
		case builtin:
			return api.GroupVersion().String()
		case kind == "Rollout":
			return "argoproj.io/v1alpha1"
		}
		return "example.test/v1"
	}
	if ownerKind, ownerName, owned := strings.Cut(owner, " "); owned {
		metadata += fmt.Sprintf(" ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: true}]", versionOf(ownerKind), ownerKind, ownerName)
	}
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, namespace: shop, %s}, %s}", versionOf(kind), kind, name, metadata, rest))
	obj := &manifest.Lazy{}
	if err == nil {
		err = obj.Read(manifest.NewDecoder(bytes.NewBuffer(text)))
	}
	if err != nil {
		t.Fatal(err)
	}
	obj.Load("apiVersion", "kind")
	return obj
}

func reducer(t *testing.T) Reducer {
	table, err := refs.NewTable()
	if err != nil {
		t.Fatal(err)
	}
	return Reducer{Table: table, Digest: func(obj *manifest.Object) string {
		return fmt.Sprint(len(manifest.String(obj.Object, "data", "value")))
	}}
}

func sceneOf(objects ...*Object) Scene {
	s := Scene{Objects: map[manifest.Ref]*Object{}, Sees: func(ref manifest.Ref) bool { return ref.Kind != manifest.Secret }}
	for _, o := range objects {
		if o != nil {
			s.Objects[o.Ref] = o
		}
	}
	return s
}

func runs(tag string) string { return "containers: [{name: main, image: 'web:" + tag + "'}]" }

// workload has one replica, and of its pods that many ready.
func workload(tag, labels string, pods, ready int) string {
	return fmt.Sprintf("spec: {replicas: 1, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {%s}}, spec: {%s}}}, "+
		"status: {replicas: %d, updatedReplicas: %[3]d, readyReplicas: %d}", labels, runs(tag), pods, ready)
}

// shown has a line for each workload: "web wants web:2, runs web:1 ×3 [front]".
func shown(s Scene) string {
	var lines []string
	for _, w := range s.relate().workloads() {
		line := w.Name + " wants " + w.Wanted.Images[0].Image
		for _, rev := range w.Running {
			template := w.Wanted
			if rev.Template != nil {
				template = *rev.Template
			}
			line += fmt.Sprintf(", runs %s ×%d", template.Images[0].Image, rev.Ready)
			line += strings.TrimSuffix(fmt.Sprint(" ", rev.Services), " []") + map[bool]string{true: " disabled"}[rev.Disabled]
		}
		lines = append(lines, line+map[bool]string{true: ", unsure"}[w.Unsure])
	}
	return strings.Join(lines, "; ")
}

func TestWhatIsWantedAndWhatIsRunning(t *testing.T) {
	r := reducer(t)
	of := func(kind, name, owner, rest string) *Object { return r.Reduce(lazy(t, kind, name, owner, "", rest)) }
	const ready, toFront = "status: {conditions: [{type: Ready, status: 'True'}]}", `annotations: {traffic.spinnaker.io/load-balancers: '["service front"]'}`
	front := of("Service", "front", "", "spec: {selector: {front: x}}")
	midway := func(pods ...string) *Object {
		o := of("StatefulSet", "web", "", strings.Replace(workload("2", "", 2, 2), "updatedReplicas: 2", "updatedReplicas: 1", 1))
		for i, spec := range pods {
			o.Runner.Unsure = false
			r.AddPod(o, lazy(t, "Pod", fmt.Sprint("web-", i), "StatefulSet web", "", "spec: {"+spec+"}, "+ready))
			r.AddPod(o, lazy(t, "Pod", "stranger", "StatefulSet other", "", "spec: {"+spec+"}, "+ready))
		}
		return o
	}
	for want, objects := range map[string][]*Object{
		"web wants web:2, runs web:1 ×3 [front], runs web:2 ×0": {
			front, of("Deployment", "web", "", workload("2", "", 4, 3)), of("ReplicaSet", "web-0", "Deployment web", workload("0", "", 0, 0)),
			of("ReplicaSet", "web-1", "Deployment web", workload("1", "front: x", 3, 3)), of("ReplicaSet", "web-2", "Deployment web", workload("2", "", 1, 0)),
		},
		"web-v001 wants web:1, runs web:1 ×1 [front]; web-v002 wants web:2, runs web:2 ×1 disabled": {
			front, r.Reduce(lazy(t, "ReplicaSet", "web-v001", "", toFront, workload("1", "front: x", 1, 1))),
			r.Reduce(lazy(t, "ReplicaSet", "web-v002", "", toFront, workload("2", "", 1, 1))),
		},
		"web wants web:2, runs web:1 ×1, runs web:2 ×1 disabled": {
			of("Rollout", "web", "", "spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: lender}}, status: {blueGreen: {activeSelector: a}}"),
			of("Deployment", "lender", "", strings.Replace(workload("2", "", 0, 0), "replicas: 1", "replicas: 0", 1)),
			of("ReplicaSet", "web-a", "Rollout web", workload("1", rolloutHash+": a", 1, 1)), of("ReplicaSet", "web-b", "Rollout web", workload("2", rolloutHash+": b", 1, 1)),
		},
		"web wants web:2, unsure":                       {midway()},
		"web wants web:2, runs web:1 ×1, runs web:2 ×1": {midway(runs("1"), "containers: [{name: proxy, image: 'proxy:1'}, {name: main, image: 'mirror.test/web:2'}]")},
		"made wants web:1, runs web:1 ×1":               {of("Gadget", "one", "", "spec: {size: 1}"), of("StatefulSet", "made", "Gadget one", workload("1", "", 1, 1))},
		"one wants web:2, runs web:1 ×1":                {of("Gadget", "one", "", workload("2", "", 0, 0)), of("StatefulSet", "made", "Gadget one", workload("1", "", 1, 1))},
		"one wants web:2, unsure":                       {of("Gadget", "one", "", workload("2", "", 1, 1))},
		"bare wants web:1, runs web:1 ×1": {
			of("Pod", "bare", "", "spec: {"+runs("1")+"}, "+ready), of("Pod", "made", "Gadget one", "spec: {"+runs("1")+"}"),
			of("Pod", "done", "", "spec: {"+runs("1")+"}, status: {phase: Succeeded}"),
		},
	} {
		if got := shown(sceneOf(objects...)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// applied returns the rows after the scene's changes, and counts those by table.
func applied(s Scene, stored Rows) (Rows, string) {
	after, counts := Rows{}, make([]int, len(Tables))
	changes := s.Changes(stored)
	for i, table := range Tables {
		rows := map[manifest.Ref]store.IndexRow{}
		for _, row := range stored[table] {
			rows[row.Ref()] = row
		}
		for _, c := range changes {
			if c.Table != table {
				continue
			}
			counts[i]++
			if delete(rows, c.Ref()); c.Is {
				rows[c.Ref()] = c.IndexRow
			}
		}
		for _, row := range rows {
			after[table] = append(after[table], row)
		}
	}
	return after, fmt.Sprint(counts)
}

func TestOnlyWhatHasChangedIsWritten(t *testing.T) {
	r := reducer(t)
	shop := func(tag, value string, ready int) Scene {
		spec := strings.Replace(workload(tag, "", 2, ready), "containers:", "volumes: [{name: v, configMap: {name: web-prefs}}], containers:", 1)
		return sceneOf(
			r.Reduce(lazy(t, "Deployment", "web", "", "", strings.Replace(spec, "readyReplicas", "ignored", 1))),
			r.Reduce(lazy(t, "ReplicaSet", "web-1", "Deployment web", "", spec)),
			r.Reduce(lazy(t, "ConfigMap", "web-prefs", "", "", "data: {value: "+value+"}")))
	}
	var stored Rows
	// The counts are of objects, places, workloads and history.
	for _, step := range []struct {
		what   string
		scene  Scene
		counts string
	}{
		{"the first", shop("1", "private", 2), "[3 1 1 1]"},
		{"the same", shop("1", "private", 2), "[0 0 0 0]"},
		{"a pod is lost", shop("1", "private", 1), "[1 0 1 0]"},
		{"all pods are lost", shop("1", "private", 0), "[1 0 1 1]"},
		{"they come back", shop("1", "private", 2), "[1 0 1 1]"},
		{"config is edited", shop("1", "private-too", 2), "[1 0 1 1]"},
		{"a new image", shop("2", "private-too", 2), "[2 0 1 1]"},
		{"all is deleted", sceneOf(), "[3 1 1 1]"},
	} {
		var counts string
		if stored, counts = applied(step.scene, stored); counts != step.counts {
			t.Errorf("%s: wrote %s, want %s", step.what, counts, step.counts)
		}
		if text := fmt.Sprintf("%s", stored); strings.Contains(text, "private") {
			t.Errorf("%s: a value is stored: %s", step.what, text)
		}
		// What is read back gives the same rows as what was reduced.
		var again []*Object
		for _, row := range stored[store.IndexObjects] {
			o, err := ObjectOf(row)
			if again = append(again, o); err != nil {
				t.Fatal(err)
			}
		}
		if _, counts := applied(sceneOf(again...), stored); counts != "[0 0 0 0]" {
			t.Errorf("%s: read back, it wrote %s", step.what, counts)
		}
	}
}

func TestWhenAControllerIsStillUpdating(t *testing.T) {
	for text, want := range map[string]bool{
		"Deployment replicas: 2, updatedReplicas: 2":                                       false,
		"Deployment replicas: 2, readyReplicas: 2":                                         true,
		"DaemonSet currentNumberScheduled: 3, updatedNumberScheduled: 3":                   false,
		"DaemonSet currentNumberScheduled: 3, updatedNumberScheduled: 1":                   true,
		"StatefulSet replicas: 3, updatedReplicas: 1":                                      true,
		"StatefulSet replicas: 2, updatedReplicas: 2, readyReplicas: 1, updateRevision: b": true,
		"StatefulSet replicas: 2, updatedReplicas: 2, readyReplicas: 2, updateRevision: b": false,
		"StatefulSet replicas: 2, updatedReplicas: 2, readyReplicas: 1":                    false,
		"ReplicaSet replicas: 2":                                                           false,
	} {
		kind, status, _ := strings.Cut(text, " ")
		o := reducer(t).Reduce(lazy(t, kind, "web", "", "", "spec: {template: {spec: {"+runs("1")+"}}}, status: {"+status+"}"))
		if o.Runner.Own.Updating != want {
			t.Errorf("%s: got the opposite", text)
		}
	}
}

func TestWhichVersionsWereAppliedBySomebodyElse(t *testing.T) {
	const moniker = `"` + manifest.MonikerApplication + `":"shop"`
	applied := func(metadata string) string { return manifest.LastApplied + `: '{"metadata":{` + metadata + `}}'` }
	for _, tc := range []struct {
		name, annotations string
		want              bool
	}{
		{"prefs-v000", moniker + ", " + applied(`"annotations":{`+moniker+`}`), false},
		{"prefs-v000", moniker, false},
		{"prefs-v000", moniker + ", " + applied(`"annotations":{`+moniker+`},"resourceVersion":"7"`), true},
		{"prefs-v000", applied(""), true},
		{"prefs-v000", "", true},
		{"prefs", applied(""), false},
	} {
		if o := reducer(t).Reduce(lazy(t, "ConfigMap", tc.name, "", "annotations: {"+tc.annotations+"}", "data: {}")); o.Config.Reapplied != tc.want {
			t.Errorf("%+v: got the opposite", tc)
		}
	}
}

func TestADeployedWorkloadKeepsItsApplicationWhenItsAnnotationIsRemoved(t *testing.T) {
	const marked = manifest.ChangedBy + ": task, "
	stored := Rows{}
	for _, step := range []struct{ annotations, uid, want string }{
		{marked + manifest.MonikerApplication + ": shop", "1", "shop"},
		{marked, "1", "shop"},
		{"", "1", "shop"},
		{"", "1", "shop"},
		{marked + manifest.MonikerApplication + ": bank", "1", "bank"},
		{"", "2", "web"},
	} {
		o := reducer(t).Reduce(lazy(t, "Deployment", "web", "", "annotations: {"+step.annotations+"}", workload("1", "", 1, 1)))
		o.UID = step.uid
		for _, change := range sceneOf(o).Changes(stored) {
			stored[change.Table] = []store.IndexRow{change.IndexRow}
		}
		if got := stored[store.IndexWorkloads][0].Application; got != step.want {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}
