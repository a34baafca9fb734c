package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/buildinfo"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// versionReport leaves the schema's version to the server, whose database it is.
type versionReport struct {
	Version string       `json:"version"`
	Commit  string       `json:"commit"`
	Server  *apiv1.Build `json:"server,omitempty"`
}

func versionCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "version",
		Short: "Print this build, and the service's if one is named",
		Long: `Print this build. With --server or CLOUDDRIVER_SERVER, print that service's too.
A service that does not answer is an error only with --server.`,
		Example: `  clouddriver version --server http://127.0.0.1:7002`,
	})
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) (err error) {
		build := buildinfo.Get()
		report := versionReport{Version: build.Version, Commit: build.Commit}
		if out.forPeople() {
			out.line("clouddriver %s", describeBuild(build))
		}
		if cmd.namedServer() != "" {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			if build, err = c.Version(ctx); err == nil {
				report.Server = &build
			} else if cmd.server == "" {
				out.note("The service did not answer: %v", err)
				err = nil
			}
		}
		out.data(report)
		if out.forPeople() && report.Server != nil {
			out.line("server      %s, schema %d", describeBuild(build), build.SchemaVersion)
		}
		return err
	})
}

func describeBuild(build apiv1.Build) string {
	if build.Version == buildinfo.Untagged {
		return fmt.Sprintf("untagged build (commit %.12s)", build.Commit)
	}
	return fmt.Sprintf("%s (commit %.12s)", build.Version, build.Commit)
}
