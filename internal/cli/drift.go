package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

var errNothingCompared = errors.New("no workload matches, so nothing was compared")

func driftCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "drift",
		Short: "List workloads that differ between accounts, or are not as they should be",
		Long: "List workloads whose images or config content differ between accounts, whose config is missing, whose rollout\n" +
			"is unfinished, that were edited by hand, or that one of the named accounts lacks.\n\n" +
			"The exit code is 0 for no drift, 3 for drift, 4 if an account could not be read,\n" +
			"and 1 if no workload matched, so that a misspelled filter cannot pass a gate.",
		Example: "  clouddriver drift --app shop -l env=prod --ignore configMap/region\n" +
			"  clouddriver drift --app shop -a staging -a prod --only image,rollout",
	})
	flags := fleetFlags(cmd, "compare only this `account` with the others given")
	only := cmd.Flags().StringSlice("only", nil,
		"count only these `kinds` of drift: image, config, missing-config, rollout, missing-workload, edited")
	ignore := cmd.Flags().StringSlice("ignore", nil, "let this `KIND/NAME` differ: config, a workload, or container/NAME")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		scope, err := flags.resolve(ctx, c)
		if err != nil {
			return err
		}
		rules := client.DriftRules{Ignore: *ignore}
		for _, kind := range *only {
			rules.Only = append(rules.Only, apiv1.DifferenceKind(kind))
		}
		count, err := listing[apiv1.Drift]{
			heading: "APP,WORKLOAD,DRIFT,IN,ACCOUNT,NAMESPACE,HAS,DIGEST,DETAIL", rows: driftRows,
		}.print(out, ofWorkloads(c.DriftBy(ctx, scope, rules)))
		if err != nil {
			return err
		}
		if count > 0 {
			return exitError{exitDifference, fmt.Errorf("drift in %s", plural(count, "workload"))}
		}
		for _, err := range c.Inventory(ctx, scope) {
			if err == nil && out.forPeople() {
				out.note("No drift.")
			}
			return err
		}
		return errNothingCompared
	})
}

// ofWorkloads leaves out the drift which says that there is no workload, for which the command has its own exit code.
func ofWorkloads(all iter.Seq2[apiv1.Drift, error]) iter.Seq2[apiv1.Drift, error] {
	return func(yield func(apiv1.Drift, error) bool) {
		for drift, err := range all {
			if (err != nil || drift.Name != "") && !yield(drift, err) {
				return
			}
		}
	}
}

func driftRows(d apiv1.Drift) (rows [][]string) {
	for _, difference := range d.Differences {
		keys := ""
		if len(difference.Keys) > 0 {
			keys = "in " + summary(difference.Keys, 5)
		}
		for _, v := range difference.Values {
			rows = append(rows, []string{
				d.Application, d.Kind + "/" + d.Name, string(difference.Kind), difference.Name, v.Account, v.Namespace,
				cmp.Or(v.Reference, "(none)"), shortDigest(v.Digest), cmp.Or(v.Reason, keys),
			})
		}
	}
	return rows
}

func diffCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "diff KIND/NAME",
		Short: "Show how a ConfigMap or Secret differs between two accounts",
		Long: "Compare the versions that workloads want in two accounts. Of a Secret only the keys are named.\n\n" +
			"The exit code is 0 if they are the same, and 3 if they differ.",
		Args:    cobra.ExactArgs(1),
		Example: "  clouddriver diff configMap/prefs -a staging -a prod -n shop",
	})
	var accounts []string
	cmd.accountsFlag(&accounts, "an `account`; give two")
	namespaces := cmd.Flags().StringSliceP("namespace", "n", nil, "the `namespace`, or one for each account")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		if len(accounts) != 2 || len(*namespaces) > 2 {
			return usageError("give two accounts, and at most a namespace for each")
		}
		from, to := apiv1.Value{Account: accounts[0]}, apiv1.Value{Account: accounts[1]}
		if n := len(*namespaces); n > 0 {
			from.Namespace = (*namespaces)[0]
			to.Namespace = (*namespaces)[n-1]
		}
		diff, err := c.ConfigDiff(ctx, args[0], from, to)
		if err != nil {
			return err
		}
		out.data(diff)
		if out.forPeople() && diff.Diff != "" {
			out.write(out.stdout, printableLines(diff.Diff, "")+"\n")
		}
		both := fmt.Sprintf("%s of %s and %s of %s", diff.From.Reference, from.Account, diff.To.Reference, to.Account)
		if diff.From.Digest != diff.To.Digest {
			what := cmp.Or(strings.Join(diff.Keys, ", "), "their type or immutability")
			return exitError{exitDifference, fmt.Errorf("%s differ in %s", both, what)}
		}
		out.note("%s are the same.", both)
		return nil
	})
}
