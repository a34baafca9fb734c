package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

// eventually repeats a command until a watch cache has caught up.
func (sh shell) eventually(line, part string) {
	sh.t.Helper()
	Eventually(sh.t, line+" to print "+part, func() bool {
		printed, _ := sh.command(line).CombinedOutput()
		return strings.Contains(string(printed), part)
	})
}

func TestDriftGatesAPipeline(t *testing.T) {
	t.Parallel()
	s, sh := start(t, Options{Contexts: func(s *Service) map[string]*rest.Config {
		gone := s.East.Cluster.Proxy(t)
		gone.Close()
		return map[string]*rest.Config{"gone": gone.Config}
	}})
	app := ConfigMap("app", "same") + Deployment("web", Mounts("app"))
	s.East.Deploy(ConfigMap("app", "earlier"))
	s.East.Deploy(app)
	s.West.Deploy(app)
	here := " -n " + s.Namespace
	both := here + " -a east -a west"

	s.East.WaitStable("deployment web")
	s.West.WaitStable("deployment web")
	sh.eventually("drift"+both, "No drift.")
	sh.fails(0, "drift"+both, "No drift.")
	sh.fails(1, "drift --app shpo"+both, "nothing was compared")
	sh.fails(4, "drift"+here, "the answer is incomplete: account gone could not be read")
	// A limit that cuts the list short, or that it just fits, does not hide the account.
	timeline := "timeline --app shop" + here + " --limit "
	events := len(column(sh.json(4, timeline+"0"), "at"))
	for _, limit := range []int{1, events} {
		cut := sh.json(4, fmt.Sprint(timeline, limit))
		Equal(t, []any{len(column(cut, "at")), Field(cut, "unreachable.0.account")}, []any{limit, "gone"})
	}
	partial := sh.json(4, "inventory"+here)
	Equal(t, []any{Field(partial, "items.1.account"), Field(partial, "unreachable.0.account")}, []any{"west", "gone"})
	sh.prints("inventory"+both, "east "+s.Namespace+" deployment/web shop", "reg.test/web:1 app-v001")
	stdout, _ := sh.raw(0, "inventory -o yaml"+both)
	Equal(t, Field(Parse(t, stdout)[0], "items.1.configs.0.reference"), "app-v000")

	s.West.Edit("configMap app-v000", "data: {value: changed}")
	sh.eventually("drift"+both, "drift in 1 workload")
	stdout, _ = sh.run(3, "drift"+both)
	Contains(t, stdout, "shop deployment/web config app east "+s.Namespace+" app-v001", "config app west "+s.Namespace+" app-v000")
	Equal(t, Field(sh.json(3, "drift"+both), "items.0.name"), "web")
}

func TestPruneDeletesOnlyWhenTold(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	s.East.Deploy(ConfigMap("app", "used") + Deployment("web", Mounts("app")))
	s.East.Deploy(ConfigMap("app", "orphan"))
	s.East.Deploy(ConfigMap("app", "current"))
	here := " -a east -n " + s.Namespace

	sh.eventually("orphans"+here, "configMap/app-v001")
	sh.prints("orphans"+here, "east "+s.Namespace+" configMap/app-v001 shop")
	sh.prints("prune --delete"+here, "east: deleted 0 versions")
	sh.prints("prune --min-age 90d --leftovers"+here, "east: would delete 0 versions")
	sh.prints("orphans --leftovers"+here, "LEFT-OVER", "configMap/app-v001")
	sh.prints("prune --min-age 0s"+here, "east: would delete 1 version", "configMap/app-v001")
	Equal(t, s.East.Names("configMap"), []string{"app-v000", "app-v001", "app-v002"})
	sh.prints("prune --min-age 0s --delete"+here, "east: deleted 1 version")
	Equal(t, s.East.Names("configMap"), []string{"app-v000", "app-v002"})
	sh.prints("reindex -a east", "east: reindexed")
}

func TestTextFromAClusterCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const image = "a\x1b[2Jb\u009bc\u202ed\ne\x7f"
	s.East.Deploy(Deployment("web", Runs(image)))
	sh.write("web.yaml", Deployment("web", Runs("reg.test/web:1")))
	here := " -a east -n " + s.Namespace

	sh.prints("inventory"+here, `a\x1b[2Jb\u009bc\u202ed\ne\x7f(floating)`)
	Equal(t, Field(sh.json(0, "inventory"+here), "items.0.images.0.image"), image)
	stdout, _ := sh.raw(0, "inventory -o yaml"+here)
	Equal(t, Field(Parse(t, stdout)[0], "items.0.images.0.image"), image)
	for _, line := range []string{"inventory", "inventory -o json", "inventory -o yaml", "plan -f web.yaml --app shop"} {
		if stdout, stderr := sh.raw(0, line+here); strings.ContainsAny(stdout+stderr, "\x1b\u009b\u202e\x7f") {
			t.Errorf("%s printed a control character: %q", line, stdout+stderr)
		}
	}
}
