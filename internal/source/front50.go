package source

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const front50Account = "front50ArtifactCredentials"

var errNoFront50 = fault.New(fault.Invalid, "Front50's address (services.front50.baseUrl) is not set")

// front50 reads pipeline templates.
type front50 struct {
	// templates is nil if there is no Front50.
	templates *url.URL
	client    *outbound.Client
}

func newFront50(address string, useProxy bool) (account, error) {
	f := &front50{client: outbound.NewServiceClient(useProxy)}
	if address != "" {
		base, err := parseAddress("services.front50.baseUrl", address)
		if err != nil {
			return account{}, err
		}
		f.templates = base.JoinPath("v2", "pipelineTemplates")
	}
	a := newAccount(front50Account, "front50", f.fetch, typeTemplate)
	a.names = f.names
	return a, nil
}

func (f *front50) fetch(ctx context.Context, a spinnaker.Artifact, user string) (content, error) {
	if f.templates == nil {
		return content{}, errNoFront50
	}
	id, query, ok := splitTemplate(a.Reference)
	if !ok || strings.Contains(id, "/") {
		return content{}, fault.New(fault.Invalid, "the reference must be spinnaker://ID, with :TAG or @sha256:DIGEST if wanted")
	}
	target, err := outbound.JoinSegments(f.templates, id)
	if err != nil {
		return content{}, err
	}
	target.RawQuery = query.Encode()
	return download(ctx, f.client, front50Request(target, user))
}

// splitTemplate returns a template's id, and the query that picks its tag or digest.
func splitTemplate(reference string) (id string, query url.Values, ok bool) {
	rest, ok := strings.CutPrefix(reference, "spinnaker://")
	if !ok {
		return "", nil, false
	}
	if id, digest, pinned := strings.Cut(rest, "@sha256:"); pinned {
		return id, url.Values{"digest": {digest}}, digest != ""
	}
	if id, tag, tagged := strings.Cut(rest, ":"); tagged {
		return id, url.Values{"tag": {tag}}, tag != ""
	}
	return rest, nil, true
}

func (f *front50) names(ctx context.Context) ([]string, error) {
	if f.templates == nil {
		return nil, errNoFront50
	}
	target := *f.templates
	target.RawQuery = "scopes=global"
	var templates []struct{ ID string }
	if err := f.client.JSON(ctx, front50Request(&target, ""), &templates); err != nil {
		return nil, err
	}
	// Each tag and digest of a template is listed under the same id.
	var ids []string
	for _, t := range templates {
		if t.ID != "" && !slices.Contains(ids, t.ID) {
			ids = append(ids, t.ID)
		}
	}
	return ids, nil
}

func front50Request(target *url.URL, user string) outbound.Request {
	identity := http.Header{}
	if user == "" {
		identity.Set("X-Spinnaker-Anonymous", "anonymous")
	} else {
		identity.Set("X-Spinnaker-User", user)
	}
	return outbound.Request{URL: target, Header: http.Header{"Accept": {"application/json"}}, Secret: identity}
}
