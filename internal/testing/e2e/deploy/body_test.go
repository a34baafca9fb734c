package deploy_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/clouddriver/clouddriver/internal/store"
	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func TestADryRunIsRefusedOrPlannedAndNeverCarriedOut(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Create(ConfigMap("kept", "one"))
	operations := map[string]Fields{
		"deployManifest": s.East.Manifests(ConfigMap("prefs", "one")),
		"deleteManifest": s.East.Target("configMap kept"),
	}
	for name, fields := range operations {
		for _, dry := range []Fields{{"dryRun": true}, {"options": Fields{"dryRun": "server"}}} {
			body := s.East.Body(name, fields, dry)
			s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops", body, "dryRun", "/v1/plan")
			s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops/"+name, body[0][name], "/v1/plan")
		}
		body := s.East.Body(name, fields)
		s.Refused(http.StatusBadRequest, http.MethodPost, "/ops?dryRun=All", body, "/v1/plan")
		s.Refused(http.StatusBadRequest, http.MethodPost, "/kubernetes/ops/"+name+"?dryRun=true", body[0][name], "/v1/plan")
	}
	s.Refused(http.StatusBadRequest, http.MethodPost, "/v1/prune?dryRun=true", Fields{"account": "east", "dryRun": false}, "dryRun")

	dry := s.East.Body("deployManifest", operations["deployManifest"], Fields{"dryRun": true})
	Equal(t, len(Call[apiv1.Plan](s.Client, http.MethodPost, "/v1/plan?dryRun=true", dry).Changes), 1)
	Equal(t, s.East.Names("configMap"), []string{"kept"})

	s.East.Run("deleteManifest", operations["deleteManifest"], Fields{"dryRun": false})
	Equal(t, s.East.Names("configMap"), []string{})
}

func TestAStoredDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.Stop()
	body, err := json.Marshal(s.East.Body("deployManifest", s.East.Manifests(ConfigMap("prefs", "one")), Fields{"dryRun": true}))
	Must(t, err)
	db, err := store.Open(t.Context(), store.Options{URL: s.Database, Log: slog.New(slog.DiscardHandler)})
	Must(t, err)
	id := uuid.Must(uuid.NewV7()).String()
	stored := &store.Task{ID: id, RequestID: id, Operation: "deployManifest", Account: "east", CreatedAt: time.Now().UnixMilli()}
	_, err = db.AddTask(t.Context(), stored, body, 0)
	Must(t, errors.Join(err, db.Close()))

	s.Restart()
	s.Await(id)
	Contains(t, string(s.Do(http.MethodGet, "/task/"+id, nil).Body), `"failed":true`, "/v1/plan")
	Equal(t, s.East.Names("configMap"), []string{})
}

func TestEveryRouteThatReadsJSONWantsUTF8(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: "clouddriver.accounts.dangerouslyAllowAnonymousProviders: true"})
	for _, route := range []string{
		"POST /kubernetes/ops", "POST /ops", "POST /kubernetes/ops/deployManifest", "POST /v1/plan", "POST /v1/prune",
		"POST /credentials", "PUT /credentials", "PUT /credentials/east", "PUT /artifacts/fetch",
		"POST /v1/kubernetes/providers", "PUT /v1/kubernetes/providers",
	} {
		method, path, _ := strings.Cut(route, " ")
		s.Refused(http.StatusBadRequest, method, path, "{\"name\": \"caf\xe9\"}", "UTF-8", "at byte 13, in /name")
		s.Refused(http.StatusBadRequest, method, path, `{"name": "caf\udce9"}`, "UTF-8", "surrogate", "at byte 13")
	}
}

func TestAByteOrderMarkIsAccepted(t *testing.T) {
	t.Parallel()
	s := New(t)
	encodings := map[string]encoding.Encoding{"list": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "named": unicode.UTF8BOM}
	for name, path := range map[string]string{"list": "/ops", "named": "/kubernetes/ops/deployManifest"} {
		body := s.East.Body("deployManifest", s.East.Manifests(ConfigMap(name, "café")))
		text, err := json.Marshal(map[string]any{"list": body, "named": body[0]["deployManifest"]}[name])
		Must(t, err)
		marked, err := encodings[name].NewEncoder().String(string(text))
		Must(t, err)
		// The test's own client holds requests to the OpenAPI description, whose parser takes no mark.
		resp, err := http.Post(s.URL+path, "application/json", strings.NewReader(marked))
		Must(t, err)
		var started spinnaker.TaskRef
		Must(t, json.NewDecoder(resp.Body).Decode(&started))
		Must(t, resp.Body.Close())
		s.Await(started.ID)
		Equal(t, s.East.Field("configMap "+name+"-v000", "data.value"), "café")
	}
}
