package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/client"
)

func deployCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "deploy -f FILE --app APPLICATION --account ACCOUNT...",
		Short: "Deploy manifests to one account after another",
		Long: `Plan every account. Then, in each in turn: deploy, wait until every object is stable, and clean up old versions.
After a failure no further account is started, and those under way are finished.

A pod that cannot start is not yet a failure. The wait ends when the workload fails (a Deployment does at its
progressDeadlineSeconds), when an object disappears, or at --timeout. At an Argo Rollout's indefinite pause the
command exits with 5; promote it with 'clouddriver resume', and run this again with --resume.

--atomic cannot take back a first install or a Secret that has no versions, and objects that the release added stay
unless they are pruned. It does not roll back after a pause or Ctrl-C.

A second run with the same --request-id, files and flags follows the first one's tasks. It fails if they failed, or if
an account has since moved on. The id lasts as long as its task is kept.

With -o json, each of the items has an account, its tasks, any error, and a state: succeeded, failed, paused,
rolledBack, or skipped if its turn never came.`,
		Example: "  clouddriver deploy -f app.yaml --app shop --account staging --account prod\n" +
			"  clouddriver deploy -f base -f 'overlays/{account}' --app shop --release 24.3 -l env=prod --parallel 5\n" +
			"  helm template shop ./chart | clouddriver deploy -f - --app shop -a staging",
	})
	s := sourceFlags(cmd)
	p := rolloutFlags(cmd).withFleet(cmd).withResume(cmd).withAtomic(cmd)
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		if err := p.check(); err != nil {
			return err
		}
		w, err := s.load(ctx, c)
		if err != nil {
			return err
		}
		return p.run(ctx, c, out, w)
	})
}
