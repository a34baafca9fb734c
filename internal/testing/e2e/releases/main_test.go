// Package releases_test covers revisions, and the options of a deploy.
package releases_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	unversioned = `strategy.spinnaker.io/versioned: "false"`
	secretPath  = "spec.template.spec.volumes.1.secret.secretName"
	// handsOver gives its tasks up as soon as it is stopped.
	handsOver = "clouddriver: {tasks: {drain: 1ms}}"
)

// idle is a Deployment with no pods, which costs the cluster least.
func idle(name, podSpec string, annotations ...string) string {
	return strings.Replace(Deployment(name, podSpec, annotations...), "spec: {selector:", "spec: {replicas: 0, selector:", 1)
}

// web runs the image with that tag, and mounts the ConfigMap app.
func web(tag int) string {
	return idle("web", Runs(fmt.Sprint("reg.test/web:", tag))+", volumes: [{name: config, configMap: {name: app}}]")
}

// withSecret is web, which also mounts the Secret db.
func withSecret(tag int) string {
	return strings.Replace(web(tag), "{name: app}}]", "{name: app}}, {name: db, secret: {secretName: db}}]", 1)
}

func config(n int) string { return ConfigMap("app", fmt.Sprint("config ", n)) }

// runs checks that an account has one release's image and config.
func runs(t *testing.T, a *Account, n int) {
	t.Helper()
	mounted := fmt.Sprint("configMap ", a.Field("deployment web", MountedPath))
	Equal(t, []any{a.Field("deployment web", ImagePath), a.Field(mounted, "data.value")}, []any{fmt.Sprint("reg.test/web:", n), fmt.Sprint("config ", n)})
}

func service(name string, annotations ...string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}}, spec: {clusterIP: None}}\n",
		name, strings.Join(annotations, ", "))
}

// job is steered by one variable, such as "EXIT_CODE=1"; see package kubelet.
func job(name, variable string, annotations ...string) string {
	key, value, _ := strings.Cut(variable, "=")
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {%s}}, spec: {backoffLimit: 0, template: {spec: {
  restartPolicy: Never, containers: [{name: main, image: "reg.test/job:1", env: [{name: TESTBED_%s, value: %q}]}]}}}}
`, name, strings.Join(annotations, ", "), key, value)
}

// options are our own, in YAML's flow style.
func options(t *testing.T, text string) Fields {
	t.Helper()
	return Fields{"clouddriver": Parse(t, "{"+text+"}")[0]}
}

func history(s *Service, query string) []apiv1.Revision {
	s.T.Helper()
	return Get[apiv1.List[apiv1.Revision]](s.Client, "/v1/revisions?"+query).Items
}

// settled waits for a deploy's revision to be stable, and returns its id.
func settled(s *Service, deploy Task) string {
	s.T.Helper()
	Eventually(s.T, "the revision to be stable", func() bool {
		return Get[apiv1.Revision](s.Client, "/v1/revisions/"+deploy.Revision).Outcome == apiv1.RevisionStable
	})
	return deploy.Revision
}

// selected returns the fields that deploy what a route selects in east: "rollback" or "promotion".
func selected(s *Service, route string) Fields {
	s.T.Helper()
	var ids []string
	selection := Get[apiv1.Selection](s.Client, "/v1/accounts/east/applications/shop/"+route)
	for _, r := range selection.Revisions {
		ids = append(ids, r.ID)
	}
	return Fields{"revisions": ids, "only": selection.Only}
}

func plan(s *Service, yaml string, fields ...Fields) apiv1.Plan {
	s.T.Helper()
	return Call[apiv1.Plan](s.Client, http.MethodPost, "/v1/plan", s.East.Body("deployManifest", s.East.Manifests(yaml, fields...)))
}

// outcomes has a line for each change: "service old deleted: the reason".
func outcomes(changes []apiv1.Change) (text string) {
	for _, c := range changes {
		text += fmt.Sprintf("%s %s %s: %s\n", c.Kind, c.Name, c.Outcome, c.Reason)
	}
	return text
}

func warnings(task Task) string { return strings.Join(task.Warnings, "\n") }
