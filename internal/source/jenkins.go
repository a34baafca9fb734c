package source

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func newJenkinsAccount(c config.JenkinsMaster) (account, error) {
	address, err := parseAddress("address", c.Address)
	if err != nil {
		return account{}, err
	}
	client := outbound.NewClient(outbound.Within())
	fetch := func(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
		target, err := jenkinsURL(address, a)
		if err != nil {
			return content{}, err
		}
		secret, err := basicLogin(c.Username, c.Password, "")
		if err != nil {
			return content{}, err
		}
		return download(ctx, client, outbound.Request{URL: target, Secret: secret})
	}
	return newAccount(c.Name, "jenkins", fetch, typeJenkins), nil
}

// jenkinsURL returns ADDRESS/job/NAME/VERSION/artifact/REFERENCE. A job in a
// folder is named "folder/job/name".
func jenkinsURL(address *url.URL, a spinnaker.Artifact) (*url.URL, error) {
	if a.Name == "" || a.Version == "" || a.Reference == "" {
		return nil, fault.New(fault.Invalid, "it needs a name (the job), a version (the build) and a reference (the file)")
	}
	segments := slices.Concat(
		[]string{"job"}, strings.Split(a.Name, "/"),
		[]string{a.Version, "artifact"}, strings.Split(strings.TrimPrefix(a.Reference, "/"), "/"),
	)
	// Java leaves escapes as they are, and Igor names a branch's job that way.
	for i, segment := range segments {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segments[i] = decoded
		}
	}
	return outbound.JoinSegments(address, segments...)
}
