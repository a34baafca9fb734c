package bind

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	. "github.com/clouddriver/clouddriver/internal/change/facts/factstest"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func workload(t *testing.T, kind, volume string) *manifest.Object {
	apiVersion := map[string]string{"Deployment": "apps/v1", "Job": "batch/v1"}[kind]
	return Parse(t, "apiVersion: "+apiVersion+", kind: "+kind+", metadata: {name: web, namespace: shop}, spec: {template: {spec: {volumes: ["+volume+"]}}}")
}

func artifacts(account string, references ...string) (all []spinnaker.Artifact) {
	for _, reference := range references {
		all = append(all, Artifact(account, Prefs.Ref(), "", reference))
	}
	return all
}

func newBinder(t *testing.T, known *facts.Facts, req Request) *Binder {
	table, err := refs.NewTable()
	if err != nil {
		t.Fatal(err)
	}
	req.Application, req.MayUse = Application, func(string) bool { return true }
	return Policy{Table: table}.New(known, req)
}

func TestWhatAReferenceIsBoundTo(t *testing.T) {
	var (
		two      = []Version{{Value: "a", At: 1, OnItsOwn: 1}, {Value: "b", At: 2, OnItsOwn: 2}}
		canary   = []Version{{Value: "a", At: 1}, {Value: "b", At: 2}}
		plain    = []*manifest.Object{Config("prefs", "plain")}
		noRights = map[string]error{"configmaps": ErrDenied, "prefs": ErrDenied, "prefs-v000": ErrDenied, "prefs-v001": ErrDenied}
		optional = func(account string, references ...string) request.Offer {
			return request.Offer{Optional: artifacts(account, references...)}
		}
		required = func(account string, references ...string) request.Offer {
			return request.Offer{Required: artifacts(account, references...)}
		}
	)
	for name, tc := range map[string]struct {
		world World
		offer request.Offer
		// provided is what the request deploys prefs as, and live what the live workload mounts.
		provided, live string
		optional       bool
		hidden         []string

		want           string
		rule           apiv1.Rule
		warning, fails string
	}{
		"the request beats an artifact": {world: World{Versions: two}, provided: "prefs-v002", offer: required(Account, "prefs-v000"), want: "prefs-v002", rule: apiv1.RuleRequest},

		"an artifact beats a plain name":    {world: World{Versions: two, Objects: plain}, offer: optional(Account, "prefs-v000"), want: "prefs-v000", rule: apiv1.RuleArtifact},
		"the nearest artifact":              {world: World{Versions: two}, offer: optional(Account, "prefs-v000", "prefs-v001"), want: "prefs-v000", rule: apiv1.RuleArtifact},
		"an absent one of no account":       {world: World{Versions: two}, offer: optional("", "prefs-v007", "prefs-v000"), want: "prefs-v000", rule: apiv1.RuleArtifact},
		"an artifact that has gone":         {world: World{Versions: []Version{{Value: "a", At: 1, Gone: true}, two[1]}}, offer: optional(Account, "prefs-v000"), fails: "no longer exists"},
		"an artifact that is going":         {world: World{Versions: []Version{{Value: "a", At: 1, Dying: true}}}, offer: optional(Account, "prefs-v000"), fails: "no longer exists"},
		"an artifact that was edited":       {world: World{Versions: []Version{{Value: "a", At: 1, EditedTo: "x"}}}, offer: optional(Account, "prefs-v000"), fails: "other content"},
		"the twin of an edited artifact":    {world: World{Versions: []Version{{Value: "a", At: 1, EditedTo: "x"}, {Value: "a", At: 2}}}, offer: optional(Account, "prefs-v000"), want: "prefs-v001", rule: apiv1.RuleSameContent},
		"an artifact that the store lacks":  {world: World{Versions: []Version{{Value: "a", At: 1, Unstored: true}}}, offer: required(Account, "prefs-v000"), want: "prefs-v000", rule: apiv1.RuleArtifact},
		"a plain name beats the current":    {world: World{Versions: two, Objects: plain}, want: "prefs", rule: apiv1.RuleExactName},
		"and an optional foreign artifact":  {world: World{Versions: two, Objects: plain, Elsewhere: map[int]string{5: "a"}}, offer: optional("west", "prefs-v005"), want: "prefs", rule: apiv1.RuleExactName, warning: "may differ"},
		"but not a required one":            {world: World{Versions: two, Objects: plain, Elsewhere: map[int]string{5: "a"}}, offer: required("west", "prefs-v005"), want: "prefs-v000", rule: apiv1.RuleSameContent},
		"another account's number is no id": {world: World{Versions: two, Elsewhere: map[int]string{0: "b"}}, offer: optional("west", "prefs-v000"), want: "prefs-v001", rule: apiv1.RuleSameContent},
		"no twin of a required artifact":    {world: World{Versions: two, Elsewhere: map[int]string{0: "c"}}, offer: required("west", "prefs-v000"), fails: "bound nowhere"},
		"an account that may not be read":   {world: World{Versions: two, Elsewhere: map[int]string{0: "a"}}, offer: required("west", "prefs-v000"), hidden: []string{"west"}, fails: "needs READ on account west"},

		"the current version":                 {world: World{Versions: two}, want: "prefs-v001", rule: apiv1.RuleCurrent},
		"the current one after a roll-back":   {world: World{Versions: []Version{{Value: "a", At: 3}, two[1]}}, want: "prefs-v000", rule: apiv1.RuleCurrent},
		"not a failed deploy's":               {world: World{Versions: []Version{two[0], {Value: "b", At: 2, Failed: true}}}, want: "prefs-v000", rule: apiv1.RuleCurrent},
		"not one that has gone":               {world: World{Versions: []Version{two[0], {Value: "b", At: 2, Gone: true}}}, want: "prefs-v000", rule: apiv1.RuleCurrent},
		"the one in use has gone":             {world: World{Versions: []Version{two[0], {Value: "b", At: 2, Gone: true}}}, live: "prefs-v001", want: "prefs-v000", rule: apiv1.RuleCurrent, warning: "moves from prefs-v001"},
		"not another application's":           {world: World{Versions: []Version{two[0], {Value: "b", Others: version.History{"till": {At: 2}}}}}, want: "prefs-v000", rule: apiv1.RuleCurrent},
		"one that applications share":         {world: World{Versions: []Version{two[0], {Value: "b", At: 2, Others: version.History{"till": {At: 3}}}}}, want: "prefs-v001", rule: apiv1.RuleCurrent},
		"not another application's roll-back": {world: World{Versions: []Version{{Value: "a", At: 1, Others: version.History{"till": {At: 3, OnItsOwn: 3}}}, two[1]}}, live: "prefs-v001", want: "prefs-v001", rule: apiv1.RuleCurrent},
		"a canary's config stays with it":     {world: World{Versions: canary}, live: "prefs-v000", want: "prefs-v000", rule: apiv1.RuleCurrent},
		"config on its own is for all":        {world: World{Versions: two}, live: "prefs-v000", want: "prefs-v001", rule: apiv1.RuleCurrent},
		"also in a rebuilt store":             {world: World{Versions: []Version{{Value: "a", At: 1, Unstored: true}, {Value: "b", At: 2, OnItsOwn: 2, Unstored: true}}}, live: "prefs-v000", want: "prefs-v001", rule: apiv1.RuleCurrent},
		"what a failed deploy bound stays":    {world: World{Versions: []Version{two[0], {Value: "b", At: 2, Failed: true}}}, live: "prefs-v001", want: "prefs-v001", rule: apiv1.RuleCurrent},

		"nothing":                         {want: "prefs", rule: apiv1.RuleUnbound, warning: "does not exist"},
		"only another application's":      {world: World{Versions: []Version{{Value: "a", Others: version.History{"till": {At: 1}}}}}, want: "prefs", rule: apiv1.RuleUnbound, warning: "prefs-v000"},
		"only in another account":         {world: World{Elsewhere: map[int]string{0: "a"}}, offer: optional("west", "prefs-v000"), fails: "cannot start without"},
		"an optional reference":           {world: World{Versions: two}, optional: true, want: "prefs", rule: apiv1.RuleUnbound},
		"an optional one that was in use": {world: World{Versions: two}, optional: true, live: "prefs-v000", want: "prefs", rule: apiv1.RuleUnbound, warning: "no longer gets prefs-v000"},
		"binding is off":                  {world: World{Versions: two}, offer: request.Offer{Off: true}, want: "prefs", rule: apiv1.RuleUnbound, warning: "prefs-v001"},

		"no rights, and an artifact":      {world: World{Versions: two, Unknown: noRights}, offer: required(Account, "prefs-v000"), want: "prefs-v000", rule: apiv1.RuleArtifact},
		"no rights, and a live version":   {world: World{Versions: two, Unknown: noRights}, live: "prefs-v000", want: "prefs-v000", rule: apiv1.RuleCurrent, warning: "unknown"},
		"no rights, and a live name":      {world: World{Versions: two, Unknown: noRights}, live: "prefs", want: "prefs", rule: apiv1.RuleUnbound},
		"no rights, and stored versions":  {world: World{Versions: two, Unknown: noRights}, fails: "unknown"},
		"no rights, and no sign of one":   {world: World{Unknown: noRights}, want: "prefs", rule: apiv1.RuleUnbound},
		"the plain name is unknown":       {world: World{Versions: two, Unknown: map[string]error{"prefs": ErrUnavailable}}, live: "prefs-v000", fails: "unavailable"},
		"the versions are unknown":        {world: World{Versions: two, Unknown: map[string]error{"configmaps": ErrUnavailable}}, fails: "unavailable"},
		"the current version is unknown":  {world: World{Versions: two, Unknown: map[string]error{"prefs-v001": ErrUnavailable}}, fails: "unavailable"},
		"the offered artifact is unknown": {world: World{Versions: two, Unknown: map[string]error{"prefs-v000": ErrUnavailable}}, offer: optional("", "prefs-v000"), fails: "unavailable"},
	} {
		t.Run(name, func(t *testing.T) {
			var bindings []apiv1.Binding
			result, err := Solve(t, tc.world, func(known *facts.Facts) (_ Result, err error) {
				b := newBinder(t, known, Request{Offer: tc.offer, Hidden: tc.hidden})
				if tc.provided != "" {
					b.Provide(Prefs.Ref(), artifacts(Account, tc.provided)[0], "")
				}
				body := workload(t, "Deployment", "{name: v, configMap: {name: prefs, optional: "+map[bool]string{true: "true", false: "false"}[tc.optional]+"}}")
				consumer := Consumer{Ref: manifest.RefOf(body), Kind: body.GroupVersionKind(), Body: body.Object}
				if tc.live != "" {
					// The volume's name need not have stayed the same.
					consumer.Live = workload(t, "Deployment", "{name: "+map[bool]string{true: "v", false: "old"}[tc.live == "prefs"]+", configMap: {name: "+tc.live+"}}")
				}
				if bindings, err = b.Bind(consumer); err != nil {
					return Result{}, err
				}
				return b.Finish()
			})
			if err != nil || tc.fails != "" {
				if err == nil || tc.fails == "" || !strings.Contains(err.Error(), tc.fails) {
					t.Fatalf("the error is %v, want %q", err, tc.fails)
				}
				return
			}
			if got := bindings[0]; got.Reference != tc.want || got.Rule != tc.rule {
				t.Errorf("bound to %s by the rule %s, want %s by %s", got.Reference, got.Rule, tc.want, tc.rule)
			}
			if warned := strings.Join(result.Warnings, "\n"); !strings.Contains(warned, tc.warning) || tc.warning == "" && warned != "" {
				t.Errorf("the warnings are %q, want %q", warned, tc.warning)
			}
			if needsPin := tc.rule != apiv1.RuleRequest && tc.rule != apiv1.RuleUnbound; needsPin && (len(result.Pins) != 1 || result.Pins[0].Name != tc.want) {
				t.Errorf("the pins are %+v", result.Pins)
			}
		})
	}
}

func TestConfigIsOnItsOwnUnlessAWorkloadThatLastsUsesIt(t *testing.T) {
	for kinds, want := range map[string]bool{"": true, "Job": true, "Deployment": false, "Job Deployment": false, "Deployment Job": false} {
		b := newBinder(t, &facts.Facts{}, Request{})
		b.Provide(Prefs.Ref(), artifacts(Account, "prefs-v000")[0], "")
		for kind := range strings.FieldsSeq(kinds) {
			body := workload(t, kind, "{name: v, configMap: {name: prefs}}")
			if _, err := b.Bind(Consumer{Ref: manifest.RefOf(body), Kind: body.GroupVersionKind(), Body: body.Object}); err != nil {
				t.Fatal(err)
			}
		}
		if got := b.OnItsOwn(Prefs.Ref()); got != want {
			t.Errorf("with %q, alone is %v", kinds, got)
		}
	}
}
