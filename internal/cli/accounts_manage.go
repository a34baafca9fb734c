package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

func accountsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "accounts", Short: "List, check, add and remove accounts"}
	cmd.AddCommand(listAccountsCommand(), checkAccountsCommand(), addAccountCommand(), removeAccountCommand())
	return cmd
}

func listAccountsCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{Use: "list", Short: "List the accounts, and how each one's cluster last answered"})
	choice := accountChoiceFlags(cmd, "only this `account`")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		names, err := choice.resolveReadable(ctx, c, out)
		if err != nil {
			return err
		}
		_, err = listing[apiv1.Account]{
			heading: "NAME,STATE,VERSION,LAST CONTACT,LABELS,ERROR", empty: "There is no account that you may read.",
			rows: func(a apiv1.Account) [][]string {
				return [][]string{{a.Name, string(a.State), a.ServerVersion, age(a.LastContact), labels.Set(a.Labels).String(), a.LastError}}
			},
		}.print(out, c.AccountStates(ctx, names...))
		return err
	})
}

func checkAccountsCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use: "check [ACCOUNT...]", Short: "Log in to accounts now, and name the rights that they lack", Args: cobra.ArbitraryArgs,
		Long:    "Log in to the accounts, or to all that you may read, and name the rights that they lack.\nIt exits with 1 if any cannot log in, lacks a right, or has no namespace that -n names.",
		Example: "  clouddriver accounts check prod -n shop\n  clouddriver accounts check -l env=prod",
	})
	cmd.ValidArgsFunction = cmd.completeAccount
	choice := accountChoiceFlags(cmd, "an `account` to check")
	namespaces := cmd.Flags().StringSliceP("namespace", "n", nil, "check the rights in this `namespace`, and not in the account's own; may be repeated")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		choice.names = append(choice.names, args...)
		names, err := chosenOrReadable(ctx, c, out, choice)
		if err != nil {
			return err
		}
		checks := make([]apiv1.AccountCheck, len(names))
		const atOnce = 8
		err = safe.Each(names, atOnce, func(i int, name string) (err error) {
			checks[i], err = c.CheckAccount(ctx, name, *namespaces...)
			return err
		})
		if err != nil {
			return err
		}
		out.data(apiv1.List[apiv1.AccountCheck]{Items: checks})
		var failed []string
		for _, check := range checks {
			out.accountCheck(check)
			if check.State != apiv1.AccountOK || len(check.Missing) > 0 || len(*namespaces) > 0 && len(check.AbsentNamespaces) > 0 {
				failed = append(failed, check.Name)
			}
		}
		if len(failed) > 0 {
			return fmt.Errorf("the check failed for %s", summary(failed, 10))
		}
		return nil
	})
}

// resolveReadable returns no names if nothing is chosen. Labels are open to all, so a selector
// may match accounts that the caller cannot read; those are left out, with a note.
func (a *accountChoice) resolveReadable(ctx context.Context, c *client.Client, out *output) ([]string, error) {
	if len(a.names)+len(a.selectors) == 0 {
		return nil, nil
	}
	chosen, err := a.resolve(ctx, c)
	if err != nil || len(a.selectors) == 0 {
		return namesOf(chosen), err
	}
	me, err := c.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	if me.Denied != "" {
		return nil, errors.New(me.Denied)
	}
	kept, closed := a.splitReadable(namesOf(chosen), me.Rights)
	if len(kept) == 0 {
		return nil, fmt.Errorf("you may read none of the accounts that match: %s", summary(closed, 10))
	}
	if len(closed) > 0 {
		out.note("Left out for lack of READ: %s", summary(closed, 10))
	}
	return kept, nil
}

// splitReadable keeps an account that was named, so that the service refuses it.
func (a *accountChoice) splitReadable(chosen []string, rights apiv1.Rights) (kept, closed []string) {
	for _, name := range chosen {
		if slices.Contains(a.names, name) || slices.Contains(rights.Accounts[name], "READ") {
			kept = append(kept, name)
		} else {
			closed = append(closed, name)
		}
	}
	return kept, closed
}

func chosenOrReadable(ctx context.Context, c *client.Client, out *output, choice *accountChoice) ([]string, error) {
	names, err := choice.resolveReadable(ctx, c, out)
	if err != nil || len(names) > 0 {
		return names, err
	}
	for account, err := range c.AccountStates(ctx) {
		if err != nil {
			return nil, err
		}
		names = append(names, account.Name)
	}
	if len(names) == 0 {
		return nil, usageError("there is no account that you may read")
	}
	return names, nil
}

func (o *output) accountCheck(check apiv1.AccountCheck) {
	if !o.forPeople() {
		return
	}
	if check.State != apiv1.AccountOK {
		o.line("%s: %s: %s", check.Name, check.State, check.LastError)
		return
	}
	verdict := "has every right that it needs"
	if len(check.Missing) > 0 {
		verdict = "lacks rights"
	}
	o.line("%s: logs in to Kubernetes %s as %s, and %s in %s", check.Name, cmp.Or(check.ServerVersion, "of an unknown version"),
		cmp.Or(check.User, "an unnamed user"), verdict, summary(check.Namespaces, 10))
	for _, namespace := range check.AbsentNamespaces {
		o.line("  namespace %s does not exist", namespace)
	}
	for _, note := range check.Notes {
		o.line("  note: %s", note)
	}
	var rows [][]string
	for _, missing := range check.Missing {
		rows = append(rows, []string{missing.Namespace, missing.Resource, strings.Join(missing.Verbs, ",")})
	}
	o.table("  ", "NAMESPACE,RESOURCE,MISSING", rows)
}

func addAccountCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use: "add NAME --kubeconfig FILE", Short: "Store one context of a kubeconfig as an account, and check it", Args: cobra.ExactArgs(1),
		Example: "  clouddriver accounts add prod --kubeconfig prod.yaml --label env=prod --read developers,ops --write ops",
	})
	account := client.NewAccount{Labels: map[string]string{}}
	var file, contextName string
	flags := cmd.Flags()
	flags.Var((*oneValue)(&file), "kubeconfig", "the kubeconfig's `file`, or - for standard input")
	cmd.require("kubeconfig")
	cmd.textFlag(&contextName, "context", "", "its `context` (default the current one)")
	cmd.textFlag(&account.DefaultNamespace, "default-namespace", "", "the `namespace` of objects that name none (default the context's)")
	flags.StringSliceVarP(&account.Namespaces, "namespace", "n", nil, "limit it to this `namespace`; may be repeated")
	flags.Var(labelsValue(account.Labels), "label", "a label, as `key=value`; may be repeated")
	readers := flags.StringSlice("read", nil, "a `role` that may read it; may be repeated")
	writers := flags.StringSlice("write", nil, "a `role` that may write to it; may be repeated")
	replace := flags.Bool("replace", false,
		"replace an account of that name, with all of its settings; its queued tasks then run wherever it leads")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) (err error) {
		account.Name = args[0]
		if err := checkNamespaceFlags(account); err != nil {
			return err
		}
		if account.Kubeconfig, err = oneContext(file, contextName, cmd.InOrStdin()); err != nil {
			return usageError("--kubeconfig: %w", err)
		}
		if len(*readers)+len(*writers) > 0 {
			account.Permissions = map[string][]string{"READ": append([]string{}, *readers...), "WRITE": append([]string{}, *writers...)}
		}
		save := c.AddAccount
		if *replace {
			save = c.SetAccount
		}
		if err := save(ctx, account); err != nil {
			return err
		}
		out.line("%s: stored", account.Name)
		if err := checkAdded(ctx, c, out, account.Name); err != nil {
			return err
		}
		noteAccess(ctx, c, out, account.Name, *readers, *writers)
		return nil
	})
}

// checkNamespaceFlags is stricter than the service, which must go on taking the definitions that it has taken.
func checkNamespaceFlags(account client.NewAccount) error {
	for _, namespace := range account.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return usageError("--namespace %q is not the name of a namespace", namespace)
		}
	}
	own := account.DefaultNamespace
	switch {
	case own == "":
	case len(validation.IsDNS1123Label(own)) > 0:
		return usageError("--default-namespace %q is not the name of a namespace", own)
	case len(account.Namespaces) > 0 && !slices.Contains(account.Namespaces, own):
		return usageError("--default-namespace %s is not among the namespaces that --namespace allows", own)
	}
	return nil
}

// noteAccess says why a deploy to an account that works may still be refused.
func noteAccess(ctx context.Context, c *client.Client, out *output, name string, readers, writers []string) {
	among := func(roles []string) func(string) bool {
		return func(role string) bool {
			return slices.ContainsFunc(roles, func(other string) bool { return strings.EqualFold(role, other) })
		}
	}
	if unread := slices.DeleteFunc(slices.Clone(writers), among(readers)); len(unread) > 0 {
		out.note("Warning: %s may write to %s but not read it, and deploy needs both; WRITE does not imply --read",
			summary(unread, 10), name)
	}
	// The account is stored and works, whether or not this is answered.
	me, err := c.WhoAmI(ctx)
	if err == nil && slices.ContainsFunc(writers, among(me.Rights.Roles)) && !slices.Contains(me.Rights.Accounts[name], "WRITE") {
		out.note("Note: user %s cannot list or deploy to %s until Fiat's next sync", me.User, name)
	}
}

func checkAdded(ctx context.Context, c *client.Client, out *output, name string) error {
	check, err := c.CheckAccount(ctx, name)
	if err != nil {
		return fmt.Errorf("account %s is stored, but could not be checked: %w", name, err)
	}
	out.data(check)
	out.accountCheck(check)
	if check.State != apiv1.AccountOK {
		return fmt.Errorf("account %s is stored, but is %s; add it again with --replace, or remove it", name, check.State)
	}
	return nil
}

// oneContext returns a kubeconfig with no other context's credentials, and with its certificates inline.
func oneContext(file, contextName string, stdin io.Reader) (string, error) {
	loaded, err := loadKubeconfig(file, stdin)
	if err != nil {
		return "", err
	}
	if file == "-" {
		file = "stdin"
	}
	if err := account.CheckContext(file, loaded, contextName); err != nil {
		return "", err
	}
	loaded.CurrentContext = cmp.Or(contextName, loaded.CurrentContext)
	if err := clientcmdapi.MinifyConfig(loaded); err != nil {
		return "", err
	}
	if err := clientcmdapi.FlattenConfig(loaded); err != nil {
		return "", fmt.Errorf("the context %q of %s: %w", loaded.CurrentContext, file, err)
	}
	text, err := clientcmd.Write(*loaded)
	return string(text), err
}

func loadKubeconfig(file string, stdin io.Reader) (*clientcmdapi.Config, error) {
	if file != "-" {
		return account.ReadKubeconfig(file)
	}
	contents, err := io.ReadAll(stdin)
	if err != nil {
		return nil, err
	}
	return account.DecodeKubeconfig("stdin", contents)
}

func removeAccountCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use: "remove NAME", Short: "Delete a stored account; nothing in its cluster is touched", Args: cobra.ExactArgs(1),
		Long: "Delete a stored account, and nothing in its cluster.\n" +
			"Its queued tasks are cancelled. A running one may finish, in the cluster where it began.",
	})
	cmd.ValidArgsFunction = cmd.completeAccount
	purge := cmd.Flags().Bool("purge", false, "also delete its tasks, revisions and artifact records, even if the account has gone already")
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, args []string) error {
		removal, err := c.RemoveAccount(ctx, args[0], *purge)
		if err != nil {
			return err
		}
		out.data(removal)
		if removal.Removed {
			out.line("%s: removed", removal.Name)
		}
		if *purge {
			out.line("%s: purged %s, %s and %s", removal.Name, plural(int(removal.Tasks), "task"),
				plural(int(removal.Revisions), "revision"), plural(int(removal.Artifacts), "artifact record"))
		}
		return nil
	})
}
