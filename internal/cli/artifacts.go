package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

func artifactsCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "artifacts [NAME]",
		Short: "List the versions of ConfigMaps, Secrets and other versioned objects",
		Long: "List the versions in the artifact store. NAME carries no version.\n" +
			"With NAME and --account, the cluster is asked too, and each live version is shown with what uses it.",
		Example: "  clouddriver artifacts --app shop\n  clouddriver artifacts app-config --account prod",
		Args:    cobra.MaximumNArgs(1),
	})
	var filter client.ArtifactFilter
	account := cmd.accountFlag()
	cmd.textFlag(&filter.Namespace, "namespace", "n", "only this `namespace`")
	cmd.textFlag(&filter.Application, "app", "", "only this `application`")
	cmd.Flags().StringVar(&filter.Type, "type", "", "only this `kind`, such as configMap")
	cmd.complete("type", cobra.FixedCompletions([]string{"configMap", "secret", "replicaSet", "pod"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().BoolVar(&filter.IncludeDeleted, "deleted", false, "add deleted versions, and ask only the store")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) (err error) {
		if filter.Account, err = account(); err != nil {
			return err
		}
		filter.Name = strings.Join(args, "")
		list := listing[apiv1.Artifact]{heading: "ACCOUNT,NAMESPACE,OBJECT,STATE,APP,DIGEST,USER,AGE", empty: "No versions.", rows: artifactRows}
		if filter.Name == "" || filter.Account == "" || filter.IncludeDeleted {
			_, err = list.print(out, c.Artifacts(ctx, filter))
			return err
		}

		versions, err := c.ArtifactVersions(ctx, filter.Account, apiv1.Object{Kind: filter.Type, Namespace: filter.Namespace, Name: filter.Name})
		if err != nil {
			return err
		}
		list.heading, list.rows = list.heading+",USED-BY", func(a apiv1.Artifact) [][]string {
			var users []string
			for _, user := range a.UsedBy {
				users = append(users, fullName(user))
			}
			return [][]string{append(artifactRows(a)[0], summary(users, 3))}
		}
		_, err = list.print(out, func(yield func(apiv1.Artifact, error) bool) {
			for _, a := range versions {
				if (filter.Application == "" || a.Application == filter.Application) && !yield(a, nil) {
					return
				}
			}
		})
		return err
	})
}

func artifactRows(a apiv1.Artifact) [][]string {
	state := ""
	if !a.DeletedAt.IsZero() {
		state = "deleted"
	} else if a.Current {
		state = "current"
	}
	return [][]string{{a.Account, a.Namespace, shortType(a.Type) + "/" + a.Reference, state, a.Application, shortDigest(a.Digest), a.User, age(a.CreatedAt)}}
}
