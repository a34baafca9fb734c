package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

const leftoversUsage = "add the last config of applications that have no workload, and versioned ReplicaSets that are scaled to zero"

func scopeFlags(cmd *remote, accountUsage string) *client.Scope {
	scope := &client.Scope{}
	cmd.accountsFlag(&scope.Accounts, accountUsage)
	cmd.textFlag(&scope.Namespace, "namespace", "n", "only this `namespace`")
	cmd.textFlag(&scope.Application, "app", "", "only this `application`")
	return scope
}

func orphansCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:     "orphans",
		Short:   "List versions that are not current and that nothing uses",
		Example: "  clouddriver orphans --account prod\n  clouddriver orphans --account prod --leftovers",
	})
	scope := scopeFlags(cmd, "only this `account`")
	leftovers := cmd.Flags().Bool("leftovers", false, leftoversUsage)
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		heading, list := "ACCOUNT,NAMESPACE,OBJECT,APP,AGE,DUPLICATE-OF", c.Orphans
		if *leftovers {
			heading, list = heading+",LEFT-OVER", c.OrphansAndLeftovers
		}
		_, err := listing[apiv1.Artifact]{
			heading: heading, empty: "No orphans.",
			rows: func(a apiv1.Artifact) [][]string {
				row := []string{
					a.Account, a.Namespace, shortType(a.Type) + "/" + a.Reference,
					a.Application, age(a.CreatedAt), a.DuplicateOf,
				}
				if *leftovers {
					row = append(row, string(a.LeftOver))
				}
				return [][]string{row}
			},
		}.print(out, list(ctx, *scope))
		return err
	})
}

func pruneCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "prune --account ACCOUNT...",
		Short: "Delete orphaned versions; a dry run without --delete",
		Long: "Delete the versions that 'clouddriver orphans' lists, checking each again first.\n" +
			"Young versions and those within their max-version-history are kept.",
		Example: "  clouddriver prune --account prod\n  clouddriver prune --account prod --min-age 90d --delete",
	})
	scope := scopeFlags(cmd, "an `account` to prune")
	cmd.require("account")
	remove := cmd.Flags().Bool("delete", false, "delete; without it, only say what would go")
	leftovers := cmd.Flags().Bool("leftovers", false, leftoversUsage)
	var minAge time.Duration
	durationFlag(cmd.Flags(), &minAge, "min-age", 24*time.Hour, "keep versions that were made or deployed within this time")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		err := eachAccount(ctx, c, out, scope.Accounts, func(account string) (*client.Result, error) {
			return c.Prune(ctx, apiv1.PruneRequest{
				Account: account, Namespace: scope.Namespace, Application: scope.Application,
				MinAge: minAge.String(), DryRun: new(!*remove),
				Leftovers: *leftovers,
			})
		}, func(counts map[apiv1.Outcome]int) string {
			kept := plural(counts[apiv1.Kept], "version")
			if *remove {
				return "deleted " + plural(counts[apiv1.Deleted], "version") + " and kept " + kept
			}
			return "would delete " + plural(counts[apiv1.Skipped], "version") + " and keep " + kept
		})
		if err == nil && !*remove {
			out.note("This was a dry run. Add --delete to delete.")
		}
		return err
	})
}

func reindexCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:     "reindex --account ACCOUNT...",
		Short:   "Rebuild the artifact store from an account's cluster",
		Example: "  clouddriver reindex --account prod",
	})
	var accounts []string
	cmd.accountsFlag(&accounts, "an `account` to reindex")
	cmd.require("account")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		return eachAccount(ctx, c, out, accounts,
			func(account string) (*client.Result, error) { return c.Reindex(ctx, account) },
			func(map[apiv1.Outcome]int) string { return "reindexed" })
	})
}

// eachAccount runs a task in one account after another until one fails, and
// shows each. SumUp words a task that succeeded, from its number of each outcome.
func eachAccount(ctx context.Context, c *client.Client, out *output, accounts []string,
	run func(account string) (*client.Result, error), sumUp func(map[apiv1.Outcome]int) string,
) (err error) {
	if err := checkAccounts(ctx, c, accounts...); err != nil {
		return err
	}
	tasks := []apiv1.Task{}
	for i := 0; i < len(accounts) && err == nil; i++ {
		var done *client.Result
		done, err = run(accounts[i])
		task := taskOf(done, err)
		if task == nil {
			break
		}
		tasks = append(tasks, *task)
		if !out.forPeople() {
			continue
		}
		counts, result := map[apiv1.Outcome]int{}, "failed"
		for _, change := range task.Changes {
			counts[change.Outcome]++
		}
		if err == nil {
			result = sumUp(counts)
		}
		out.line("%s: %s", task.Account, result)
		out.effects(task.Changes, nil, task.Warnings)
	}
	out.data(apiv1.List[apiv1.Task]{Items: tasks})
	return err
}
