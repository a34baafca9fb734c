package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

func releasesCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "releases",
		Short: "List the release that each account runs",
		Long: `List the release that each account runs. A workload's release is that of the newest revision, among its application's
last 500, whose images and config it still has. An edit that matches no revision shows none.
Jobs, and ReplicaSets that are scaled to nothing, are left out.`,
		Example: "  clouddriver releases --app shop -l env=prod\n" +
			"  clouddriver releases --app shop --label app.kubernetes.io/version --components",
	})
	var label string
	flags := fleetFlags(cmd, "only this `account`")
	cmd.textFlag(&label, "label", "", "take a workload's release from its label with this `key`, whoever deployed it")
	components := cmd.Flags().Bool("components", false, "print a row for each workload")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		scope, err := flags.resolve(ctx, c)
		if err != nil {
			return err
		}
		list := listing[apiv1.Release]{
			heading: "ACCOUNT,APP,RELEASE,HEALTH,IMAGES", empty: "No workloads.", rows: releaseRows,
		}
		if *components {
			list.heading = "ACCOUNT,APP,NAMESPACE,WORKLOAD,RELEASE,REVISION,HEALTH,IMAGES,RUNNING"
			list.rows = componentRows
		}
		_, err = list.print(out, c.Releases(ctx, scope, label))
		return err
	})
}

func releaseRows(r apiv1.Release) [][]string {
	var releases, healths, images []string
	for _, component := range r.Components {
		releases = append(releases, cmp.Or(component.Release, "none"))
		for _, running := range component.Running {
			if running.Ready > 0 && !running.Wanted && !running.Disabled {
				releases = append(releases, cmp.Or(running.Release, running.Tag))
			}
		}
		healths = append(healths, string(component.Health))
		images = append(images, imagesOf(component)...)
	}
	release := r.Release
	if r.Mixed {
		release = "mixed: " + summary(distinct(releases), 3)
	}
	return [][]string{{r.Account, r.Application, release, count(healths, ", "), summary(distinct(images), 3)}}
}

func componentRows(r apiv1.Release) (rows [][]string) {
	for _, c := range r.Components {
		rows = append(rows, []string{
			r.Account, r.Application, c.Namespace, fullName(c.Object), c.Release, c.Revision, string(c.Health),
			strings.Join(imagesOf(c), ","), runningCell(apiv1.Workload{Running: c.Running}),
		})
	}
	return rows
}

func imagesOf(c apiv1.Component) (images []string) {
	for _, image := range c.Images {
		images = append(images, image.Image)
	}
	return images
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
