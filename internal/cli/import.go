package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/store"
)

// importer is one run of the import command.
type importer struct {
	cmd               *cobra.Command
	from              string
	dryRun, noReindex bool
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Take over the accounts in another Clouddriver's database",
		Long: "Copy the accounts from the tables of Spinnaker's Clouddriver or go-clouddriver, then index the\n" +
			"versions that every account's cluster holds. Their tables and the clusters are only read.\n\n" +
			"Give it the settings that serve has. It can be run again, also while the service runs: an account\n" +
			"that has since been changed or deleted here is kept as it is.",
		Example: "  clouddriver import --config /opt/spinnaker/config --dry-run\n" +
			"  clouddriver import --from sqlite://old.db --database sqlite://new.db",
		Args: cobra.NoArgs,
	}
	load, run := settingFlags(cmd), &importer{cmd: cmd}
	cmd.Flags().StringVar(&run.from, "from", "", "their database's `URL`, or set CLOUDDRIVER_FROM (default: our own database)")
	cmd.Flags().BoolVar(&run.dryRun, "dry-run", false, "say what would be imported, and write nothing")
	cmd.Flags().BoolVar(&run.noReindex, "no-reindex", false,
		"contact no cluster; a deploy adopts the versions that it meets anyway")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load(cmd.Context())
		if err != nil {
			return err
		}
		if cfg.Service.ReadOnly && !run.dryRun {
			return usageError("clouddriver.readOnly is set, and an import writes: add --dry-run, or --read-only=false")
		}
		return run.run(cmd.Context(), cfg, newLogger(cfg.Service.Log, cmd.ErrOrStderr()))
	}
	return cmd
}

func (i *importer) run(ctx context.Context, cfg *config.Config, log *slog.Logger) (err error) {
	theirs, err := store.ReadForeign(ctx, cmp.Or(i.from, os.Getenv("CLOUDDRIVER_FROM"), cfg.Service.Database), log)
	if err != nil {
		return err
	}
	accounts, err := account.Load(cfg, log, func(string, int, time.Duration) {})
	if err != nil {
		return err
	}
	open := store.Open
	if i.dryRun {
		open = store.OpenToRead
	}
	ours, err := open(ctx, store.Options{
		URL: cfg.Service.Database, MigrationURL: cfg.Service.MigrationDatabase, Log: log,
		EncryptionKey: cfg.Service.EncryptionKey, PreviousEncryptionKey: cfg.Service.PreviousEncryptionKey,
	})
	if err != nil {
		return err
	}
	if ours != nil {
		defer func() { err = errors.Join(err, ours.Close()) }()
	}
	if err := accounts.Attach(ctx, ours); err != nil {
		return err
	}

	imported, err := accounts.Import(ctx, theirs, i.dryRun)
	rows, refused := [][3]string{{"ACCOUNT", "IMPORT", "REASON"}}, 0
	for _, one := range imported {
		rows = append(rows, [3]string{one.Name, string(one.Outcome), one.Reason})
		if one.Outcome == account.Refused {
			refused++
		}
	}
	if err := errors.Join(err, i.print(rows)); err != nil {
		return err
	}
	if i.dryRun {
		i.cmd.PrintErrln("This was a dry run: nothing was written, and no cluster was contacted.")
	} else if !i.noReindex {
		err = i.reindex(ctx, &facts.Source{Store: ours, Unlabelled: !cfg.Kubernetes.V2.ApplyAppLabels}, accounts.All())
	}
	if refused > 0 {
		err = errors.Join(fmt.Errorf("%d of %d accounts cannot be imported", refused, len(imported)), err)
	}
	return err
}

// reindex goes on past a cluster that fails, since the others are still good.
func (i *importer) reindex(ctx context.Context, versions *facts.Source, accounts []*account.Account) error {
	rows, failed := make([][3]string, len(accounts)), 0
	var workers errgroup.Group
	workers.SetLimit(16)
	for n, acct := range accounts {
		workers.Go(func() error {
			found, err := fleet.Reindex(ctx, versions, acct)
			detail := fmt.Sprintf("%d versions, %d of them new", found.Live, found.Adopted)
			rows[n] = [3]string{acct.Name, "done", strings.Join(append([]string{detail}, found.Warnings...), "; ")}
			if err != nil {
				rows[n] = [3]string{acct.Name, "failed", err.Error()}
			}
			return err
		})
	}
	var err error
	if workers.Wait() != nil {
		for _, row := range rows {
			if row[1] == "failed" {
				failed++
			}
		}
		err = fmt.Errorf("%d of %d accounts could not be reindexed", failed, len(accounts))
	}
	return errors.Join(err, i.print(append([][3]string{{}, {"ACCOUNT", "REINDEX", "DETAIL"}}, rows...)))
}

func (i *importer) print(rows [][3]string) error {
	table := tabwriter.NewWriter(i.cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for n, cell := range row {
			// Names come from another service's users, and must not steer the terminal.
			row[n] = printable(cell)
		}
		// Flush reports a failed write.
		_, _ = fmt.Fprintln(table, strings.TrimRight(strings.Join(row[:], "\t"), "\t"))
	}
	return table.Flush()
}
