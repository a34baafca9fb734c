package client_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func recreated(image string) string {
	return Deployment("web", Runs(image), `strategy.spinnaker.io/recreate: "true"`)
}

func TestWaitStableFailsForAnObjectThatAnotherTaskHasReplaced(t *testing.T) {
	t.Parallel()
	s := New(t)
	c := connect(t, s.URL, client.Options{})
	first := deploy(t, c, recreated("reg.test/web:1"))
	second := deploy(t, c, recreated("reg.test/web:2"))
	Must(t, c.WaitStable(t.Context(), second, nil))
	err := c.WaitStable(t.Context(), first, func(m spinnaker.Manifest) { t.Errorf("the other %s was observed", m.Name) })
	Contains(t, fmt.Sprint(err), "deployment web is not the object that the task wrote")

	delete(first.Output.Manifests[0]["metadata"].(map[string]any), "uid")
	Must(t, c.WaitStable(t.Context(), first, nil))
}

func TestWaitStableKeepsToTheObjectThatItFirstReadIfTheResultHasNoUID(t *testing.T) {
	t.Parallel()
	s := New(t)
	c := connect(t, s.URL, client.Options{})
	s.East.Create(Deployment("web", Runs("reg.test/web:1")))
	patched, err := c.Wait(t.Context(), s.Submit("", s.East.Body("patchManifest", s.East.Target("deployment web", Fields{
		"patchBody": Parse(t, "spec: {template: {spec: {"+Mounts("absent")+"}}}")[0], "options": Fields{"mergeStrategy": "merge"},
	}))))
	Must(t, err)
	err = c.WaitStable(t.Context(), patched, func(spinnaker.Manifest) { deploy(t, c, recreated("reg.test/web:2")) })
	Contains(t, fmt.Sprint(err), "deployment web is not the object that the task wrote")
}

func TestWaitStableAcceptsWhatALaterOperationOfTheTaskMadeAnew(t *testing.T) {
	t.Parallel()
	s := New(t)
	c := connect(t, s.URL, client.Options{})
	operation := func(image string) []Fields { return s.East.Body("deployManifest", s.East.Manifests(recreated(image))) }
	result, err := c.Wait(t.Context(), s.Submit("", slices.Concat(operation("reg.test/web:1"), operation("reg.test/web:2"))))
	Must(t, err)
	Equal(t, Field(result.Output.Manifests[0], "metadata.uid") == s.East.Field("deployment web", "metadata.uid"), false)
	Must(t, c.WaitStable(t.Context(), result, nil))
}

func TestWaitStableAcceptsAFinishedHookThatTheNextDeployRanAgain(t *testing.T) {
	t.Parallel()
	s := New(t)
	c := connect(t, s.URL, client.Options{})
	hook := func(name, spec string) string {
		return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, spec: {%s template: {spec: {
  restartPolicy: Never, containers: [{name: main, image: "reg.test/job:1", env: [{name: TESTBED_EXIT_CODE, value: "0"}]}]}}}}
`, name, spec)
	}
	req := toEast(t, hook("migrate", "")+hook("expires", "ttlSecondsAfterFinished: 0,")+Deployment("web", Runs("reg.test/web:1")))
	req.Options = apiv1.DeployOptions{Hooks: new(true)}
	first, err := c.Deploy(t.Context(), req)
	Must(t, err)
	ran := s.East.Get("job migrate").GetUID()
	_, err = c.Deploy(t.Context(), req)
	Must(t, err)
	Equal(t, s.East.Get("job migrate").GetUID() == ran, false)
	Must(t, c.WaitStable(t.Context(), first, nil))
}
