package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

func artifactsCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "artifacts [NAME]",
		Short: "List the versions of ConfigMaps, Secrets and other versioned objects",
		Long: `List the versions in the artifact store, marked edited or gone if that was done by hand. A NAME such as prefs-v002
means that version. With NAME and --account, the cluster is asked too, and each version is shown with what uses it.`,
		Example: "  clouddriver artifacts --app shop\n  clouddriver artifacts app-config --account prod",
		Args:    cobra.MaximumNArgs(1),
	})
	var filter client.ArtifactFilter
	account := cmd.accountFlag()
	cmd.textFlag(&filter.Namespace, "namespace", "n", "only this `namespace`")
	cmd.textFlag(&filter.Application, "app", "", "only this `application`")
	cmd.Flags().Var((*oneValue)(&filter.Type), "type", "only this `kind`, such as configMap")
	kinds := []string{"configMap", "secret", "replicaSet", "pod"}
	cmd.complete("type", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	cmd.textFlag(&filter.User, "by", "", "only those that this `user` made")
	span := cmd.spanFlags()
	cmd.Flags().BoolVar(&filter.IncludeDeleted, "deleted", false, "add deleted versions, and ask only the store")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) (err error) {
		if filter.Account, err = account(); err != nil {
			return err
		}
		if filter.Since, filter.Until, err = span(); err != nil {
			return err
		}
		cmd.noteActingUser(out)
		filter.Name = strings.Join(args, "")
		list := listing[apiv1.Artifact]{
			heading: "ACCOUNT,NAMESPACE,OBJECT,STATE,APP,DIGEST,USER,AGE", empty: "No versions.", rows: artifactRows,
		}
		if filter.Name == "" || filter.Account == "" || filter.IncludeDeleted {
			_, err = withLastChange(list).print(out, c.Artifacts(ctx, filter))
			return err
		}

		versions, err := c.ArtifactVersions(ctx, filter.Account, apiv1.Object{
			Kind: filter.Type, Namespace: filter.Namespace, Name: filter.Name,
		})
		if err != nil {
			return err
		}
		list.heading += ",USED-BY"
		list.rows = func(a apiv1.Artifact) [][]string {
			var users []string
			for _, user := range a.UsedBy {
				users = append(users, fullName(user))
			}
			if a.UsersUnknown != "" {
				users = append(users[:min(len(users), 2)], "users unknown")
			}
			return [][]string{append(artifactRows(a)[0], summary(users, 3))}
		}
		var reasons []string
		_, err = withLastChange(list).print(out, func(yield func(apiv1.Artifact, error) bool) {
			for _, a := range versions {
				if !selects(filter, a) {
					continue
				}
				if a.UsersUnknown != "" && !slices.Contains(reasons, a.UsersUnknown) {
					reasons = append(reasons, a.UsersUnknown)
				}
				if !yield(a, nil) {
					return
				}
			}
		})
		for _, reason := range reasons {
			out.note("Warning: users unknown: %s", reason)
		}
		return err
	})
}

func selects(f client.ArtifactFilter, a apiv1.Artifact) bool {
	return (f.Application == "" || a.Application == f.Application) && (f.User == "" || a.User == f.User) &&
		!a.CreatedAt.Before(f.Since) && (f.Until.IsZero() || !a.CreatedAt.After(f.Until))
}

func artifactRows(a apiv1.Artifact) [][]string {
	var state string
	switch {
	case a.Live == apiv1.VersionGone:
		state = "gone"
	case !a.DeletedAt.IsZero():
		state = "deleted"
	case a.Live == apiv1.VersionEdited && a.Current:
		state = "current,edited"
	case a.Live == apiv1.VersionEdited:
		state = "edited"
	case a.Current:
		state = "current"
	}
	return [][]string{{
		a.Account, a.Namespace, shortType(a.Type) + "/" + a.Reference, state,
		a.Application, shortDigest(a.Digest), a.User, age(a.CreatedAt),
	}}
}

// withLastChange adds who last wrote to a version or made it current again, beside the USER who made it.
func withLastChange(list listing[apiv1.Artifact]) listing[apiv1.Artifact] {
	rows := list.rows
	list.heading += ",CHANGED"
	list.rows = func(a apiv1.Artifact) [][]string {
		return [][]string{append(rows(a)[0], cmp.Or(a.LastChange, &apiv1.LastChange{}).User)}
	}
	return list
}
