package fleet

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestWhichImagesAQuestionFinds(t *testing.T) {
	const pinned = "reg.test:5000/shop/web:1.4@sha256:abcd"
	for _, tc := range []struct {
		image         string
		finds, misses string
	}{
		{pinned, "web shop/web reg.test:5000/shop/web web:1.4 web@sha256:abcd sha256:ab @sha256:abcd :1.4 web:stable@sha256:abcd " + pinned, ":4 eb shop web:1 web:1.4@sha256:ffff other.test/shop/web sha256:b"},
		{"nginx", "nginx :latest docker.io/nginx nginx:latest library/nginx docker.io/library/nginx", "nginx:1 nginx@sha256:abcd quay.test/nginx"},
		{"docker.io/nginx:1", "nginx:1 library/nginx docker.io/nginx docker.io/library/nginx:1 index.docker.io/library/nginx", ":latest docker.io/shop/nginx"},
		{"web@sha256:abcd", "web web:1.4@sha256:abcd", "web:1.4 web:latest"},
	} {
		stored := pods(web("a/x", "other:1"), tc.image)
		for _, asked := range strings.Fields(tc.finds + " " + tc.misses) {
			q := Question{Image: asked}
			found := q.matches(describe(stored, false).Workload) && strings.Contains(string(summary.Encode(stored)), q.rowText())
			if found != strings.Contains(" "+tc.finds+" ", " "+asked+" ") {
				t.Errorf("for %s, %s is found: %t", asked, tc.image, found)
			}
		}
	}
}

func TestWhichImageAReleaseIsKnownBy(t *testing.T) {
	// Each is container=image, with a mark before an init container or the default one. The tag 1 is the right one.
	for _, containers := range []string{
		"istio-proxy=proxyv2:0 app=cart:1", "^migrate=web:0 app=cart:1", "cache=redis:0 web=cart:1", "cache=redis:0 app=reg.test/web:1",
		"cache=redis:0 shop=cart:1", "web=web:0 *app=cart:1", "proxy=envoy:1", "app=cart:1 cache=redis:0",
	} {
		stored := web("a/x", "")
		stored.Application, stored.Wanted = "shop", summary.Template{}
		for container := range strings.FieldsSeq(containers) {
			name, image, _ := strings.Cut(strings.TrimLeft(container, "^*"), "=")
			if stored.Wanted.Images = append(stored.Wanted.Images, summary.Image{Container: name, Image: image, Init: container[0] == '^'}); container[0] == '*' {
				stored.Wanted.Default = name
			}
		}
		if tag := describe(stored, false).Tag; tag != "1" {
			t.Errorf("%s is known as %s", containers, tag)
		}
	}
}

func TestWhenAReleaseIsMixed(t *testing.T) {
	component := func(release string, running ...apiv1.Running) apiv1.Component {
		return apiv1.Component{Object: apiv1.Object{Kind: "deployment"}, Release: release, Running: running}
	}
	for name, tc := range map[string]struct {
		components []apiv1.Component
		want       string
	}{
		"one release":           {[]apiv1.Component{component("r2", apiv1.Running{Ready: 1, Wanted: true}), component("r2")}, "r2"},
		"two components":        {[]apiv1.Component{component("r1"), component("r2")}, "mixed"},
		"a canary":              {[]apiv1.Component{component("r2", apiv1.Running{Ready: 3, Release: "r1"})}, "mixed"},
		"a canary with no name": {[]apiv1.Component{component("", apiv1.Running{Ready: 3})}, "mixed"},
		"old pods with no traffic": {
			[]apiv1.Component{component("r2", apiv1.Running{Ready: 3, Release: "r1", Disabled: true}, apiv1.Running{Pods: 1, Release: "r0"})}, "r2",
		},
	} {
		if release, mixed := releaseOf(tc.components); mixed != (tc.want == "mixed") || !mixed && release != tc.want {
			t.Errorf("%s: got %q, and mixed is %t", name, release, mixed)
		}
	}
}
