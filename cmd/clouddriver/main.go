// Command clouddriver is Spinnaker's Clouddriver for Kubernetes, in one binary.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/clouddriver/clouddriver/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a graceful stop, and a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
