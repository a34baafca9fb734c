package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

func scopeFlags(cmd *remote, accountUsage string) *client.Scope {
	scope := &client.Scope{}
	cmd.accountsFlag(&scope.Accounts, accountUsage)
	cmd.textFlag(&scope.Namespace, "namespace", "n", "only this `namespace`")
	cmd.textFlag(&scope.Application, "app", "", "only this `application`")
	return scope
}

func inventoryCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:     "inventory",
		Short:   "List what runs where, with its images and config",
		Example: "  clouddriver inventory --app shop",
	})
	scope := scopeFlags(cmd, "only this `account`")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		_, err := listing[apiv1.Workload]{
			heading: "ACCOUNT,NAMESPACE,WORKLOAD,APP,VERSION,HEALTH,USER,IMAGES,CONFIG", empty: "No workloads.", rows: workloadRows,
		}.print(out, c.Inventory(ctx, *scope))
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
		if config.Missing() {
			config.Reference += "(missing)"
		}
		configs = append(configs, config.Reference)
	}
	return [][]string{{
		w.Account, w.Namespace, fullName(w.Object), w.Application, w.Version, string(w.Health), w.User, strings.Join(images, ","), strings.Join(configs, ","),
	}}
}

func driftCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "drift",
		Short: "List workloads that differ between accounts, or lack their config",
		Long: "List workloads whose images or config content differ between accounts, or whose config is missing.\n\n" +
			"The exit code is 0 for no drift, 3 for drift, 4 if an account could not be read,\n" +
			"and 1 if no workload matched, so that a misspelled filter cannot pass a gate.",
		Example: "  clouddriver drift --app shop --account prod-east --account prod-west",
	})
	scope := scopeFlags(cmd, "compare only this `account` with the others given")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		count, err := listing[apiv1.Drift]{
			heading: "APP,WORKLOAD,DRIFT,IN,ACCOUNT,NAMESPACE,HAS,DIGEST", rows: driftRows,
		}.print(out, c.Drift(ctx, *scope))
		if err != nil {
			return err
		}
		if count > 0 {
			return exitError{exitDrift, fmt.Errorf("drift in %s", plural(count, "workload"))}
		}
		for _, err := range c.Inventory(ctx, *scope) {
			if err == nil && out.forPeople() {
				out.note("No drift.")
			}
			return err
		}
		return errors.New("no workload matches, so nothing was compared")
	})
}

func driftRows(d apiv1.Drift) (rows [][]string) {
	for _, difference := range d.Differences {
		for _, v := range difference.Values {
			rows = append(rows, []string{
				d.Application, d.Kind + "/" + d.Name, string(difference.Kind), difference.Name, v.Account, v.Namespace, cmp.Or(v.Reference, "(none)"), shortDigest(v.Digest),
			})
		}
	}
	return rows
}

func orphansCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:     "orphans",
		Short:   "List versions that are not current and that nothing uses",
		Example: "  clouddriver orphans --account prod",
	})
	scope := scopeFlags(cmd, "only this `account`")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		_, err := listing[apiv1.Artifact]{
			heading: "ACCOUNT,NAMESPACE,OBJECT,APP,AGE,DUPLICATE-OF", empty: "No orphans.",
			rows: func(a apiv1.Artifact) [][]string {
				return [][]string{{a.Account, a.Namespace, shortType(a.Type) + "/" + a.Reference, a.Application, age(a.CreatedAt), a.DuplicateOf}}
			},
		}.print(out, c.Orphans(ctx, *scope))
		return err
	})
}
