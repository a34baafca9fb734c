package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/clouddriver/clouddriver/internal/duration"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

var historyFilters = []string{"account", "app", "release", "by", "image", "since", "until", "limit"}

func historyCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "history [REVISION [REVISION]]",
		Short: "List what was deployed or changed, show one revision, or compare two",
		Long: "List revisions, newest first. With one revision, show it with its manifests.\n" +
			"With two, show the difference from the first to the second.",
		Example: "  clouddriver history --app shop --account prod --until 2026-03-17\n" +
			"  clouddriver history --image reg.example/web:1.4 --since 7d\n  clouddriver history OLD NEW",
		Args: cobra.MaximumNArgs(2),
	})
	var filter client.RevisionFilter
	account := cmd.accountFlag()
	cmd.textFlag(&filter.Application, "app", "", "only this `application`")
	cmd.textFlag(&filter.Release, "release", "", "only this `release`")
	cmd.textFlag(&filter.User, "by", "", "only what this `user` did")
	cmd.textFlag(&filter.Image, "image", "", "only those with this `image`, or with any tag of this repository")
	span := cmd.spanFlags()
	limit := cmd.Flags().Uint("limit", 20, "list at most this many, newest first; 0 for all")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) (err error) {
		if i := slices.IndexFunc(historyFilters, cmd.Flags().Changed); i >= 0 && len(args) > 0 {
			return usageError("--%s narrows the list, and cannot go with a revision", historyFilters[i])
		}
		switch len(args) {
		case 1:
			return showRevision(ctx, c, out, args[0])
		case 2:
			return showDifference(ctx, c, out, args[0], args[1])
		}
		if filter.Account, err = account(); err != nil {
			return err
		}
		if filter.Since, filter.Until, err = span(); err != nil {
			return err
		}
		cmd.noteActingUser(out)
		if *limit > 0 && *limit < 1000 {
			filter.PageSize = int(*limit) + 1
		}
		more := false
		_, err = listing[apiv1.Revision]{
			heading: revisionHeading, empty: "No revisions.", rows: revisionRows,
		}.print(out, firstOf(c.Revisions(ctx, filter), *limit, &more))
		if more {
			out.note("There are older revisions. --limit 0 lists them all.")
		}
		return err
	})
}

// parseTime returns the first and the last instant that text may mean, which
// differ only for a date. A time with no zone is in now's. Empty text is no time.
func parseTime(text string, now time.Time) (first, last time.Time, err error) {
	if text == "" {
		return first, last, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day, day.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, t, nil
		}
	}
	number, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		t := now.AddDate(0, 0, -int(days))
		return t, t, nil
	}
	if ago, err := duration.Parse(text); err == nil && ago >= 0 {
		return now.Add(-ago), now.Add(-ago), nil
	}
	return first, last, fmt.Errorf("%q is not a date, a time or an age: 2026-03-17, 2026-03-17T09:00:00Z, 36h, 7d", text)
}

const revisionHeading = "REVISION,TIME,ACCOUNT,APP,RELEASE,CHANGE,OUTCOME,USER,WHAT"

func revisionRows(r apiv1.Revision) [][]string {
	// Other operations are about their objects, and a deploy about its images.
	what := r.Images
	if r.Digest == "" || len(what) == 0 {
		what = nil
		for _, object := range r.Objects {
			what = append(what, fullName(object.Object))
		}
	}
	return [][]string{{
		r.ID, r.CreatedAt.Local().Format(time.RFC3339), r.Account, r.Application, r.Release,
		changeOf(r), string(r.Outcome), r.User, summary(what, 3),
	}}
}

// commandNames has the operations that are not named as their commands are.
var commandNames = map[string]string{
	"deployRevision": "promote", "rebindConfig": "rebind", "rollingRestartManifest": "restart",
	"resizeServerGroup": "scale",
}

// changeOf names a revision's operation by the command that sends it.
func changeOf(r apiv1.Revision) string {
	if r.Rollback {
		return "rollback"
	}
	return cmp.Or(commandNames[r.Operation], strings.TrimSuffix(strings.TrimSuffix(r.Operation, "Manifest"), "Rollout"))
}

func showRevision(ctx context.Context, c *client.Client, out *output, id string) error {
	revision, err := c.Revision(ctx, id, "")
	if err != nil {
		return err
	}
	out.data(revision)
	if !out.forPeople() {
		return nil
	}
	out.table("", revisionHeading, revisionRows(revision.Revision))
	out.line("")
	out.effects(revision.Objects, revision.Bindings, nil)
	for _, field := range [][2]string{
		{"reason", revision.Reason}, {"images", strings.Join(revision.Images, ", ")},
		{"from", strings.Join(revision.From, ", ")}, {"apply set", revision.ApplySet},
		{"proof", revision.Proof.String()}, {"execution", revision.Execution}, {"task", revision.TaskID},
	} {
		if field[1] != "" {
			out.line("  %s: %s", field[0], field[1])
		}
	}
	for _, content := range revision.Manifests {
		text, err := yaml.Marshal(content)
		if err != nil {
			return fmt.Errorf("print revision %s: %w", id, err)
		}
		out.write(out.stdout, "---\n"+printableLines(string(text), "")+"\n")
	}
	return nil
}

func showDifference(ctx context.Context, c *client.Client, out *output, from, to string) error {
	revision, err := c.Revision(ctx, to, from)
	switch {
	case err != nil:
		return err
	case !out.forPeople():
		out.data(revision)
	case revision.Diff == "":
		out.note("The two revisions have the same content.")
	default:
		out.write(out.stdout, printableLines(revision.Diff, "")+"\n")
	}
	return nil
}
