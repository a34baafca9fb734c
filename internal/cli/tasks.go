package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

var taskStates = []string{string(apiv1.TaskQueued), string(apiv1.TaskRunning), string(apiv1.TaskSucceeded), string(apiv1.TaskFailed)}

var taskOutcomes = []string{string(apiv1.RevisionApplied), string(apiv1.RevisionStable), string(apiv1.RevisionFailed)}

func tasksCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "tasks [ID]",
		Short: "List who did what, or show one task's changes and bindings",
		Example: "  clouddriver tasks --app shop --state failed\n" +
			"  clouddriver tasks --by alice --since 7d\n  clouddriver tasks ID --wait",
		Args: cobra.MaximumNArgs(1),
	})
	var filter client.TaskFilter
	account := cmd.accountFlag()
	cmd.textFlag(&filter.Application, "app", "", "only this `application`")
	var state, outcome string
	cmd.Flags().Var((*oneValue)(&state), "state",
		"only this `state`: "+strings.Join(taskStates, ", ")+"; failed adds those whose pods or Job failed")
	cmd.complete("state", cobra.FixedCompletions(taskStates, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().Var((*oneValue)(&outcome), "outcome", "only this `outcome`: "+strings.Join(taskOutcomes, ", "))
	cmd.complete("outcome", cobra.FixedCompletions(taskOutcomes, cobra.ShellCompDirectiveNoFileComp))
	cmd.textFlag(&filter.User, "by", "", "only what this `user` sent")
	cmd.textFlag(&filter.Image, "image", "", "only those with this `image`, or with any tag of this repository")
	span := cmd.spanFlags()
	limit := cmd.Flags().Uint("limit", 20, "list at most this many, newest first; 0 for all")
	wait := cmd.Flags().Bool("wait", false, "with ID, wait for the task to end, and fail if it failed")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) (err error) {
		switch {
		case len(args) == 1:
			return showTask(ctx, c, out, args[0], *wait)
		case *wait:
			return usageError("--wait needs a task's id")
		case state != "" && !slices.Contains(taskStates, state):
			return usageError("--state must be one of %s, not %q", strings.Join(taskStates, ", "), state)
		case outcome != "" && !slices.Contains(taskOutcomes, outcome):
			return usageError("--outcome must be one of %s, not %q", strings.Join(taskOutcomes, ", "), outcome)
		}
		if filter.Since, filter.Until, err = span(); err != nil {
			return err
		}
		if filter.Account, err = account(); err != nil {
			return err
		}
		filter.State = apiv1.TaskState(state)
		filter.Outcome = apiv1.RevisionOutcome(outcome)
		if filter.State == apiv1.TaskFailed && filter.Outcome == "" {
			filter.State = ""
			filter.Outcome = apiv1.RevisionFailed
		}
		cmd.noteActingUser(out)
		more := false
		_, err = listing[apiv1.Task]{
			heading: taskHeading, empty: "No tasks.", rows: taskRows,
		}.print(out, firstOf(c.Tasks(ctx, filter), *limit, &more))
		if more {
			out.note("There are older tasks. --limit 0 lists them all.")
		}
		return err
	})
}

const taskHeading = "ID,OPERATION,ACCOUNT,APP,USER,STATE,AGE,TOOK,OUTCOME,RELEASE,IMAGES"

func taskRows(t apiv1.Task) [][]string {
	took := ""
	if !t.FinishedAt.IsZero() {
		took = t.FinishedAt.Sub(t.CreatedAt).Round(time.Millisecond).String()
	}
	images := ""
	if len(t.Images) > 0 {
		images = summary(t.Images, 2)
	}
	return [][]string{{
		t.ID, t.Operation, t.Account, cmp.Or(t.Application, strings.Join(t.Applications, ",")),
		t.User, string(t.State), age(t.CreatedAt), took,
		string(t.Outcome), t.Release, images,
	}}
}

func showTask(ctx context.Context, c *client.Client, out *output, id string, wait bool) (err error) {
	var task *apiv1.Task
	if wait {
		var result *client.Result
		result, err = c.Follow(ctx, id, func(line string) {
			if isWait(line) {
				out.note("%s", line)
			}
		})
		task = taskOf(result, err)
		if task == nil {
			return err
		}
	} else {
		task = new(apiv1.Task)
		if *task, err = c.Task(ctx, id); err != nil {
			return err
		}
	}
	printTask(out, task, err == nil)
	return err
}

func printTask(out *output, task *apiv1.Task, withError bool) {
	out.data(task)
	if !out.forPeople() {
		return
	}
	out.table("", taskHeading, taskRows(*task))
	out.line("")
	out.effects(task.Changes, task.Bindings, task.Warnings)
	if task.Proof.Subject != "" {
		out.line("  proof: %s", task.Proof.String())
	}
	if task.Execution != "" {
		out.line("  execution: %s", task.Execution)
	}
	if task.Revision != "" {
		out.line("  revision: %s", task.Revision)
	}
	if task.Reason != "" && task.Error == "" {
		out.line("  %s: %s", task.Outcome, task.Reason)
	}
	if task.Error != "" && withError {
		out.line("  error: %s", task.Error)
	}
	if task.CancelledBy != "" && !task.State.Finished() {
		out.line("  %s has asked for it to end", task.CancelledBy)
	}
}

func cancelCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "cancel ID",
		Short: "End a task between its steps, and show what it wrote",
		Long: `End a task between its steps, and show what it wrote. Nothing is undone; 'clouddriver rollback --undo ID' does both.
The exit code is 1 if the task succeeded all the same.`,
		Args:    cobra.ExactArgs(1),
		Example: `  clouddriver cancel ID`,
	})
	wait := cmd.Flags().Bool("wait", true, "wait for the task to end")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		end := askToEnd
		if *wait {
			end = endTask
		}
		task, err := end(ctx, c, args[0])
		if err != nil {
			return err
		}
		printTask(out, task, true)
		if task.State == apiv1.TaskSucceeded {
			return fmt.Errorf("task %s succeeded before it could be cancelled", task.ID)
		}
		return nil
	})
}

func askToEnd(ctx context.Context, c *client.Client, id string) (*apiv1.Task, error) {
	task, err := c.Cancel(ctx, id)
	return &task, err
}

// endTask cancels a task, and returns it once it has ended. It may have succeeded.
func endTask(ctx context.Context, c *client.Client, id string) (*apiv1.Task, error) {
	task, err := askToEnd(ctx, c, id)
	if err != nil || task.State.Finished() {
		return task, err
	}
	result, err := c.Wait(ctx, id)
	task = taskOf(result, err)
	if task == nil {
		return nil, err
	}
	return task, nil
}
