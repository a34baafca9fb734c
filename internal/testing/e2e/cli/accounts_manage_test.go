package cli_test

import (
	"net/http"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

func TestAddRefusesASecondKubeconfigOrValueOfALabel(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	add := "accounts add prod --kubeconfig " + s.Kubeconfig
	sh.fails(2, "accounts add prod --kubeconfig other --kubeconfig "+s.Kubeconfig, `takes one value, and has "other" already`)
	sh.fails(2, add+" --label env=prod --label env=dev", `env takes one value, and has "prod" already`)
	sh.fails(2, add+" --label env=prod,env=dev", "env takes one value")
	sh.fails(2, add+" --label env", "not key=value")
	s.Refused(http.StatusNotFound, http.MethodDelete, "/v1/accounts/prod", nil)

	sh.run(0, add+" --label env=prod,tier=1 --label env=prod --label zone=a")
	sh.prints("accounts list -a prod", "env=prod,tier=1,zone=a")
}
