package cli_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

func api(tag string) string { return Deployment("api", Runs("reg.test/api:"+tag)) }

func runsAPI(t *testing.T, a *Account, tag string) {
	t.Helper()
	Equal(t, a.Field("deployment api", ImagePath), "reg.test/api:"+tag)
}

func TestARollbackAfterAHotfixTakesBackEveryWorkload(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy, inSet = "deploy -f - --app shop -a east", " --apply-set shop --prune"
	sh.piped(shop(1)+api("1")).run(0, deploy+inSet)
	sh.piped(api("1b")).run(0, deploy)
	sh.piped(shop(2)+api("2")).run(0, deploy+inSet)

	sh.run(0, "rollback --app shop -a east")
	runs(t, s.East, 1)
	runsAPI(t, s.East, "1b")
	sh.run(0, "rollback --app shop -a east")
	runs(t, s.East, 1)
	runsAPI(t, s.East, "1")
}

func TestAHotfixIsPromotedAndRestoredWithTheRestOfItsRelease(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy = "deploy -f - --app shop -a east --release "
	sh.piped(shop(1)+api("1")).run(0, deploy+"r1")
	sh.piped(api("1b")).run(0, deploy+"r1")
	sh.run(0, "promote --app shop --from east -a west")
	runs(t, s.West, 1)
	runsAPI(t, s.West, "1b")

	sh.piped(shop(2)+api("2")).run(0, deploy+"r2")
	sh.piped(api("2b")).run(0, deploy+"r2-fix")
	sh.prints("promote --app shop --from east -a west --dry-run", "/web is not part of this release", "(release r2)")

	sh.run(0, "rollback --app shop -a east --to r1")
	runs(t, s.East, 1)
	runsAPI(t, s.East, "1b")
}

func TestTakingBackAHotfixLeavesWhatItDidNotTouch(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy = "deploy -f - --app shop -a east"
	sh.piped(shop(1)+api("1")).run(0, deploy+" --apply-set shop --prune")
	sh.piped(Deployment("cron", Runs("reg.test/cron:1"))).run(0, deploy+" --apply-set shop")
	s.East.Edit("deployment web", `spec: {template: {spec: {containers: [{name: main, image: "reg.test/web:by-hand"}]}}}`)
	sh.piped(api("2")).run(0, deploy)
	untouched := func() {
		t.Helper()
		runsAPI(t, s.East, "1")
		Equal(t, s.East.Names("deployment"), []string{"api", "cron", "web"})
		Equal(t, s.East.Field("deployment web", ImagePath), "reg.test/web:by-hand")
	}

	const rollback = "rollback --app shop -a east --request-id incident-1"
	made := sh.json(0, rollback)
	untouched()
	sh.prints(rollback, "this is a replay of task")

	// The roll-back's own revision holds one member of the set, and must not prune the others.
	sh.piped(api("3")).run(0, deploy)
	sh.run(0, fmt.Sprint("rollback --app shop -a east --to ", column(made, "deploy.revision")[0]))
	untouched()
}

func TestAPromotionBringsOnlyWhatSurvivesOfAnAmendedDeploy(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy = "deploy -f - --app shop -a east --release main"
	sh.piped(shop(1)+api("1")+Deployment("legacy", Runs("reg.test/legacy:1"))).run(0, deploy)
	sh.piped(api("2")).run(0, deploy)
	s.East.Remove("deployment legacy")

	sh.run(0, "promote --app shop --from east -a west")
	Equal(t, s.West.Names("deployment"), []string{"api", "web"})
	runs(t, s.West, 1)
	runsAPI(t, s.West, "2")
}

func TestARollbackKeepsAnEarlierRebindUntilItsConfigGoesBackToo(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]string{"a hotfix": strings.TrimPrefix(shop(3), ConfigMap("app", "config 3")), "a release": shop(3)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, sh := start(t)
			const deploy = "deploy -f - --app shop -a east --apply-set shop"
			sh.piped(shop(1)).run(0, deploy+" --prune")
			sh.piped(ConfigMap("app", "config 2")).run(0, "deploy -f - --app shop -a east")
			sh.run(0, "rebind configMap/app -a east")
			if name == "a release" {
				sh.piped(bad).run(0, deploy+" --prune")
			} else {
				sh.piped(bad).run(0, "deploy -f - --app shop -a east")
			}

			sh.run(0, "rollback --app shop -a east")
			Equal(t, []any{s.East.Field("deployment web", ImagePath), s.East.Field("deployment web", MountedPath)}, []any{"reg.test/web:1", "app-v001"})
			sh.run(0, "rollback --app shop -a east")
			runs(t, s.East, 1)
		})
	}
}

func TestARollbackOfAPartNeverStandsForItsApplySet(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy, inSet = "deploy -f - --app shop -a east", " --apply-set shop --prune"
	undo := func(yaml, flags string) {
		sh.run(0, fmt.Sprint("rollback --prune --undo ", column(sh.piped(yaml).json(0, deploy+flags), "deploy.id")[0]))
	}
	sh.piped(shop(1)+api("1")).run(0, deploy+inSet)
	sh.run(0, "promote --app shop --from east -a west")
	// The second goes back to the revision of the first.
	undo(api("2"), "")
	undo(api("3"), "")
	sh.run(0, "promote --app shop --from east -a west --prune")
	Equal(t, [][]string{s.East.Names("deployment"), s.West.Names("deployment")}, [][]string{{"api", "web"}, {"api", "web"}})

	undo(shop(2)+api("4")+Deployment("extra", Runs("reg.test/extra:1")), inSet)
	Equal(t, s.East.Names("deployment"), []string{"api", "web"})
	runs(t, s.East, 1)
	runsAPI(t, s.East, "1")
}

func TestAHotfixPrunesNothingOfTheReleaseThatItAmends(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const deploy, inSet = "deploy -f - --app shop -a east", " --apply-set shop --prune"
	sh.piped(shop(1)+api("1")).run(0, deploy+inSet)
	sh.run(0, "promote --app shop --from east -a west")
	first := column(sh.piped(api("1b")).json(0, deploy+" --release fix"), "deploy.revision")[0]
	sh.piped(api("1c")).run(0, deploy)
	for _, command := range []string{
		"promote --app shop --from east -a west", "promote --app shop --from east -a west --release fix",
		"rollback --app shop -a east", fmt.Sprint("rollback --app shop -a east --to ", first),
	} {
		sh.prints(command+inSet, "nothing is pruned")
		Equal(t, [][]string{s.East.Names("deployment"), s.West.Names("deployment")}, [][]string{{"api", "web"}, {"api", "web"}})
	}
	runsAPI(t, s.East, "1b")
	runsAPI(t, s.West, "1b")
}
