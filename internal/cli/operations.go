package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// parseObject reads "deployment/web".
func parseObject(text string) (manifest.Ref, error) {
	kind, name, found := strings.Cut(text, "/")
	ref, err := manifest.ParseRef("", kind+" "+name)
	if !found || err != nil {
		return ref, usageError("%q is not a kind and a name, such as deployment/web or configMap/region", text)
	}
	return ref, nil
}

// objectCommand is a command that sends one operation about one object.
type objectCommand struct {
	*remote
	operation string
	// doing and undone are as in "restarting" and "Not restarted in".
	doing, undone string
	kind          workKind
	choice        *accountChoice
	options       *rolloutOptions
	// fields, if set, returns the operation's own.
	fields func(manifest.Ref) (map[string]any, error)
}

// newObjectCommand takes no selector, which beside an object would be taken to
// select objects.
func newObjectCommand(cmd *cobra.Command, operation, doing, undone string) *objectCommand {
	o := &objectCommand{remote: newRemote(cmd), operation: operation, doing: doing, undone: undone, kind: edits}
	o.choice = &accountChoice{}
	o.options = rolloutFlags(o.remote)
	o.accountsFlag(&o.choice.names, "the object's `account`")
	o.require("account")
	return o
}

func (o *objectCommand) command() *cobra.Command {
	var namespace string
	o.Args = cobra.ExactArgs(1)
	o.textFlag(&namespace, "namespace", "n", "the object's `namespace` (default: the account's)")
	return o.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		if err := o.options.check(); err != nil {
			return err
		}
		object, err := parseObject(args[0])
		if err != nil {
			return err
		}
		var own map[string]any
		if o.fields != nil {
			if own, err = o.fields(object); err != nil {
				return err
			}
		}
		accounts, err := o.choice.resolve(ctx, c)
		if err != nil {
			return err
		}
		to := func(_ context.Context, account string, _ *apiv1.Task) (order, error) {
			fields := map[string]any{"account": account, "location": namespace, "manifestName": object.FullName()}
			maps.Copy(fields, own)
			op := client.Operation{Name: o.operation, Fields: fields}
			return order{op: op, title: o.doing + " " + fullName(object.API())}, nil
		}
		return o.options.run(ctx, c, out, work{accounts: namesOf(accounts), kind: o.kind, undone: o.undone, order: to})
	})
}

func rebindCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "rebind KIND/NAME --account ACCOUNT...",
		Short: "Move the workloads on old versions of a Secret or ConfigMap to the current one",
		Long: `Rewrite each reference in the namespace to the version that the object's application last deployed on its own.
A version that came with a workload may be a canary's, and is not used. 'clouddriver undo' takes a rebind back.

These are skipped with a warning: Jobs, Pods, ReplicaSets and versioned workloads, paused workloads, objects that
have a controller, those whose manifest names the version or turns binding off, and those that you may not write.
The rebind is refused if the account has deployed a kind there that it may not list.`,
		Example: "  clouddriver deploy -f db-secret.yaml --app shop -l env=prod\n" +
			"  clouddriver rebind secret/db -n shop -l env=prod",
	})
	var application string
	cmd.textFlag(&application, "app", "", "only this `application`'s workloads")
	o := &objectCommand{
		remote: cmd, operation: "rebindConfig", doing: "rebinding", undone: "Not rebound in", kind: rebinds,
		choice: requireAccounts(cmd, "an `account` to rebind in"), options: rolloutFlags(cmd).withFleet(cmd).withDryRun(cmd),
	}
	o.fields = func(object manifest.Ref) (map[string]any, error) {
		if !object.Kind.IsConfig() {
			return nil, usageError("rebind takes a configMap or a secret, not a %s", object.Kind)
		}
		return map[string]any{"application": application}, nil
	}
	return o.command()
}

func undoCommand() *cobra.Command {
	o := newObjectCommand(&cobra.Command{
		Use:   "undo KIND/NAME --account ACCOUNT...",
		Short: "Give one workload its previous pod template",
		Long: "Give one workload its previous pod template, as 'kubectl rollout undo' does. A second undo returns to\n" +
			"where the first began. To take back a whole release, use 'clouddriver rollback'.",
		Example: "  clouddriver undo deployment/web -n shop --account prod",
	}, "undoRolloutManifest", "undoing", "Not undone in")
	revision := o.Flags().Uint32("to-revision", 0, "go to this `number` of the workload's own rollout history")
	o.fields = func(manifest.Ref) (map[string]any, error) { return map[string]any{"revision": *revision}, nil }
	return o.command()
}

func restartCommand() *cobra.Command {
	return newObjectCommand(&cobra.Command{
		Use:     "restart KIND/NAME --account ACCOUNT...",
		Short:   "Replace a workload's pods in a rolling restart",
		Example: "  clouddriver restart deployment/web -n shop --account prod",
	}, "rollingRestartManifest", "restarting", "Not restarted in").command()
}

func resumeCommand() *cobra.Command {
	return newObjectCommand(&cobra.Command{
		Use:     "resume KIND/NAME --account ACCOUNT...",
		Short:   "Promote an Argo Rollout past its pause, or resume a paused Deployment",
		Example: "  clouddriver resume Rollout.argoproj.io/web -n shop --account prod",
	}, "resumeRolloutManifest", "resuming", "Not resumed in").command()
}

func scaleCommand() *cobra.Command {
	o := newObjectCommand(&cobra.Command{
		Use:     "scale KIND/NAME --replicas COUNT --account ACCOUNT...",
		Short:   "Set a workload's number of replicas",
		Example: "  clouddriver scale deployment/web --replicas 5 -n shop --account prod",
	}, "scaleManifest", "scaling", "Not scaled in")
	replicas := o.Flags().Uint32("replicas", 0, "the `count` to scale to")
	o.require("replicas")
	o.fields = func(manifest.Ref) (map[string]any, error) { return map[string]any{"replicas": *replicas}, nil }
	return o.command()
}

var cascades = []string{"background", "foreground", "orphan"}

func deleteCommand() *cobra.Command {
	o := newObjectCommand(&cobra.Command{
		Use:     "delete KIND/NAME --account ACCOUNT...",
		Short:   "Delete an object, and wait until it has gone",
		Example: "  clouddriver delete deployment/web -n shop --account prod",
	}, "deleteManifest", "deleting", "Not deleted in")
	o.kind = deletes
	// The task itself lasts until the object has gone.
	cobra.CheckErr(o.Flags().MarkHidden("wait"))
	cascade := o.Flags().String("cascade", cascades[0], "`how` to treat its dependents: "+strings.Join(cascades, ", "))
	o.complete("cascade", cobra.FixedCompletions(cascades, cobra.ShellCompDirectiveNoFileComp))
	o.fields = func(manifest.Ref) (map[string]any, error) {
		if !slices.Contains(cascades, *cascade) {
			return nil, usageError("--cascade must be one of %s, not %q", strings.Join(cascades, ", "), *cascade)
		}
		return map[string]any{"options": map[string]string{"cascading": *cascade}}, nil
	}
	return o.command()
}
