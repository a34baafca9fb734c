package deploy

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	. "github.com/clouddriver/clouddriver/internal/change/facts/factstest"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// accepted is when the request under test was accepted.
const accepted = 100

func planIn(t *testing.T, world World, reuse bool, manifests ...*manifest.Object) (*plan, []store.Pin, error) {
	return planRequest(t, world, reuse, &request.Deploy{Manifests: manifests})
}

func planRequest(t *testing.T, world World, reuse bool, req *request.Deploy) (p *plan, pins []store.Pin, err error) {
	table, err := refs.NewTable()
	if err != nil {
		t.Fatal(err)
	}
	d := &deployment{
		Deployer: &Deployer{Binding: bind.Policy{Table: table}, Reuse: reuse, ManagedBy: "spinnaker"},
		account:  &account.Account{Account: config.Account{Name: Account}}, key: "task", at: accepted, digest: Digest,
	}
	req.Moniker = spinnaker.Moniker{App: Application}
	d.useRequest(req)
	p, err = Solve(t, world, func(known *facts.Facts) (p *plan, err error) {
		p, pins, err = d.makePlan(known)
		return p, err
	})
	return p, pins, err
}

func web(t *testing.T, spec string) *manifest.Object {
	return Parse(t, "apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {"+spec+"}")
}

func TestWhichVersionContentGets(t *testing.T) {
	a, b := Version{Value: "a", At: 1, OnItsOwn: 1}, Version{Value: "b", At: 2, OnItsOwn: 2}
	// The content is always "a". Reused and noted say that the version exists, and that its object must record the deploy.
	for name, tc := range map[string]struct {
		world                 World
		noReuse, withWorkload bool

		number                 int
		reused, noted, reserve bool
		at                     int64
	}{
		"the first":                      {number: 0, noted: true, reserve: true},
		"new content":                    {world: World{Versions: []Version{b}}, number: 1, noted: true, reserve: true},
		"unchanged":                      {world: World{Versions: []Version{a}}, number: 0, reused: true},
		"a roll-back":                    {world: World{Versions: []Version{a, b}}, number: 0, reused: true, noted: true},
		"the highest of equals":          {world: World{Versions: []Version{a, {Value: "a", At: 2, OnItsOwn: 2}}}, number: 1, reused: true},
		"reuse is off":                   {world: World{Versions: []Version{a}}, noReuse: true, number: 1, noted: true, reserve: true},
		"it was edited":                  {world: World{Versions: []Version{{Value: "a", At: 1, EditedTo: "x"}}}, number: 1, noted: true, reserve: true},
		"it is being deleted":            {world: World{Versions: []Version{{Value: "a", At: 1, Dying: true}}}, number: 1, noted: true, reserve: true},
		"a deleted number is not reused": {world: World{Versions: []Version{{Value: "a", At: 1, Gone: true}}}, number: 1, noted: true, reserve: true},
		"the store lacks it":             {world: World{Versions: []Version{{Value: "a", At: 1, OnItsOwn: 1, Unstored: true}}}, number: 0, reused: true},
		"a stranger has the next name":   {world: World{Versions: []Version{b}, Objects: []*manifest.Object{Config("prefs-v001", "a")}}, number: 2, noted: true, reserve: true},
		"other content is reserved":      {world: World{Reserved: map[int]string{0: "b"}}, number: 1, noted: true, reserve: true},
		"equal content is reserved":      {world: World{Reserved: map[int]string{0: "b", 1: "a"}}, number: 1, noted: true},
		"a failed deploy came after it":  {world: World{Versions: []Version{a, {Value: "b", At: 2, Failed: true}}}, number: 0, reused: true, noted: true},
		"promoted from a canary":         {world: World{Versions: []Version{{Value: "a", At: 1}}}, number: 0, reused: true, noted: true},
		"still with its workload":        {world: World{Versions: []Version{{Value: "a", At: 1}}}, withWorkload: true, number: 0, reused: true},
		"a later task has deployed":      {world: World{Versions: []Version{{Value: "b", At: accepted + 1}}}, number: 1, noted: true, reserve: true},
		"a clock was ahead":              {world: World{Versions: []Version{{Value: "b", At: Now + 5}}}, number: 1, noted: true, reserve: true, at: Now + 6},
	} {
		t.Run(name, func(t *testing.T) {
			manifests := []*manifest.Object{Config("prefs", "a")}
			if tc.withWorkload {
				manifests = append(manifests, web(t, "template: {spec: {volumes: [{name: v, configMap: {name: prefs}}]}}"))
			}
			p, pins, err := planIn(t, tc.world, !tc.noReuse, manifests...)
			if err != nil {
				t.Fatal(err)
			}
			v := p.Steps[0].Version
			if v.Number != tc.number || (v.UID != "") != tc.reused || v.WasCurrent == tc.noted || v.DeployedAt != max(tc.at, accepted) || v.OnItsOwn == tc.withWorkload {
				t.Errorf("the version is %+v", v)
			}
			if len(pins) != 1 || pins[0].Name != p.Steps[0].Target.Name || pins[0].UID != v.UID || (pins[0].Family != "") != tc.reserve {
				t.Errorf("the pins are %+v", pins)
			}
		})
	}
}

func TestNoVersionIsChosenFromUnknownFacts(t *testing.T) {
	for _, unknown := range []string{"configmaps", "prefs-v000"} {
		for _, why := range []error{ErrDenied, ErrUnavailable} {
			world := World{Versions: []Version{{Value: "a", At: 1}}, Unknown: map[string]error{unknown: why}}
			if p, _, err := planIn(t, world, true, Config("prefs", "a")); err == nil {
				t.Errorf("with %s %v, it chose %+v", unknown, why, p.Steps[0].Version)
			}
		}
	}
}

func TestWhenTheLiveReplicasAreKept(t *testing.T) {
	live := web(t, "replicas: 5")
	manifest.Annotate(live, manifest.LastApplied, string(manifest.Encode(web(t, "replicas: 3").Object)))
	autoscaler := func(target string) *manifest.Object {
		return Parse(t, "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a, namespace: shop}, spec: {scaleTargetRef: {"+target+"}}")
	}
	ours, other := autoscaler("kind: Deployment, name: web"), autoscaler("kind: StatefulSet, name: web")
	for name, tc := range map[string]struct {
		request, cluster []*manifest.Object
		unknown          error
		keeps            bool
		warning          string
	}{
		"the manifest gives a count":   {request: []*manifest.Object{web(t, "replicas: 2"), ours}},
		"an autoscaler in the request": {request: []*manifest.Object{web(t, ""), ours}, keeps: true},
		"an autoscaler in the cluster": {request: []*manifest.Object{web(t, "")}, cluster: []*manifest.Object{ours}, keeps: true},
		"another workload's":           {request: []*manifest.Object{web(t, ""), other}, cluster: []*manifest.Object{other}, warning: "from 5"},
		"autoscalers may not be read":  {request: []*manifest.Object{web(t, "")}, unknown: ErrDenied, keeps: true, warning: "unknown"},
	} {
		world := World{Objects: append(tc.cluster, live), Unknown: map[string]error{"horizontalpodautoscalers": tc.unknown}}
		p, _, err := planIn(t, world, true, tc.request...)
		if err != nil {
			t.Fatal(name, err)
		}
		if warned := strings.Join(p.warnings(), "\n"); p.Steps[0].KeepReplicas != tc.keeps || !strings.Contains(warned, tc.warning) || tc.warning == "" && warned != "" {
			t.Errorf("%s: keeping is %v, with the warnings %q", name, p.Steps[0].KeepReplicas, warned)
		}
	}
}
