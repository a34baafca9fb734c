package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// fleetScope is the flags that choose accounts, a namespace and an application.
type fleetScope struct {
	scope  client.Scope
	choice *accountChoice
}

func fleetFlags(cmd *remote, accountUsage string) *fleetScope {
	f := &fleetScope{choice: accountChoiceFlags(cmd, accountUsage)}
	cmd.textFlag(&f.scope.Namespace, "namespace", "n", "only this `namespace`")
	cmd.textFlag(&f.scope.Application, "app", "", "only this `application`")
	return f
}

func (f *fleetScope) resolve(ctx context.Context, c *client.Client) (client.Scope, error) {
	f.scope.Accounts = f.choice.names
	if len(f.choice.selectors) == 0 {
		return f.scope, nil
	}
	accounts, err := f.choice.resolve(ctx, c)
	f.scope.Accounts = namesOf(accounts)
	return f.scope, err
}

func inventoryCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "inventory",
		Short: "List what runs where, with its images and config",
		Long:  "List each workload. IMAGES and CONFIG are what it wants, and RUNNING is what its ready pods have.",
		Example: "  clouddriver inventory --app shop\n  clouddriver inventory --image shop/web:1.4.2\n" +
			"  clouddriver inventory --config secret/db --stale\n  clouddriver inventory --app shop --at '2026-03-01 14:00'",
	})
	flags := fleetFlags(cmd, "only this `account`")
	var asked client.WorkloadFilter
	var at string
	cmd.textFlag(&asked.Image, "image", "",
		"only those that want or run this `image`: a repository, a whole reference, a :tag or a digest")
	cmd.textFlag(&asked.Config, "config", "", "only those that use this `KIND/NAME`")
	cmd.Flags().BoolVar(&asked.Stale, "stale", false, "only those on a version of config that another has superseded")
	cmd.textFlag(&at, "at", "", "as things were at this `time`, or this long ago")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		scope, err := flags.resolve(ctx, c)
		if err != nil {
			return err
		}
		if asked.At, _, err = parseTime(at, time.Now()); err != nil {
			return usageError("--at %w", err)
		}
		_, err = listing[apiv1.Workload]{
			heading: "ACCOUNT,NAMESPACE,WORKLOAD,APP,VERSION,HEALTH,USER,IMAGES,CONFIG,RUNNING,CHANGED",
			empty:   "No workloads.", rows: workloadRows,
		}.print(out, c.FindWorkloads(ctx, scope, asked))
		return err
	})
}

func workloadRows(w apiv1.Workload) [][]string {
	var images, configs []string
	for _, image := range w.Images {
		if image.TagKind == apiv1.TagHash || image.TagKind == apiv1.TagFloating {
			image.Image += "(" + string(image.TagKind) + ")"
		}
		images = append(images, image.Image)
	}
	for _, config := range w.Configs {
		switch {
		case config.Missing():
			config.Reference += "(missing)"
		case config.Edited:
			config.Reference += "(edited)"
		case config.SupersededBy != "":
			config.Reference += "(stale)"
		}
		configs = append(configs, config.Reference)
	}
	return [][]string{{
		w.Account, w.Namespace, fullName(w.Object), w.Application, w.Version, string(w.Health), w.User,
		strings.Join(images, ","), strings.Join(configs, ","), runningCell(w), changedCell(w),
	}}
}

// runningCell is such as "1.4.2:3/3,2.0.0:0/1".
func runningCell(w apiv1.Workload) string {
	var parts []string
	for _, running := range w.Running {
		part := fmt.Sprintf("%s:%d/%d", running.Tag, running.Ready, running.Pods)
		if running.Disabled {
			part += "(disabled)"
		}
		parts = append(parts, part)
	}
	if w.RunningUnknown {
		parts = append(parts, "unknown")
	}
	return strings.Join(parts, ",")
}

func changedCell(w apiv1.Workload) string {
	last := cmp.Or(w.LastChange, &apiv1.LastChange{})
	if w.Edited {
		return last.Tool + "(edited)"
	}
	return cmp.Or(last.User, last.Tool)
}

func timelineCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:     "timeline [KIND/NAME]",
		Short:   "List who changed an object or an application and when, and what its pods then ran",
		Args:    cobra.MaximumNArgs(1),
		Example: "  clouddriver timeline --app shop\n  clouddriver timeline deployment/web -a prod -n shop",
	})
	flags := fleetFlags(cmd, "only this `account`; an object needs one")
	limit := cmd.Flags().Uint("limit", 50, "print at most this many events, or all for 0")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		scope, err := flags.resolve(ctx, c)
		if err != nil {
			return err
		}
		var more bool
		events := func(yield func(apiv1.Event, error) bool) {
			for event, err := range firstOf(c.Timeline(ctx, scope, strings.Join(args, "")), *limit, &more) {
				if !yield(event, err) {
					return
				}
			}
			// A list names the accounts that it missed only at its end, which was not reached.
			if more {
				if err := checkReadable(ctx, c, scope); err != nil {
					yield(apiv1.Event{}, err)
				}
			}
		}
		_, err = listing[apiv1.Event]{
			heading: "TIME,ACCOUNT,WHAT,BY,RELEASE,OUTCOME,SUMMARY", empty: "No events.", rows: eventRows,
		}.print(out, events)
		if more {
			out.note("There are older events; raise --limit to see them.")
		}
		return err
	})
}

func eventRows(e apiv1.Event) [][]string {
	return [][]string{{
		e.At.Local().Format(time.DateTime), e.Account, cmp.Or(e.Operation, string(e.Kind)), cmp.Or(e.User, e.Tool),
		e.Release, string(e.Outcome), e.Summary,
	}}
}

// checkReadable fails with a *client.UnreachableError if the service cannot read an account of the scope.
func checkReadable(ctx context.Context, c *client.Client, scope client.Scope) error {
	for _, err := range c.Inventory(ctx, scope) {
		if err != nil {
			return err
		}
	}
	return nil
}
