package cli_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

const secretPath = "spec.template.spec.volumes.1.secret.secretName"

// shop is a release whose image and config both carry its number.
func shop(n int) string {
	return ConfigMap("app", fmt.Sprint("config ", n)) +
		Deployment("web", Runs(fmt.Sprint("reg.test/web:", n))+", volumes: [{name: config, configMap: {name: app}}]")
}

// withSecret is shop, whose Deployment also mounts the Secret db.
func withSecret(n int) string {
	return strings.Replace(shop(n), "{name: app}}]", "{name: app}}, {name: db, secret: {secretName: db}}]", 1)
}

// release deploys shop with its number as the label.
func (sh shell) release(n int, flags string) {
	sh.t.Helper()
	sh.piped(shop(n)).run(0, fmt.Sprintf("deploy -f - --app shop --release r%d %s", n, flags))
}

// runs checks that an account's Deployment has one release's image and config.
func runs(t *testing.T, a *Account, n int) {
	t.Helper()
	config := "configMap " + a.Field("deployment web", MountedPath).(string)
	Equal(t, []any{a.Field("deployment web", ImagePath), a.Field(config, "data.value")},
		[]any{fmt.Sprint("reg.test/web:", n), fmt.Sprint("config ", n)})
}

func TestEachRollbackTakesImageAndConfigBackOneRelease(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const rollback = "rollback --app shop -a east"
	sh.fails(1, rollback, "shop")
	for n := 1; n <= 3; n++ {
		sh.release(n, "-a east --user ada")
	}

	sh.prints(rollback+" --dry-run", "plan for rolling back to release r2", "+ - image: reg.test/web:2")
	runs(t, s.East, 3)
	sh.prints(rollback+" --request-id incident-1", "east: rolling back to release r2", "east: stable after")
	runs(t, s.East, 2)
	sh.prints(rollback+" --request-id incident-1", "this is a replay of task")
	runs(t, s.East, 2)
	sh.prints(rollback, "rolling back to release r1")
	runs(t, s.East, 1)
	sh.fails(1, rollback+" --request-id incident-1", "this is a replay", "moved on to release r1")
	sh.run(1, rollback)
	sh.fails(1, rollback+" --to r9", "r9")
	runs(t, s.East, 1)

	history := sh.json(0, "history --app shop -a east --since 1h")
	Equal(t, column(history, "release"), []any{"r1", "r2", "r3", "r2", "r1"})
	ids := column(history, "id")
	sh.prints("history", "east shop r1 rollback", "east shop r3 deploy", "ada reg.test/web:3")
	sh.fails(0, "history --limit 2", "There are older revisions")
	Equal(t, column(sh.json(0, "history --by ada --image reg.test/web:2"), "id"), ids[3:4])
	Equal(t, column(sh.json(0, "history --release r3"), "id"), ids[2:3])
	sh.fails(0, "history --until 2020-01-01", "No revisions.")
	sh.prints(fmt.Sprint("history ", ids[2]), "deployment/web uses configMap app-v002", "value: config 3")
	sh.prints(fmt.Sprint("history ", ids[3], " ", ids[2]), "- value: config 2", "+ value: config 3")
	sh.fails(1, "history none", "none")

	sh.run(0, rollback+" --to r3 --keep configmap/app")
	Equal(t, s.East.Field("deployment web", ImagePath), "reg.test/web:3")
	Equal(t, s.East.Field("deployment web", MountedPath), "app-v000")
}

func TestARollbackGoesBackOnceThoughTheServiceIsKilled(t *testing.T) {
	t.Parallel()
	s, proxy := NewProxied(t, Options{Config: "clouddriver.tasks.lease: 2s"})
	s.Stop()
	replica, err := testbed.NewReplica(testbed.Binary(t), filepath.Join(t.TempDir(), "log"),
		[]string{"--config", s.ConfigFile, "--kubeconfig", s.Kubeconfig, "--database", s.Database})
	Must(t, err)
	t.Cleanup(replica.Kill)
	Must(t, replica.Start(t.Context()))
	sh := newShell(t, "CLOUDDRIVER_SERVER="+replica.URL)
	for n := 1; n <= 3; n++ {
		sh.release(n, "-a east")
	}
	write := func(call testbed.Call) bool {
		return testbed.Writes(call) && testbed.On(http.MethodPatch, "/deployments/web")(call)
	}

	// The command outlives the service, which dies before its write.
	hold := proxy.HoldRequest(write)
	sh.watch(0, "rollback --app shop -a east --retry-for 2m", map[string]func(){"rolling back": func() {
		hold.Wait(t)
		replica.Kill()
		Must(t, replica.Start(t.Context()))
	}})
	runs(t, s.East, 2)

	// The command gives up and is run again. The service died after its write.
	const again = "rollback --app shop -a east --request-id incident-2"
	hold = proxy.HoldReply(write)
	sh.watch(1, again+" --retry-for 0", map[string]func(){"rolling back": func() {
		hold.Wait(t)
		replica.Kill()
	}})
	Must(t, replica.Start(t.Context()))
	sh.prints(again, "this is a replay of task", "east: stable after")
	runs(t, s.East, 1)
	Equal(t, column(sh.json(0, "history"), "release"), []any{"r1", "r2", "r3", "r2", "r1"})
}

func TestAPromotionBindsTheTargetsOwnVersionsAndSecret(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	for _, value := range []string{"a", "b"} {
		s.East.Deploy(ConfigMap("app", value) + Secret("db", "east-"+value))
	}
	sh.piped(withSecret(1)+Secret("db", "east-c")).run(0, "deploy -f - --app shop -a east --release r1")
	Equal(t, s.East.Field("deployment web", MountedPath), "app-v002")

	const promote = "promote --app shop --from east -a west"
	sh.fails(1, promote, "secret", "db")
	Equal(t, s.West.Names("configMap"), []string{})

	s.West.Deploy(Secret("db", "west"))
	sh.prints(promote+" --dry-run", "west: plan for promoting east's release r1", "uses secret db-v000")
	Equal(t, s.West.Names("deployment"), []string{})
	sh.prints(promote+" --request-id 1", "west: promoting east's release r1", "west: stable after")
	runs(t, s.West, 1)
	Equal(t, s.West.Field("deployment web", MountedPath), "app-v000")
	Equal(t, s.West.Field("deployment web", secretPath), "db-v000")
	Equal(t, s.West.Names("secret"), []string{"db-v000"})
	Equal(t, s.West.Field("secret db-v000", "data.value"), "d2VzdA==")
	sh.prints(promote+" --request-id 1", "this is a replay")
	sh.prints(promote+" --resume", "Already there, and stable: west")

	sh.piped(withSecret(2)+Secret("db", "east-c")).run(0, "deploy -f - --app shop -a east --release r2")
	sh.prints(promote+" --release r1 --dry-run", "already has this content")
	sh.prints(promote+" --request-id 1", "promoting east's release r2")
	runs(t, s.West, 2)
	sh.prints("history -a west", "west shop r2 promote")
}

func TestAReplayFailsOnceTheAccountHasMovedOn(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const first = "deploy -f - --app shop -a east --release r1 --request-id build-1"
	sh.piped(shop(1)).run(0, first)
	Equal(t, column(sh.piped(shop(1)).json(0, first), "replay"), []any{true})
	sh.release(2, "-a east --user bob")
	sh.piped(shop(1)).fails(1, first, "this is a replay of task", "moved on to release r2", "bob")
	runs(t, s.East, 2)
}

func TestARollbackNamesThePodThatHoldsUpAStatefulSet(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	s.East.Deploy(Workload("StatefulSet", "store", Runs("reg.test/store:1")))
	s.East.WaitStable("statefulSet store")
	s.East.Deploy(Workload("StatefulSet", "store",
		`containers: [{name: main, image: "reg.test/store:2", env: [{name: TESTBED_EXIT_CODE, value: "1"}]}]`))
	Eventually(t, "the broken pod to start", func() bool {
		pod := s.East.Find("pod store-0")
		return pod != nil && Field(pod.Object, "spec.containers.0.image") == "reg.test/store:2"
	})
	sh.watch(0, "rollback --app shop -a east", map[string]func(){
		"delete it to go on": func() { s.East.Remove("pod store-0") },
	})
	Equal(t, s.East.Field("pod store-0", "spec.containers.0.image"), "reg.test/store:1")
}

func TestAReleaseThatTheCommandSawStableStaysOneToGoBackTo(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.release(1, "-a east")
	Equal(t, s.Query("SELECT outcome FROM cd_revisions WHERE release_name = 'r1'"), []string{"stable"})
}

func TestARollbackFromAMissedDeadlineIsNotFailedByIt(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	// The wait at the end of a wave sees every status, however brief.
	laterWave := ConfigMap("after", "x", `clouddriver.spinnaker.io/wave: "1"`)
	sh.piped(api("1")+laterWave).run(0, deployEast)
	stuck := Deployment("api", `containers: [{name: main, image: "reg.test/api:2", env: [{name: TESTBED_UNREADY, value: "true"}]}]`)
	stuck = strings.Replace(stuck, "spec: {", "spec: {progressDeadlineSeconds: 1, ", 1)
	report := sh.piped(stuck+laterWave).json(1, deployEast+" --atomic")
	Equal(t, column(report, "rolledBack"), []any{true})
	runsAPI(t, s.East, "1")
}
