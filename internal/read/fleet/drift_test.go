package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func template(image string, configs ...summary.Use) summary.Template {
	return summary.Template{Images: []summary.Image{{Container: "main", Image: image}}, Configs: configs}
}

// web is the Deployment "web" at "account/namespace", with no pods.
func web(place, image string, configs ...summary.Use) *summary.Workload {
	account, namespace, _ := strings.Cut(place, "/")
	return &summary.Workload{
		Account: account, Ref: manifest.Ref{Kind: manifest.Deployment, Namespace: namespace, Name: "web"},
		Own: summary.Own{Base: "web", Number: -1, Health: apiv1.HealthStable}, Wanted: template(image, configs...),
	}
}

func config(name, digest string) summary.Use {
	return summary.Use{Kind: manifest.ConfigMap, Name: name, Digest: digest}
}

// pods gives a workload a pod for each image, which is ready unless the image ends in "?".
func pods(w *summary.Workload, images ...string) *summary.Workload {
	w.Replicas = 1
	for _, image := range images {
		rev := summary.Revision{Pods: 1, Ready: 1 - strings.Count(image, "?")}
		if image = strings.TrimSuffix(image, "?"); image != w.Wanted.Images[0].Image {
			rev.Template = new(template(image))
		}
		w.Running = append(w.Running, rev)
	}
	return w
}

// versioned is a ReplicaSet in the namespace x that is "serving", "disabled" or "idle".
func versioned(account string, number int, image, state string) *summary.Workload {
	w := web(account+"/x", image)
	w.Kind, w.Name, w.Number = manifest.ReplicaSet, "web-"+manifest.FormatVersion(number), number
	if state != "idle" {
		pods(w, image).Running[0].Disabled = state == "disabled"
	}
	return w
}

func with(w *summary.Workload, change func(*summary.Workload)) *summary.Workload {
	change(w)
	return w
}

func TestWorkloadsAreMatchedAndCompared(t *testing.T) {
	type all = []*summary.Workload
	optional, local, edited := config("prefs", ""), config("prefs", "1"), config("prefs", "1")
	optional.Optional, local.PerAccount, edited.Edited = true, true, true
	unlike := all{web("a/x", "web:1", config("prefs", "1")), web("b/x", "web:2", config("prefs", "2"))}
	ignoring := func(kind manifest.Kind, name string) Rules {
		return Rules{Ignore: []manifest.Ref{{Kind: kind, Name: name}}}
	}

	for name, tc := range map[string]struct {
		// The account "down" is unreachable.
		workloads all
		rules     Rules
		expected  []string
		// want has each group's namespace, differences and odd accounts.
		want string
	}{
		"one account":                   {workloads: all{web("a/x", "web:1")}, want: "x [] []"},
		"a namespace for each account":  {workloads: all{web("a/x", "web:1"), web("b/y", "web:2")}, want: " [image] [a b]"},
		"the same namespaces in each":   {workloads: all{web("a/x", "web:1"), web("a/y", "web:2"), web("b/x", "web:1"), web("b/y", "web:2")}, want: "x [] []; y [] []"},
		"a second namespace hides none": {workloads: all{web("a/x", "web:1"), web("a/y", "web:2"), web("b/y", "web:2")}, want: " [image] [a]"},
		"the minority is odd":           {workloads: all{web("a/x", "web:1"), web("b/x", "web:2"), web("c/x", "web:1")}, want: "x [image] [b]"},
		"one digest in two registries":  {workloads: all{web("a/x", "eu.test/web@sha256:1"), web("b/x", "us.test/web:1@sha256:1")}, want: "x [] []"},
		"an unreachable account":        {workloads: all{web("a/x", "web:1"), pods(web("down/x", "web:2"), "web:1")}, want: "x [] []"},
		"config that one does not name": {workloads: all{web("a/x", "web:1", config("prefs", "1")), web("b/x", "web:1")}, want: "x [config] [a b]"},
		"equal content, other names":    {workloads: all{web("a/x", "web:1", config("east", "1")), web("b/x", "web:1", config("west", "1"))}, want: "x [] []"},
		"swapped content": {
			workloads: all{web("a/x", "web:1", config("p", "1"), config("q", "2")), web("b/x", "web:1", config("p", "2"), config("q", "1"))}, want: "x [config config] [a b]",
		},
		"missing everywhere":         {workloads: all{web("a/x", "web:1", config("prefs", "")), web("b/x", "web:1", config("prefs", ""))}, want: "x [missing-config] []"},
		"optional and absent in all": {workloads: all{web("a/x", "web:1", optional), web("b/x", "web:1", optional)}, want: "x [] []"},
		"optional and absent in one": {workloads: all{web("a/x", "web:1", optional), web("b/x", "web:1", config("prefs", "1"))}, want: "x [config] [a b]"},
		"each cluster's own CA":      {workloads: all{web("a/x", "web:1", config(manifest.ClusterCA, "1")), web("b/x", "web:1", config(manifest.ClusterCA, "2"))}, want: "x [] []"},

		"a stuck rollout":             {workloads: all{pods(web("a/x", "web:2"), "web:2"), pods(web("b/x", "web:2"), "web:1", "web:2?")}, want: "x [rollout] [b]"},
		"stuck everywhere":            {workloads: all{pods(web("a/x", "web:2"), "web:1"), pods(web("b/x", "web:2"), "web:1")}, want: "x [rollout] [a b]"},
		"stuck on a variable":         {workloads: all{pods(web("a/x", "web:1"), "web:1", "web:1?")}, want: "x [rollout] [a]"},
		"old pods of the same image":  {workloads: all{with(pods(web("a/x", "web:1"), "web:1"), func(w *summary.Workload) { w.Updating = true })}, want: "x [rollout] [a]"},
		"no pod has ever started":     {workloads: all{pods(web("a/x", "web:1"), "web:1?")}, want: "x [rollout] [a]"},
		"no pod could be made":        {workloads: all{pods(web("a/x", "web:1"))}, want: "x [rollout] [a]"},
		"only scaling":                {workloads: all{with(pods(web("a/x", "web:1"), "web:1"), func(w *summary.Workload) { w.Health = apiv1.HealthProgressing })}, want: "x [] []"},
		"unsure, and not stable":      {workloads: all{with(web("a/x", "web:1"), func(w *summary.Workload) { w.Unsure, w.Health = true, apiv1.HealthProgressing })}, want: "x [rollout] [a]"},
		"a CronJob's last Job":        {workloads: all{with(pods(web("a/x", "web:2"), "web:1"), func(w *summary.Workload) { w.Kind = manifest.CronJob })}, want: "x [] []"},
		"the highest running version": {workloads: all{versioned("a", 1, "web:0", "disabled"), versioned("a", 2, "web:1", "serving"), versioned("a", 3, "web:2", "idle"), versioned("b", 0, "web:1", "serving")}, want: "x [] []"},
		"blue/green rolled back":      {workloads: all{versioned("a", 0, "web:1", "serving"), versioned("a", 1, "web:2", "disabled"), versioned("b", 0, "web:2", "serving")}, want: "x [image] [a b]"},
		"two versions serve":          {workloads: all{versioned("a", 0, "web:1", "serving"), versioned("a", 1, "web:2", "serving")}, want: "x [rollout] [a]"},
		"no version serves":           {workloads: all{versioned("a", 0, "web:1", "disabled")}, want: "x [rollout] [a]"},

		"a named account lacks it": {workloads: all{web("a/x", "web:1")}, expected: []string{"a", "b"}, want: "x [missing-workload] [b]"},
		"config edited by hand":    {workloads: all{web("a/x", "web:1", edited)}, want: "x [edited] [a]"},
		"config meant to differ":   {workloads: all{web("a/x", "web:1", local), web("b/x", "web:1", config("prefs", "2"))}, want: "x [] []"},
		"only images":              {workloads: unlike, rules: Rules{Only: []apiv1.DifferenceKind{apiv1.ImageDiffers}}, want: "x [image] [a b]"},
		"ignored config":           {workloads: unlike, rules: ignoring(manifest.ConfigMap, "prefs"), want: "x [image] [a b]"},
		"a Secret of that name":    {workloads: unlike, rules: ignoring(manifest.Secret, "prefs"), want: "x [image config] [a b]"},
		"an ignored container":     {workloads: unlike, rules: ignoring(Container, "main"), want: "x [config] [a b]"},
		"an ignored workload":      {workloads: unlike, rules: ignoring(manifest.Deployment, "web"), expected: []string{"c"}, want: "x [] []"},
		"ignored, but missing":     {workloads: all{web("a/x", "web:1", config("prefs", ""))}, rules: ignoring(manifest.ConfigMap, "prefs"), want: "x [missing-config] []"},
	} {
		var peers []workload
		for _, stored := range tc.workloads {
			peers = append(peers, describe(stored, stored.Account == "down"))
		}
		var got []string
		for _, g := range group(peers, tc.rules, tc.expected) {
			var kinds []apiv1.DifferenceKind
			for _, d := range g.Differences {
				kinds = append(kinds, d.Kind)
			}
			got = append(got, fmt.Sprint(g.Namespace, " ", kinds, slices.Sorted(maps.Keys(g.ByAccount))))
		}
		if diff := cmp.Diff(tc.want, strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnAccountThatCannotHoldTheNamespaceLacksItsWorkloads(t *testing.T) {
	r := reading{elsewhere: []string{"b"}}
	if got := r.expected(Rules{Everywhere: true}, manifest.Deployment); !slices.Equal(got, r.elsewhere) {
		t.Errorf("it is expected in %v", got)
	}
}
