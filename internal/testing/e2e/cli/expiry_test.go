package cli_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/auth/authtest"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

// expiring returns a token that is good for ten minutes, and the address of a proxy for the service.
// From the first call whose path has the given prefix, the proxy puts an expired token in that
// one's place, so no test waits for a clock. It calls onSubmit as each task is sent.
func expiring(t *testing.T, s *Service, issuer *authtest.Issuer, prefix string, onSubmit func()) (token, server string) {
	token = issuer.Token(authtest.Claims{"exp": time.Now().Add(10 * time.Minute).Unix()})
	expired := issuer.Token(authtest.Claims{"exp": time.Now().Add(-time.Minute).Unix()})
	target, err := url.Parse(s.URL)
	Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var late atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/kubernetes/ops" {
			onSubmit()
		}
		if strings.HasPrefix(r.URL.Path, prefix) {
			late.Store(true)
		}
		if late.Load() && r.Header.Get("Authorization") == "Bearer "+token {
			r.Header.Set("Authorization", "Bearer "+expired)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return token, proxy.URL
}

func TestAtomicRollsBackWithATokenThatWasRenewedInItsFile(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	s, sh := start(t, Options{Config: trusting(issuer)})
	sh.release(1, "-a east")
	token, server := expiring(t, s, issuer, "/task/", func() { sh.write("token", issuer.Token(nil)) })
	sh.write("token", token)

	_, stderr := sh.piped(shop(2)+job("check", 3, "")).
		run(1, "deploy -f - --app shop -a east --atomic --token-file token --server "+server)
	Contains(t, stderr, "job check in account east failed", "Rolled back: east")
	Equal(t, strings.Contains(stderr, "expire"), false)
	runs(t, s.East, 1)
}

func TestAtomicWithAnExpiredTokenGivesTheCommandThatRollsBack(t *testing.T) {
	t.Parallel()
	gate := Deployment("gate", Mounts("late"), `clouddriver.spinnaker.io/wave: "1"`) +
		ConfigMap("last", "1", `clouddriver.spinnaker.io/wave: "2"`)
	for name, c := range map[string]struct{ expiresAt, manifests string }{
		"while the task runs":    {"/task/", shop(2) + gate},
		"while the pods come up": {"/manifests/", shop(2)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			issuer := authtest.NewIssuer(t)
			s, sh := start(t, Options{Config: trusting(issuer)})
			sh.release(1, "-a east")
			token, server := expiring(t, s, issuer, c.expiresAt, func() {})

			_, stderr := sh.with("CLOUDDRIVER_TOKEN="+token).piped(c.manifests).
				run(1, "deploy -f - --app shop -a east --atomic --server "+server)
			Contains(t, stderr, "Warning: CLOUDDRIVER_TOKEN expires in", "it expired at", "Nothing was rolled back")
			Eventually(t, "the release to be written", func() bool {
				return s.East.Field("deployment web", ImagePath) == "reg.test/web:2"
			})

			undo := regexp.MustCompile(`rollback --undo \S+`).FindString(stderr)
			renewed := sh.with("CLOUDDRIVER_TOKEN=" + issuer.Token(nil))
			renewed.prints(undo, "rolling back to release r1", "east: stable")
			runs(t, s.East, 1)
			renewed.fails(1, undo, "has replaced it")
			runs(t, s.East, 1)
		})
	}
}

func TestUndoTakesOnlyATaskOfOneDeploy(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	deploy := func(name string) []Fields {
		return s.East.Body("deployManifest", s.East.Manifests(ConfigMap(name, "1")))
	}
	two := s.Await(s.Submit("", append(deploy("first"), deploy("second")...)))
	sh.fails(1, "rollback --undo "+two.ID, "several revisions")
	reindex := Field(sh.json(0, "reindex -a east"), "items.0.id").(string)
	sh.fails(2, "rollback --undo "+reindex, "is not one")
	sh.fails(2, "rollback --undo "+two.ID+" -a west", "[account undo]")
}
