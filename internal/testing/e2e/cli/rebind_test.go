package cli_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

const (
	deployEast   = "deploy -f - --app shop -a east"
	rebindEast   = "rebind configMap/app -a east"
	rollbackEast = "rollback --app shop -a east"
)

func mounting(name, tag string) string {
	return Deployment(name, Runs("reg.test/"+name+":"+tag)+", volumes: [{name: config, configMap: {name: app}}]")
}

// sharing is a ConfigMap with two Deployments that mount it.
func sharing(tag string) string {
	return ConfigMap("app", tag) + mounting("api", tag) + mounting("web", tag)
}

// hasRunning checks each Deployment's image and the content that it mounts.
func hasRunning(t *testing.T, a *Account, want ...string) {
	t.Helper()
	var got []string
	for _, name := range a.Names("deployment") {
		config := fmt.Sprint("configMap ", a.Field("deployment "+name, MountedPath))
		got = append(got, fmt.Sprint(a.Field("deployment "+name, ImagePath), " on ", a.Field(config, "data.value"))[len("reg.test/"):])
	}
	Equal(t, got, want)
}

func TestEachRollbackOfReboundConfigGivesWorkloadsWhatTheyHad(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.piped(sharing("1")).run(0, deployEast)
	var last any
	for _, content := range []string{"a", "b", "c"} {
		last = column(sh.piped(ConfigMap("app", content)).json(0, deployEast), "deploy.id")[0]
		sh.run(0, rebindEast)
	}
	sh.run(0, fmt.Sprint("rollback --undo ", last))
	hasRunning(t, s.East, "api:1 on b", "web:1 on b")
	sh.run(0, rollbackEast)
	hasRunning(t, s.East, "api:1 on a", "web:1 on a")
	sh.piped(mounting("web", "2")).run(0, deployEast)
	sh.run(0, rollbackEast)
	hasRunning(t, s.East, "api:1 on a", "web:1 on a")

	sh.piped(ConfigMap("app", "hot")+mounting("web", "2")).run(0, deployEast)
	sh.piped(ConfigMap("app", "bad")).run(0, deployEast)
	sh.run(0, rebindEast)
	sh.run(0, rollbackEast)
	hasRunning(t, s.East, "api:1 on a", "web:2 on hot")
}

func TestARollbackOfConfigDeploysNoWorkloadThatHasBeenChangedOrDeleted(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.piped(sharing("1")+mounting("old", "1")).run(0, deployEast)
	s.East.Edit("deployment api", `spec: {template: {spec: {containers: [{name: main, image: "reg.test/api:by-hand"}]}}}`)
	sh.piped(ConfigMap("app", "unused")).run(0, deployEast)
	sh.run(0, rollbackEast)
	hasRunning(t, s.East, "api:by-hand on 1", "old:1 on 1", "web:1 on 1")

	sh.piped(ConfigMap("app", "bad")).run(0, deployEast)
	sh.run(0, rebindEast)
	s.East.Remove("deployment old")
	sh.prints(rollbackEast, "/api stays on app-v002", "/old has been deleted, and does not come back")
	hasRunning(t, s.East, "api:by-hand on bad", "web:1 on 1")
}

func TestAPromotionOfAConfigHotfixFollowsItsRebind(t *testing.T) {
	t.Parallel()
	for _, promote := range []string{"promote --app shop --from east -a west", "promote --app shop --from east -a west --release r1"} {
		t.Run(promote, func(t *testing.T) {
			t.Parallel()
			s, sh := start(t)
			sh.piped(sharing("1")).run(0, deployEast+" --release r1")
			sh.piped(ConfigMap("app", "hot")+mounting("web", "2")).run(0, deployEast+" --release r1")
			sh.fails(1, promote, "Rebind it where they ran")

			sh.piped(ConfigMap("app", "hot")).run(0, deployEast+" --release r1")
			sh.run(0, rebindEast)
			sh.run(0, promote)
			hasRunning(t, s.West, "api:1 on hot", "web:2 on hot")
		})
	}
}

func TestARollbackOfReboundConfigChangesNothingElseOfAWorkload(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.piped(strings.ReplaceAll(sharing("1"), "spec: {selector", "spec: {replicas: 1, selector")).run(0, deployEast)
	s.East.Edit("deployment web", `spec: {replicas: 2, template: {spec: {terminationGracePeriodSeconds: 7}}}`)
	sh.piped(ConfigMap("app", "bad")).run(0, deployEast)
	sh.run(0, rebindEast)

	const rollback = rollbackEast + " --request-id incident-1"
	sh.prints(rollbackEast+" --dry-run", "name: app-v000")
	sh.prints(rollback, "it is only rebound")
	sh.prints(rollback, "this is a replay of task")
	hasRunning(t, s.East, "api:1 on 1", "web:1 on 1")
	Equal(t, fmt.Sprint(s.East.Field("deployment web", "spec.replicas"), s.East.Field("deployment web", "spec.template.spec.terminationGracePeriodSeconds")), "2 7")
}

func TestARollbackGivesBackAConfigHotfixThatWasOverwritten(t *testing.T) {
	t.Parallel()
	for name, again := range map[string]string{"by the release": sharing("1"), "by its config": ConfigMap("app", "1")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, sh := start(t)
			for _, yaml := range []string{sharing("1"), ConfigMap("app", "hot"), again} {
				sh.piped(yaml).run(0, deployEast+" --release r1")
				sh.run(0, rebindEast)
			}
			sh.run(0, rollbackEast)
			hasRunning(t, s.East, "api:1 on hot", "web:1 on hot")
			sh.run(0, rollbackEast)
			hasRunning(t, s.East, "api:1 on 1", "web:1 on 1")
		})
	}
}

func TestAPromotionTakesTheHotfixOfEachConfigMap(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	both := strings.ReplaceAll(sharing("1"), "{name: app}}]", "{name: app}}, {name: flags, configMap: {name: flags}}]")
	sh.piped(both+ConfigMap("flags", "1")).run(0, deployEast+" --release r1")
	for _, name := range []string{"app", "flags"} {
		sh.piped(ConfigMap(name, "hot")).run(0, deployEast+" --release r1")
		sh.run(0, "rebind -a east configMap/"+name)
	}
	sh.run(0, "promote --app shop --from east -a west")
	hasRunning(t, s.West, "api:1 on hot", "web:1 on hot")
	Equal(t, s.West.Field("configMap flags-v000", "data.value"), "hot")
}

func TestAnImageGoesBackOnTheConfigThatARollbackRestored(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	for _, yaml := range []string{sharing("1"), ConfigMap("app", "hot"), mounting("web", "2"), ConfigMap("app", "bad")} {
		sh.piped(yaml).run(0, deployEast)
		sh.run(0, rebindEast)
	}
	sh.run(0, rollbackEast)
	sh.run(0, rollbackEast)
	hasRunning(t, s.East, "api:1 on hot", "web:1 on hot")
}
