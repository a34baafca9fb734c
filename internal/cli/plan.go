package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// planReport is one account's plan, or why it has none.
type planReport struct {
	apiv1.Plan
	Error string `json:"error,omitempty"`
}

func planCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "plan -f FILE --app APPLICATION --account ACCOUNT...",
		Short: "Show what a deploy would do, and change nothing",
		Long: "Show each account's versions, bindings, warnings and diff, checked by the cluster in a dry run.\n" +
			"The command fails if the deploy would fail in any account.",
		Example: "  clouddriver plan -f app.yaml --app shop --account staging --account prod",
	})
	r := releaseFlags(cmd)
	withDiff := cmd.Flags().Bool("diff", true, "show each object's diff")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		if err := r.load(ctx, c); err != nil {
			return err
		}
		var reports []planReport
		var failures []error
		for _, account := range r.accounts {
			plan, err := c.Plan(ctx, r.request(account))
			// Only the service's own verdict can differ in the next account.
			if _, refused := errors.AsType[*spinnaker.Error](r.locate(err)); err != nil && !refused {
				return r.locate(err)
			}
			if err == nil {
				err = out.plan(plan, *withDiff)
			} else {
				plan = apiv1.Plan{Account: account, Changes: []apiv1.PlannedChange{}, Bindings: []apiv1.Binding{}, Warnings: []string{}}
			}
			report := planReport{Plan: plan}
			if err != nil {
				report.Error, failures = err.Error(), append(failures, fmt.Errorf("%s: %w", account, err))
			}
			reports = append(reports, report)
		}
		out.data(apiv1.List[planReport]{Items: reports})
		return errors.Join(failures...)
	})
}

// plan shows a plan to people, and returns what the cluster would reject.
func (o *output) plan(plan apiv1.Plan, withDiff bool) error {
	var changes []apiv1.Change
	var unchecked []string
	var rejected []error
	for _, change := range plan.Changes {
		changes = append(changes, change.Change)
		if change.Outcome == apiv1.Failed {
			rejected = append(rejected, fmt.Errorf("%s would fail: %s", fullName(change.Object), change.Reason))
		} else if !change.Checked {
			unchecked = append(unchecked, fullName(change.Object))
		}
	}
	if !o.forPeople() {
		return errors.Join(rejected...)
	}
	o.line("%s: plan", plan.Account)
	o.effects(changes, plan.Bindings, plan.Warnings)
	if len(unchecked) > 0 {
		o.line("  not checked by the cluster: %s", summary(unchecked, 10))
	}
	for _, change := range plan.Changes {
		if withDiff && change.Diff != "" {
			o.line("")
			o.line("  %s:", fullName(change.Object))
			o.write(o.stdout, "    "+printableLines(change.Diff, "    ")+"\n")
		}
	}
	return errors.Join(rejected...)
}
