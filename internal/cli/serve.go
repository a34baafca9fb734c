package cli

import (
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/app"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/config/secretref"
)

// settingFlags adds the service's flags to cmd, and returns what reads them
// together with the environment and the files.
func settingFlags(cmd *cobra.Command) func(context.Context) (*config.Config, error) {
	defaults, flags := config.Default().Service, pflag.NewFlagSet("settings", pflag.ContinueOnError)
	lease, _ := defaults.Tasks.Lease.MarshalText()
	flags.String("listen", defaults.Listen, "host and port to serve on")
	flags.String("kubeconfig", "", "make each context of this `file` an account")
	flags.String("database", defaults.Database, "sqlite://PATH or mysql://user:password@host:port/name")
	flags.String("config", "", "a `file` shaped like Spinnaker's clouddriver.yml, or Spinnaker's configuration folder")
	flags.Bool("read-only", false, "answer reads and plans, and write to no cluster or database")
	flags.String("task-lease", string(lease), "how long a dead replica's tasks wait to be taken over")
	flags.String("log-level", defaults.Log.Level, "debug, info, warn or error")
	flags.String("log-format", defaults.Log.Format, "json or text")
	cmd.Flags().AddFlagSet(flags)
	return func(ctx context.Context) (*config.Config, error) {
		given := map[string]string{}
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				given[flag.Name] = flag.Value.String()
			}
		})
		return config.Load(ctx, config.Sources{Flags: given, Environ: os.Environ(), Secrets: secretref.Fetch})
	}
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: "Run the service until it is interrupted.\n\n" +
			"Each flag is also a variable, such as CLOUDDRIVER_DATABASE. Flags beat variables, which beat files.\n" +
			"With no account configured, each context that kubectl would find becomes one.",
		Args: cobra.NoArgs,
		Example: `  clouddriver serve --kubeconfig ~/.kube/config
  clouddriver serve --config /opt/spinnaker/config`,
	}
	load := settingFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load(cmd.Context())
		if err != nil {
			return err
		}
		log := newLogger(cfg.Service.Log, cmd.ErrOrStderr())
		klog.SetSlogLogger(log)
		// Recovered panics go to the default logger.
		slog.SetDefault(log)
		app.ManageMemory(cmd.Context(), log)
		service, err := app.New(cmd.Context(), cfg, load, log)
		if err != nil {
			return err
		}
		return service.Run(cmd.Context())
	}
	return cmd
}

func newLogger(cfg config.Log, w io.Writer) *slog.Logger {
	// The settings have been validated.
	var level slog.Level
	_ = level.UnmarshalText([]byte(cfg.Level))
	opts := &slog.HandlerOptions{Level: level}
	if cfg.Format == "text" {
		return slog.New(slog.NewTextHandler(w, opts))
	}
	return slog.New(slog.NewJSONHandler(w, opts))
}

func configCommand() *cobra.Command {
	check := &cobra.Command{
		Use:     "check",
		Short:   "Print the settings that serve would use, with secrets masked",
		Example: "  clouddriver config check --config clouddriver.yml",
		Args:    cobra.NoArgs,
	}
	load := settingFlags(check)
	check.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load(cmd.Context())
		if err != nil {
			return err
		}
		if err := app.Check(cfg); err != nil {
			return err
		}
		unreachable, err := account.Check(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		for _, notice := range append(cfg.Notices, unreachable...) {
			cmd.PrintErrln("notice:", notice)
		}
		for _, warning := range cfg.Warnings {
			cmd.PrintErrln("warning:", warning)
		}
		masked, err := cfg.MaskedYAML()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(masked)
		}
		return err
	}
	cmd := &cobra.Command{Use: "config", Short: "Work with the service's settings"}
	cmd.AddCommand(check)
	return cmd
}
