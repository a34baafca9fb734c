package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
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
		Long: `Show each account's waves, versions, bindings, warnings and diff, checked by the cluster in a dry run.
The command fails if the deploy would fail in any account. --exit-code does not count Jobs that would only run again.`,
		Example: "  clouddriver plan -f app.yaml --app shop --account staging --account prod\n" +
			"  clouddriver plan -f app.yaml --app shop -l env=prod --strict --exit-code --diff=false",
	})
	s := sourceFlags(cmd)
	withDiff := cmd.Flags().Bool("diff", true, "show each object's diff")
	strict := cmd.Flags().Bool("strict", false, "fail if there is a warning")
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 3 if anything would change")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		w, err := s.load(ctx, c)
		if err != nil {
			return err
		}
		found, err := showPlans(ctx, c, out, w, *withDiff)
		switch {
		case err != nil:
			return err
		case *strict && len(found.warned) > 0:
			return fmt.Errorf("--strict: there are warnings in %s", summary(found.warned, fewAccounts))
		case *exitCode && len(found.changing) > 0:
			return exitError{exitDifference, fmt.Errorf("the deploy would change %s", summary(found.changing, fewAccounts))}
		}
		return nil
	})
}

// findings name the accounts whose plans have warnings, and those that would change.
type findings struct {
	warned, changing []string
}

// planned is the answer for one account.
type planned struct {
	title string
	plan  apiv1.Plan
	err   error
}

// showPlans prints every account's plan, and fails if any would.
func showPlans(ctx context.Context, c *client.Client, out *output, w work, withDiff bool) (found findings, _ error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var reports []planReport
	var failures []error
	var rows [][]string
	for i, answer := range planAll(ctx, c, w) {
		account := w.accounts[i]
		var p planned
		select {
		case p = <-answer:
		case <-ctx.Done():
			return found, ctx.Err()
		}
		if p.err != nil && !concernsOneAccount(p.err) {
			return found, p.err
		}
		outcome := "no change"
		if p.err == nil {
			out.plan(p, withDiff)
			p.err = rejections(p.plan)
		}
		if wouldChange(p.plan) {
			outcome = "would change"
			found.changing = append(found.changing, account)
		}
		if len(p.plan.Warnings) > 0 {
			found.warned = append(found.warned, account)
		}
		report := planReport{Plan: p.plan}
		if err := w.explained(account, p.err); err != nil {
			outcome = "would fail"
			report.Error = err.Error()
			failures = append(failures, fmt.Errorf("%s: %w", account, err))
		}
		rows = append(rows, []string{account, outcome, fmt.Sprint(len(p.plan.Warnings))})
		if !out.forPeople() {
			reports = append(reports, report)
		}
	}
	if len(rows) > 1 && out.forPeople() {
		out.line("")
		out.table("", "ACCOUNT,OUTCOME,WARNINGS", rows)
	}
	out.data(apiv1.List[planReport]{Items: reports})
	return found, joinFew(failures)
}

// planAll plans a few accounts at a time. Each answer must be taken in its turn,
// so only those few are ever held.
func planAll(ctx context.Context, c *client.Client, w work) []chan planned {
	answers := make([]chan planned, len(w.accounts))
	for i := range answers {
		answers[i] = make(chan planned)
	}
	safe.Go(func() {
		_ = safe.Each(w.accounts, plansAtOnce, func(i int, account string) error {
			p := planned{plan: apiv1.Plan{
				Account: account, Changes: []apiv1.PlannedChange{}, Bindings: []apiv1.Binding{}, Warnings: []string{},
			}}
			p.err = safe.Call(func() error { return p.fill(ctx, c, w) })
			select {
			case answers[i] <- p:
			case <-ctx.Done():
			}
			return nil
		})
	})
	return answers
}

func (p *planned) fill(ctx context.Context, c *client.Client, w work) error {
	what, err := w.order(ctx, p.plan.Account, nil)
	if err != nil {
		return err
	}
	plan, err := c.PlanOperation(ctx, what.op)
	if err != nil {
		return err
	}
	plan.Warnings = append(plan.Warnings, what.warnings...)
	p.title = what.title
	p.plan = plan
	return nil
}

// rejections returns what the cluster would refuse.
func rejections(plan apiv1.Plan) error {
	var rejected []error
	for _, change := range allChanges(plan) {
		if change.Outcome == apiv1.Failed {
			rejected = append(rejected, fmt.Errorf("%s would fail: %s", fullName(change.Object), change.Reason))
		}
	}
	if len(rejected) == 0 {
		return nil
	}
	return accountError{errors.Join(rejected...)}
}

func allChanges(plan apiv1.Plan) []apiv1.PlannedChange {
	return slices.Concat(plan.Changes, withoutWaves(plan.Dropped))
}

func deletesAny(plan apiv1.Plan) bool {
	return slices.ContainsFunc(plan.Dropped, func(change apiv1.Change) bool { return change.Outcome == apiv1.Deleted })
}

// wouldChange does not count the Jobs that run again for content that the account has.
func wouldChange(plan apiv1.Plan) bool {
	writes := slices.ContainsFunc(plan.Changes, func(change apiv1.PlannedChange) bool {
		return change.Outcome != apiv1.Unchanged && change.Outcome != apiv1.Skipped
	})
	return deletesAny(plan) || writes && plan.SameAs == ""
}

// plan shows a plan to people.
func (o *output) plan(p planned, withDiff bool) {
	if !o.forPeople() {
		return
	}
	o.line("%s: plan for %s", p.plan.Account, p.title)
	o.changes(allChanges(p.plan))
	o.bindings(p.plan.Bindings)
	o.warnings(p.plan.Warnings)
	if p.plan.SameAs != "" {
		o.line("  the account already has this content, from revision %s", p.plan.SameAs)
	}
	var unchecked []string
	for _, change := range p.plan.Changes {
		if !change.Checked && change.Outcome != apiv1.Failed {
			unchecked = append(unchecked, fullName(change.Object))
		}
	}
	if len(unchecked) > 0 {
		o.line("  not checked by the cluster: %s", summary(unchecked, 10))
	}
	for _, change := range p.plan.Changes {
		if withDiff && change.Diff != "" {
			o.line("")
			o.line("  %s:", fullName(change.Object))
			o.write(o.stdout, "    "+printableLines(change.Diff, "    ")+"\n")
		}
	}
}
