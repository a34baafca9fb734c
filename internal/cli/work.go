package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// work is what a command does in each of its accounts.
type work struct {
	accounts []string
	kind     workKind
	// undone heads the list of the accounts that were not reached.
	undone string
	// resumable says that the same command line may be given --resume.
	resumable bool
	// order returns what to send to an account or, given the task that this
	// command line started in an earlier run, what that run sent.
	order func(ctx context.Context, account string, earlier *apiv1.Task) (order, error)
	// identity returns all that a --request-id covers. A change to its JSON would
	// make a replay after an upgrade deploy again.
	identity func(account, id string) any
	// explain, if set, improves the service's refusal.
	explain func(account string, err error) error
}

type workKind int

const (
	// deploys can be planned, and are followed by a wait and a cleanup.
	deploys workKind = iota
	// rebinds can be planned, and are followed by a wait.
	rebinds
	// edits are followed by a wait.
	edits
	deletes
)

// order is one account's operation.
type order struct {
	op client.Operation
	// title says what is being done: "deploying shop".
	title    string
	warnings []string
	// release is the label that the account is to have afterwards, if any.
	release string
}

func (w work) idFor(account, id string) string {
	return fmt.Sprintf("%x", sha256.Sum256(manifest.Encode(w.identity(account, id))))
}

func (w work) explained(account string, err error) error {
	if w.explain == nil {
		return err
	}
	return w.explain(account, err)
}

// rolloutOptions is how a command goes through its accounts.
type rolloutOptions struct {
	timeout                         time.Duration
	parallel                        int
	requestID                       string
	wait, planFirst, resume, atomic bool
	dryRun, withDiff                bool
	// tokenExpiry is set with --atomic.
	tokenExpiry func() time.Time
}

func rolloutFlags(cmd *remote) *rolloutOptions {
	p := &rolloutOptions{parallel: 1}
	durationFlag(cmd.Flags(), &p.timeout, "timeout", 30*time.Minute,
		"how long to wait in each account, for the task and then for stability; 0 for no limit")
	cmd.Flags().BoolVar(&p.wait, "wait", true, "wait for stability; with --wait=false, only for the task, and do not clean up")
	return p
}

func (p *rolloutOptions) withFleet(cmd *remote) *rolloutOptions {
	cmd.Flags().IntVar(&p.parallel, "parallel", 1, "once the first account is done, work on this `many` at a time")
	cmd.Flags().BoolVar(&p.planFirst, "plan-first", true,
		"change no account unless every plan passes; turn it off if one needs what an earlier one creates")
	return p
}

func (p *rolloutOptions) withResume(cmd *remote) *rolloutOptions {
	cmd.Flags().BoolVar(&p.resume, "resume", false, "skip the accounts that already have this content and are stable")
	cmd.lastWinsFlag(&p.requestID, "request-id", "",
		"a second run of the same request with this `id` follows the first one's tasks, and sends nothing twice")
	return p
}

func (p *rolloutOptions) withAtomic(cmd *remote) *rolloutOptions {
	p.tokenExpiry = cmd.tokenExpiry
	cmd.Flags().BoolVar(&p.atomic, "atomic", false,
		"after a failure, cancel unfinished tasks and roll back every account that was changed")
	return p
}

func (p *rolloutOptions) withDryRun(cmd *remote) *rolloutOptions {
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "show the plan, and change nothing")
	cmd.Flags().BoolVar(&p.withDiff, "diff", true, "with --dry-run, show each object's diff")
	return p
}

func (p *rolloutOptions) check() error {
	if p.parallel < 1 {
		return usageError("--parallel must be at least 1")
	}
	if p.atomic && !p.wait {
		return usageError("--atomic must wait to learn of a failure, so it cannot go with --wait=false")
	}
	return nil
}

func (p *rolloutOptions) run(ctx context.Context, c *client.Client, out *output, w work) error {
	if !p.dryRun {
		return newRollout(c, out, *p, w).run(ctx)
	}
	_, err := showPlans(ctx, c, out, w, p.withDiff)
	if err == nil {
		out.note("This was a dry run. Nothing was changed.")
	}
	return err
}
