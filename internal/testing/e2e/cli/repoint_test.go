package cli_test

import (
	"strings"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

func TestAtomicNeitherPassesNorRollsBackInAClusterThatTheAccountWasPointedAtMeanwhile(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ inWest, want string }{
		"with a healthy namesake": {"web", "deployment web is not the object that the task wrote; it has been replaced, or"},
		"with no namesake":        {"other", "does not exist in account prod; it has been deleted, or"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, sh := start(t)
			theirs := "deployment " + test.inWest
			s.West.Create(Deployment(test.inWest, Runs("reg.test/theirs:1")))
			s.West.WaitStable(theirs)
			point := "accounts add prod --replace --kubeconfig " + s.Kubeconfig + " --context "
			sh.run(0, point+"east")
			sh.release(1, "-a prod")

			stdout, stderr := sh.piped(Deployment("web", Mounts("absent"))).watch(1, "deploy -f - --app shop -a prod --atomic",
				map[string]func(){"configured": func() { sh.run(0, point+"west") }})
			Contains(t, stderr, test.want+" the account now leads to another cluster", "prod was not rolled back")
			Equal(t, strings.Contains(stdout, "stable after"), false)
			undo := "rollback --undo " + Field(sh.json(0, "tasks"), "items.0.id").(string)
			sh.fails(1, undo, "account prod now leads to another cluster")
			Equal(t, s.West.Names("deployment"), []string{test.inWest})
			Equal(t, s.West.Field(theirs, ImagePath), "reg.test/theirs:1")

			sh.run(0, point+"east")
			sh.run(0, undo)
			runs(t, s.East, 1)
		})
	}
}

func TestAtomicRollsBackAWorkloadThatWasDeletedDuringTheWait(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.release(1, "-a east")
	_, stderr := sh.piped(ConfigMap("app", "2")+Deployment("web", Mounts("absent"))).watch(1, "deploy -f - --app shop -a east --atomic",
		map[string]func(){"configured": func() { s.East.Remove("deployment web") }})
	Contains(t, stderr, "Rolled back: east")
	runs(t, s.East, 1)
}
