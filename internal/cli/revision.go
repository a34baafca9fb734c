package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// revisionFlags adds what rollback and promote share. What it returns gives a
// request that lacks only its account and revisions.
func revisionFlags(cmd *remote) func() (client.RevisionRequest, error) {
	keep := cmd.Flags().StringSlice("keep", nil, "leave this `KIND/NAME` as the account has it now; may be repeated")
	cmd.complete("keep", cobra.NoFileCompletions)
	options := optionFlags(cmd, "the revision's", "the revision's")
	return func() (req client.RevisionRequest, err error) {
		for _, text := range *keep {
			object, err := parseObject(text)
			if err != nil {
				return req, err
			}
			req.Keep = append(req.Keep, object.FullName())
		}
		req.Options, err = options()
		return req, err
	}
}

func revisionOrder(verb string, req client.RevisionRequest, selection apiv1.Selection) order {
	what := order{warnings: selection.Warnings}
	for _, revision := range selection.Revisions {
		req.Revisions = append(req.Revisions, revision.ID)
		what.release = revision.Release
	}
	req.Only = selection.Only
	if selection.Amends != "" {
		if req.Options.Prune != nil && *req.Options.Prune {
			what.warnings = append(slices.Clone(what.warnings),
				fmt.Sprintf("nothing is pruned, since this replaces only a part of revision %s", selection.Amends))
		}
		req.Options.Prune = new(false)
	}
	what.op = req.Operation()
	what.title = verb + " " + describeRevisions(selection.Revisions...)
	return what
}

// describeRevisions returns "release 24.3 (revision ID)", or what there is of it.
func describeRevisions(revisions ...apiv1.Revision) string {
	var ids, releases []string
	for _, revision := range revisions {
		ids = append(ids, revision.ID)
		if revision.Release != "" && !slices.Contains(releases, revision.Release) {
			releases = append(releases, revision.Release)
		}
	}
	text := "revision " + summary(ids, 3)
	if len(releases) == 0 {
		return text
	}
	return fmt.Sprintf("release %s (%s)", strings.Join(releases, ", "), text)
}

func rollbackCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "rollback --app APPLICATION --account ACCOUNT...",
		Short: "Go back one release, images and config together",
		Long: `Deploy the last good release with other content again, and wait and clean up as deploy does.
A second rollback goes further back, so a script that may be run again should give --to or --request-id.`,
		Example: `  clouddriver rollback --app shop --account prod --dry-run
  clouddriver rollback --app shop -l env=prod --to 24.2 --keep configMap/region
  clouddriver rollback --undo TASK`,
	})
	var query client.RollbackQuery
	cmd.textFlag(&query.Application, "app", "", "the `application` to roll back")
	cmd.textFlag(&query.Namespace, "namespace", "n", "only what the application has in this `namespace`")
	cmd.textFlag(&query.To, "to", "", "go to this `revision` or release")
	var undo string
	cmd.textFlag(&undo, "undo", "", "take back the deploy that this `task` made, and first cancel it if it is unfinished")
	choice := accountChoiceFlags(cmd, "an `account` to roll back")
	request := revisionFlags(cmd)
	p := rolloutFlags(cmd).withFleet(cmd).withResume(cmd).withDryRun(cmd)
	cmd.MarkFlagsOneRequired("app", "undo")
	cmd.MarkFlagsOneRequired("account", "selector", "undo")
	for _, flag := range []string{"app", "account", "selector", "namespace", "to", "resume", "request-id"} {
		cmd.MarkFlagsMutuallyExclusive("undo", flag)
	}
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		if err := p.check(); err != nil {
			return err
		}
		if p.resume && query.To == "" {
			return usageError("--resume needs --to, or the accounts that are done would go back a second time")
		}
		req, err := request()
		if err != nil {
			return err
		}
		if undo != "" {
			return undoTask(ctx, c, out, p, req, undo)
		}
		accounts, err := choice.resolve(ctx, c)
		if err != nil {
			return err
		}
		b := rollback{c, query, req}
		return p.run(ctx, c, out, work{
			accounts: namesOf(accounts), kind: deploys, undone: "Not rolled back", resumable: query.To != "",
			order: b.order, identity: b.identity,
		})
	})
}

// undoTask does what --atomic does for one account. A second run is refused, since the
// first one's revision has replaced the task's.
func undoTask(
	ctx context.Context, c *client.Client, out *output, p *rolloutOptions, req client.RevisionRequest, id string,
) error {
	task, err := c.Task(ctx, id)
	if err != nil {
		return err
	}
	if task.Operation != "deployManifest" && task.Operation != "deployRevision" || task.Application == "" {
		return usageError("--undo takes the deploy of an application, and task %s is not one", id)
	}
	if err := checkAccounts(ctx, c, task.Account); err != nil {
		return err
	}
	if !task.State.Finished() {
		if p.dryRun {
			return fmt.Errorf("task %s is unfinished, so its roll-back cannot be planned yet", id)
		}
		out.line("%s: cancelling task %s", task.Account, id)
		ended, err := endTask(ctx, c, id)
		if err != nil {
			return err
		}
		task = *ended
	}
	if wroteNothing(task) {
		out.line("%s: task %s wrote nothing, so there is nothing to roll back", task.Account, id)
		out.data(apiv1.List[accountReport]{Items: []accountReport{}})
		return nil
	}
	if err := checkOneRevision(ctx, c, task); err != nil {
		return err
	}
	selection, err := selectUndo(ctx, c, task)
	if err != nil {
		return err
	}
	req.Account = task.Account
	back := revisionOrder("rolling back to", req, selection)
	return p.run(ctx, c, out, work{
		accounts: []string{task.Account}, kind: deploys, undone: "Not rolled back",
		order: func(context.Context, string, *apiv1.Task) (order, error) { return back, nil },
	})
}

// checkOneRevision refuses a task of several operations, of which --undo would take back only one.
func checkOneRevision(ctx context.Context, c *client.Client, task apiv1.Task) error {
	filter := client.RevisionFilter{Account: task.Account, Since: task.CreatedAt, Until: task.CreatedAt}
	for revision, err := range c.Revisions(ctx, filter) {
		if err != nil {
			return err
		}
		if revision.TaskID == task.ID && revision.ID != task.Revision {
			return fmt.Errorf("task %s made several revisions; choose an earlier one with --to", task.ID)
		}
	}
	return nil
}

type rollback struct {
	c     *client.Client
	query client.RollbackQuery
	req   client.RevisionRequest
}

func (b rollback) order(ctx context.Context, account string, earlier *apiv1.Task) (order, error) {
	b.query.Account = account
	b.req.Account = account
	if earlier != nil {
		made, err := b.c.Revision(ctx, earlier.Revision, "")
		b.req.Revisions, b.req.Only = made.From, made.Only
		return order{op: b.req.Operation()}, err
	}
	selection, err := b.c.SelectRollback(ctx, b.query)
	return revisionOrder("rolling back to", b.req, selection), err
}

// identity leaves out the revisions, since a second run would choose older ones.
func (b rollback) identity(account, id string) any {
	return []any{"rollback", id, account, b.query.Application, b.query.Namespace, b.query.To, b.req.Keep, b.req.Options}
}

func promoteCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "promote --app APPLICATION --from ACCOUNT --account ACCOUNT...",
		Short: "Deploy what one account runs to others",
		Long: `Deploy the manifests, images and ConfigMaps that one account runs to others, as deploy would.
Each gets version numbers of its own, and keeps its own Secrets. A selector never selects the --from account.`,
		Example: "  clouddriver promote --app shop --from staging --account prod --dry-run\n" +
			"  clouddriver promote --app shop --from staging --release 24.3 -l env=prod --parallel 5 --atomic",
	})
	var query client.PromotionQuery
	var namespace string
	cmd.textFlag(&query.Application, "app", "", "the `application` to promote")
	cmd.Flags().Var((*oneValue)(&query.Account), "from", "the `account` to promote from")
	cmd.complete("from", cmd.completeAccount)
	cmd.textFlag(&query.Namespace, "from-namespace", "", "only what the application has in this `namespace` there")
	cmd.textFlag(&query.Release, "release", "", "promote this `release` or revision, whether or not it still runs there")
	cmd.textFlag(&namespace, "namespace", "n", "put every object in this `namespace`")
	cmd.require("app", "from")
	choice := requireAccounts(cmd, "an `account` to promote to")
	request := revisionFlags(cmd)
	p := rolloutFlags(cmd).withFleet(cmd).withResume(cmd).withAtomic(cmd).withDryRun(cmd)
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		if err := p.check(); err != nil {
			return err
		}
		req, err := request()
		if err != nil {
			return err
		}
		req.Namespace = namespace
		accounts, err := promotionTargets(ctx, c, choice, query.Account, namespace != "")
		if err != nil {
			return err
		}
		// It is chosen once, so every account gets the same even if the source moves on.
		selection, err := c.SelectPromotion(ctx, query)
		if err != nil {
			return err
		}
		to := func(account string) order {
			req := req
			req.Account = account
			return revisionOrder("promoting "+query.Account+"'s", req, selection)
		}
		return p.run(ctx, c, out, work{
			accounts: accounts, kind: deploys, undone: "Not promoted to", resumable: true,
			order:    func(_ context.Context, account string, _ *apiv1.Task) (order, error) { return to(account), nil },
			identity: func(account, id string) any { return []any{"promote", id, to(account).op.Fields} },
		})
	})
}

// promotionTargets lets the source be a target only by name, and for another namespace.
func promotionTargets(ctx context.Context, c *client.Client, choice *accountChoice, from string, moves bool,
) ([]string, error) {
	accounts, err := choice.resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	names := namesOf(accounts)
	if !slices.Contains(choice.names, from) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == from })
	} else if !moves {
		return nil, usageError("%s is the account to promote from; to promote within it, give --namespace", from)
	}
	if len(names) == 0 {
		return nil, usageError("--selector matches only %s, which is the account to promote from", from)
	}
	return names, nil
}
