package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/pkg/client"
)

const defaultServer = "http://127.0.0.1:7002"

// remote is a command that calls a service.
type remote struct {
	*cobra.Command
	server, user, tokenFile   string
	caFile, certFile, keyFile string
	retryFor                  time.Duration
	format                    string
	warnings                  client.Warner
}

// action is the body of a remote command.
type action func(ctx context.Context, c *client.Client, out *output, args []string) error

// newRemote adds the flags that say which service to call, and how to print.
func newRemote(cmd *cobra.Command) *remote {
	r := &remote{Command: cmd}
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	flags := cmd.Flags()
	flags.StringVar(&r.server, "server", "", "the service's `URL` (CLOUDDRIVER_SERVER; default "+defaultServer+")")
	flags.StringVar(&r.user, "user", "", "the Spinnaker user to act as (CLOUDDRIVER_USER)")
	flags.StringVar(&r.tokenFile, "token-file", "",
		"a `file` with a bearer token, read for each request (CLOUDDRIVER_TOKEN_FILE; or set CLOUDDRIVER_TOKEN)")
	flags.StringVar(&r.caFile, "ca-file", "", "trust only the authorities in this PEM `file` (CLOUDDRIVER_CA_FILE)")
	flags.StringVar(&r.certFile, "cert-file", "", "a client certificate's PEM `file` (CLOUDDRIVER_CERT_FILE)")
	flags.StringVar(&r.keyFile, "key-file", "", "that certificate's key `file` (CLOUDDRIVER_KEY_FILE)")
	durationFlag(flags, &r.retryFor, "retry-for", 30*time.Second,
		"how long to retry a request after a lost connection, a 429 or a 502 to 504; 0 for never")
	flags.StringVarP(&r.format, "output", "o", formats[0], "`format`: "+strings.Join(formats, ", "))
	r.complete("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return r
}

// does sets the command's body, and returns the finished command.
func (r *remote) does(act action) *cobra.Command {
	r.RunE = func(cmd *cobra.Command, args []string) error {
		if err := r.checkFlags(args); err != nil {
			return err
		}
		out := &output{format: r.format, stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr()}
		r.warnings = out
		c, err := r.connect(r.retryFor)
		if err != nil {
			return exitError{exitUsage, err}
		}
		err = act(cmd.Context(), c, out, args)
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
			err = fmt.Errorf("%w\nIs the service running there? --server or CLOUDDRIVER_SERVER gives its address", err)
		}
		return cmp.Or(err, out.err)
	}
	return r.Command
}

// checkFlags refuses empty values. One is most likely an unset shell variable,
// and would widen a prune from one application to all.
func (r *remote) checkFlags(args []string) (err error) {
	r.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.Contains(values, "") {
			err = usageError("--%s is empty", flag.Name)
		} else if flag.Value.Type() == "duration" && strings.HasPrefix(values[0], "-") {
			err = usageError("--%s is negative", flag.Name)
		}
	})
	if slices.Contains(args, "") {
		return usageError("an argument is empty")
	}
	if err == nil && !slices.Contains(formats, r.format) {
		return usageError("--output must be one of %s, not %q", strings.Join(formats, ", "), r.format)
	}
	return err
}

// namedServer is empty if the default applies.
func (r *remote) namedServer() string { return cmp.Or(r.server, os.Getenv("CLOUDDRIVER_SERVER")) }

func (r *remote) connect(retryFor time.Duration) (*client.Client, error) {
	transport, err := r.transport()
	if err != nil {
		return nil, err
	}
	user, token, err := r.login()
	if err != nil {
		return nil, err
	}
	return client.New(cmp.Or(r.namedServer(), defaultServer), client.Options{
		User: user, Token: token, HTTPClient: &http.Client{Transport: transport}, RetryFor: cmp.Or(retryFor, -1),
		Warnings: r.warnings,
	})
}

func (r *remote) transport() (*http.Transport, error) {
	return newTransport(cmp.Or(r.namedServer(), defaultServer), cmp.Or(r.caFile, os.Getenv("CLOUDDRIVER_CA_FILE")),
		cmp.Or(r.certFile, os.Getenv("CLOUDDRIVER_CERT_FILE")), cmp.Or(r.keyFile, os.Getenv("CLOUDDRIVER_KEY_FILE")))
}

func newTransport(server, caFile, certFile, keyFile string) (*http.Transport, error) {
	secure, err := tlsConfig(caFile, certFile, keyFile)
	if err != nil {
		return nil, err
	}
	if secure != nil && strings.HasPrefix(strings.ToLower(server), "http:") {
		return nil, errors.New("TLS files are given, but the server's URL does not start with https://")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = secure
	transport.ResponseHeaderTimeout = 5 * time.Minute
	// Many accounts are worked on at once.
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return transport, nil
}

// tlsConfig returns nil if no file is named.
func tlsConfig(caFile, certFile, keyFile string) (*tls.Config, error) {
	if caFile+certFile+keyFile == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if caFile != "" {
		pem, err := textfile.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", caFile)
		}
	}
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("--cert-file and --key-file must be given together")
	}
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("load the client certificate %s: %w", certFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// complete and require can fail only for a flag that does not exist.
func (r *remote) complete(flag string, f cobra.CompletionFunc) {
	cobra.CheckErr(r.RegisterFlagCompletionFunc(flag, f))
}

func (r *remote) require(flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(r.MarkFlagRequired(flag))
	}
}

// accountsFlag adds an --account that may be repeated.
func (r *remote) accountsFlag(accounts *[]string, usage string) {
	r.Flags().StringSliceVarP(accounts, "account", "a", nil, usage+"; may be repeated")
	r.complete("account", r.completeAccount)
}

// accountFlag adds an --account for a route that takes only one. What it returns
// gives that account, or none.
func (r *remote) accountFlag() func() (string, error) {
	accounts := r.Flags().StringSliceP("account", "a", nil, "only this `account`")
	r.complete("account", r.completeAccount)
	return func() (string, error) {
		if len(*accounts) > 1 {
			return "", usageError("%s takes one --account", r.Name())
		}
		// It need not exist: the store outlives an account.
		return strings.Join(*accounts, ""), nil
	}
}

// completeAccount offers nothing if the service is slow or away.
func (r *remote) completeAccount(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	if c, err := r.connect(0); err == nil {
		accounts, _ := c.Accounts(ctx)
		for _, account := range accounts {
			if strings.HasPrefix(account.Name, prefix) && printable(account.Name) == account.Name {
				names = append(names, account.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
