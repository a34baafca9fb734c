package releases_test

import (
	"testing"

	"github.com/clouddriver/clouddriver/internal/manifest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

// exported is what kubectl get prints.
func exported(a *Account, fullNames ...string) (yaml string) {
	for _, fullName := range fullNames {
		yaml += "---\n" + string(manifest.Encode(a.Get(fullName).Object)) + "\n"
	}
	return yaml
}

func TestAnExportedWorkloadGetsTheVersionThatCameWithIt(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Deploy(config(1))
	s.East.Deploy(config(2))
	settled(s, s.East.Deploy(config(3)+web(3)))
	export := exported(s.East, "deployment web", "configMap app-v002")

	task := s.West.Deploy(export)
	Equal(t, warnings(task), "")
	Equal(t, s.West.Names("configMap"), []string{"app-v000"})
	runs(t, s.West, 3)
	revision := Fields{"revision": settled(s, task)}

	// The exported number now stands for other content.
	s.West.Deploy(config(4))
	s.West.Deploy(config(5) + web(5))
	s.West.Deploy(export)
	runs(t, s.West, 3)

	s.West.Deploy(config(5) + web(5))
	s.West.Run("deployRevision", revision)
	runs(t, s.West, 3)

	s.East.Deploy(config(6) + web(6))
	s.East.Remove("configMap app-v002")
	s.East.Run("deployRevision", revision)
	runs(t, s.East, 3)
}

func TestAnExportedSecretIsBoundWhereTheLiveObjectUsesAnotherOfItsName(t *testing.T) {
	t.Parallel()
	s := New(t)
	puller := idle("web", Runs("reg.test/web:1")+", imagePullSecrets: [{name: creds}]")
	const pulled = "spec.template.spec.imagePullSecrets.0.name"
	s.East.Deploy(Secret("creds", "east's") + puller)
	s.West.Deploy(Secret("creds", "west's") + puller)

	revision := Fields{"revision": s.West.Deploy(exported(s.East, "deployment web", "secret creds-v000")).Revision}
	Equal(t, s.West.Field("deployment web", pulled), "creds-v001")
	Equal(t, s.West.Field("secret creds-v001", "data"), s.East.Field("secret creds-v000", "data"))

	s.West.Deploy(Secret("creds", "west's") + puller)
	s.West.Run("deployRevision", revision)
	Equal(t, s.West.Field("deployment web", pulled), "creds-v001")
	s.East.Run("deployRevision", revision)
	Equal(t, s.East.Field("deployment web", pulled), "creds-v000")
}

func TestExportedVersionsOfOneNameStayApart(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Deploy(config(1) + web(1))
	s.East.Deploy(config(2))
	export := exported(s.East, "deployment web", "configMap app-v000", "configMap app-v001")
	s.West.Deploy(config(7) + web(7))

	task := s.West.Deploy(export)
	Contains(t, warnings(task), "several versions of configMap")
	Equal(t, s.West.Names("configMap"), []string{"app-v000", "app-v000-v000", "app-v001-v000"})
	runs(t, s.West, 1)

	s.West.Deploy(config(8) + web(8))
	s.West.Run("deployRevision", Fields{"revision": task.Revision})
	runs(t, s.West, 1)

	s.West.Deploy(exported(s.East, "deployment web", "configMap app-v000") + config(9))
	runs(t, s.West, 1)
}
