package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/compare"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// exitCompareDiffers is the code of diff(1). Compare therefore gives it to no failure.
const exitCompareDiffers = 1

// theirFlags makes an error about TLS files name the flags that the other Clouddriver's came from.
var theirFlags = strings.NewReplacer(
	"--ca-file", "--with-ca-file", "--cert-file", "--with-cert-file", "--key-file", "--with-key-file")

// comparer is one run of the compare command.
type comparer struct {
	*remote
	scope client.Scope
	// The other Clouddriver gets only what is named for it.
	with, withUser                        string
	withCAFile, withCertFile, withKeyFile string
}

func compareCommand() *cobra.Command {
	c := &comparer{remote: newRemote(&cobra.Command{
		Use:   "compare --with URL --app NAME",
		Short: "Set this service's answers about an application beside another Clouddriver's",
		Long: `Ask this service and another Clouddriver what Gate, Deck and Orca ask about an application: accounts, clusters, server
groups, their managers, load balancers, security groups and manifests. It only reads. Order, timestamps, messages and
Secrets' values do not count. If anything differs, both are asked again a second later.

--user, the token and the TLS files are not sent to the other one, which has flags of its own.

The exit code is 0 for no difference, 1 for differences, and 4 if a read failed or neither knows the application.`,
		Example: "  clouddriver compare --with http://spin-clouddriver:7002 --app shop",
	})}
	c.textFlag(&c.with, "with", "", "the other Clouddriver's `URL`")
	c.textFlag(&c.scope.Application, "app", "", "the `application` to compare")
	c.accountsFlag(&c.scope.Accounts, "only this `account`")
	c.textFlag(&c.withUser, "with-user", "", "the Spinnaker `user` to act as there")
	c.Flags().StringVar(&c.withCAFile, "with-ca-file", "", "trust only the authorities in this PEM `file` there")
	c.Flags().StringVar(&c.withCertFile, "with-cert-file", "", "the PEM `file` of a client certificate to show there")
	c.Flags().StringVar(&c.withKeyFile, "with-key-file", "", "that certificate's key `file`")
	c.require("with", "app")
	return c.does(c.run)
}

func (c *comparer) comparison() (compare.Comparison, error) {
	comparison := compare.Comparison{Application: c.scope.Application, Accounts: c.scope.Accounts}
	ours, err := c.transport()
	if err != nil {
		return comparison, err
	}
	user, token, err := c.login()
	if err != nil {
		return comparison, err
	}
	comparison.Ours, err = compare.NewService(cmp.Or(c.namedServer(), defaultServer), user, bearer{token, ours}, c.retryFor)
	if err != nil {
		return comparison, fmt.Errorf("--server: %w", err)
	}
	theirs, err := newTransport(c.with, c.withCAFile, c.withCertFile, c.withKeyFile)
	if err != nil {
		return comparison, fmt.Errorf("--with: %s", theirFlags.Replace(err.Error()))
	}
	comparison.Theirs, err = compare.NewService(c.with, c.withUser, theirs, c.retryFor)
	if err != nil {
		return comparison, fmt.Errorf("--with: %w", err)
	}
	if comparison.Ours.Is(comparison.Theirs) {
		return comparison, fmt.Errorf("--with and --server are both %s", comparison.Ours)
	}
	return comparison, nil
}

func (c *comparer) run(ctx context.Context, ours *client.Client, out *output, _ []string) error {
	comparison, err := c.comparison()
	if err != nil {
		return exitError{exitUsage, err}
	}
	// Deck's lists leave out an account that cannot be read, and two empty lists are
	// equal. The inventory names such an account, and fills the caches on the way.
	unread := checkReadable(ctx, ours, c.scope)
	report := comparison.Run(ctx)
	// A cache that the first reading has only started is no difference.
	if len(report.Differences) > 0 && poll.Sleep(ctx, time.Second) == nil {
		report = comparison.Run(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if unread != nil {
		report.Failures = append(report.Failures, compare.Failure{Side: "ours", Path: "/v1/inventory", Error: unread.Error()})
	}

	out.data(report)
	if out.forPeople() {
		printReport(out, comparison, report)
	}
	switch {
	case out.err != nil:
		return exitError{exitIncomplete, out.err}
	case len(report.Failures) > 0:
		return exitError{exitIncomplete,
			fmt.Errorf("the comparison is incomplete: %s failed", plural(len(report.Failures), "read"))}
	case !report.Found:
		return exitError{exitIncomplete,
			fmt.Errorf("neither shows anything of application %s, so it was not compared", c.scope.Application)}
	case len(report.Differences) > 0:
		return exitError{exitCompareDiffers, errors.New(plural(len(report.Differences), "difference"))}
	}
	if out.forPeople() {
		out.note("No differences.")
	}
	return nil
}

func printReport(out *output, comparison compare.Comparison, report *compare.Report) {
	var counts []string
	for _, compared := range report.Compared {
		counts = append(counts, fmt.Sprintf("%s (%d)", compared.Read, compared.Objects))
	}
	out.line("Ours is %s, and theirs is %s.", comparison.Ours, comparison.Theirs)
	out.line("Compared: %s.", cmp.Or(strings.Join(counts, ", "), "nothing"))
	var rows [][]string
	for _, d := range report.Differences {
		ours, theirs := excerpts(d.Ours, d.Theirs)
		rows = append(rows, []string{d.Read, d.Account, d.Namespace, d.Name, d.Field, ours, theirs})
	}
	out.table("", "READ,ACCOUNT,NAMESPACE,OBJECT,FIELD,OURS,THEIRS", rows)
	for _, failure := range report.Failures {
		out.line("Not compared: %s failed on GET %s: %s", failure.Side, failure.Path, failure.Error)
	}
}

// excerpts cuts two long values to the part where they begin to differ.
func excerpts(a, b string) (string, string) {
	const width, lead = 60, 20
	first, second := []rune(a), []rune(b)
	if max(len(first), len(second)) <= width {
		return a, b
	}
	same := 0
	for same < min(len(first), len(second)) && first[same] == second[same] {
		same++
	}
	start := max(0, same-lead)
	cut := func(text []rune) string {
		part := string(text[start:min(len(text), start+width)])
		if start > 0 {
			part = "..." + part
		}
		if start+width < len(text) {
			part += "..."
		}
		return part
	}
	return cut(first), cut(second)
}
