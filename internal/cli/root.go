// Package cli is the command line: the server, and commands that call one.
//
// A command that changes accounts exits with 0 only if every one of them succeeded,
// and with 2 only if nothing was changed. Commands keep no state between runs, and
// escape all that they print from a cluster.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/buildinfo"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// The exit codes, which scripts rely on.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitDifference  = 3
	exitIncomplete  = 4
	exitPaused      = 5
	exitInterrupted = 130
)

// exitError is an error with an exit code of its own.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "clouddriver",
		Short:         "Spinnaker's Clouddriver for Kubernetes, in one binary",
		Version:       describeBuild(buildinfo.Get()),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("clouddriver {{.Version}}\n")
	addGroup(root, "Releases:", deployCommand(), planCommand(), rollbackCommand(), promoteCommand(),
		historyCommand(), releasesCommand(), tasksCommand(), cancelCommand())
	addGroup(root, "One object:", rebindCommand(), undoCommand(), restartCommand(), resumeCommand(),
		scaleCommand(), deleteCommand())
	addGroup(root, "What runs where:", inventoryCommand(), timelineCommand(), driftCommand(), diffCommand(),
		artifactsCommand(), orphansCommand(), pruneCommand(), reindexCommand())
	addGroup(root, "The service:", serveCommand(), configCommand(), accountsCommand(), importCommand(),
		compareCommand(), whoamiCommand(), versionCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintln(stderr, "clouddriver:", printableLines(err.Error(), "  "))
	if !started {
		_, _ = fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if _, ok := errors.AsType[*client.UnreachableError](err); ok {
		return exitIncomplete
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return exitInterrupted
	}
	return exitFailed
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// noteStart has every subcommand say when it starts, which is how a command line
// that cobra refused is told from a command that failed.
func noteStart(parent *cobra.Command, started *bool) {
	for _, cmd := range parent.Commands() {
		noteStart(cmd, started)
		if !cmd.Runnable() {
			// Cobra would answer a misspelled subcommand with help and success.
			cmd.Args = cobra.NoArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*started = true
				return run(cmd, args)
			}
		}
	}
}
