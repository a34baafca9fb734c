package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// accountState is what became of one account of a rollout.
type accountState string

const (
	stateSucceeded accountState = "succeeded"
	stateFailed    accountState = "failed"
	// stateSkipped is that of an account whose turn never came.
	stateSkipped accountState = "skipped"
	statePaused  accountState = "paused"
	// stateRolledBack is that of an account that was taken back for another's failure.
	stateRolledBack accountState = "rolledBack"
)

// accountReport is what a command did in one account, for scripts.
type accountReport struct {
	Account string       `json:"account"`
	State   accountState `json:"state"`
	Error   string       `json:"error,omitempty"`
	// SameAs is the revision for which --resume passed the account over.
	SameAs string `json:"sameAs,omitempty"`
	// Replay says that an earlier run had used the request id.
	Replay bool `json:"replay,omitempty"`
	// Deploy is the task of a deploy, a promotion or a roll-back, and Task that of
	// any other operation.
	Deploy  *apiv1.Task `json:"deploy,omitempty"`
	Task    *apiv1.Task `json:"task,omitempty"`
	Cleanup *apiv1.Task `json:"cleanup,omitempty"`
	// The rest is what --atomic did.
	Rollback      *apiv1.Task `json:"rollback,omitempty"`
	RolledBack    bool        `json:"rolledBack,omitempty"`
	RollbackError string      `json:"rollbackError,omitempty"`
}

// report prints the outcomes. It returns nil only if every account succeeded.
func (r *rollout) report(ctx context.Context, err error) error {
	var reports []accountReport
	var rows [][]string
	var outcomes []string
	for _, t := range r.targets {
		if t.err != nil {
			t.Error = t.err.Error()
		}
		if r.kind == deploys {
			t.Deploy = t.task
		} else {
			t.Task = t.task
		}
		reports = append(reports, t.accountReport)
		rows = append(rows, r.row(t))
		outcomes = append(outcomes, r.outcome(t))
	}
	if len(r.targets) > 1 {
		r.out.line("")
		r.out.table("", "ACCOUNT,OUTCOME,REVISION,TOOK,DETAIL", rows)
	}
	if len(r.targets) > fewAccounts {
		r.out.line("%s: %s", plural(len(r.targets), "account"), count(outcomes, "; "))
	}
	r.out.data(apiv1.List[accountReport]{Items: reports})
	if err == nil && len(r.in(stateSucceeded)) == len(r.targets) {
		return nil
	}
	return r.failure(ctx, err)
}

func (r *rollout) outcome(t *target) string {
	switch {
	case t.State == stateFailed && t.RolledBack:
		return "failed, rolled back"
	case t.RolledBack:
		return "rolled back"
	case t.State == stateSucceeded && t.RollbackError != "":
		return "not rolled back"
	case t.RollbackError != "":
		return string(t.State) + ", not rolled back"
	case t.State != stateSucceeded:
		return string(t.State)
	case t.SameAs != "":
		return "already there"
	case r.kind == deletes:
		return "done"
	case !r.wait:
		return "applied"
	}
	return "stable"
}

func (r *rollout) row(t *target) []string {
	revision, took, replay := t.SameAs, "", ""
	if task := cmp.Or(t.Rollback, t.task); task != nil {
		revision = task.Revision
	}
	if t.took > 0 {
		took = t.took.Round(100 * time.Millisecond).String()
	}
	if t.Replay {
		replay = "a replay"
	}
	// The error follows in full.
	detail := cmp.Or(t.RollbackError, t.detail, strings.TrimPrefix(t.Error, t.Account+": "), replay)
	detail, _, _ = strings.Cut(detail, "\n")
	if letters := []rune(detail); len(letters) > 100 {
		detail = string(letters[:97]) + "..."
	}
	return []string{t.Account, r.outcome(t), revision, took, detail}
}

// failure says what went wrong, and what that has left where.
func (r *rollout) failure(ctx context.Context, err error) error {
	var failures, stuck []error
	var rolledBack []string
	sent := false
	for _, t := range r.targets {
		sent = sent || t.sent
		if t.err != nil {
			failures = append(failures, t.err)
		}
		if t.RollbackError != "" && t.rollbackSent {
			stuck = append(stuck, fmt.Errorf("the roll-back of %s was sent, and was not seen to succeed: %s",
				t.Account, t.RollbackError))
		} else if t.RollbackError != "" {
			stuck = append(stuck, fmt.Errorf("%s was not rolled back: %s", t.Account, t.RollbackError))
		}
		if t.RolledBack {
			rolledBack = append(rolledBack, t.Account)
		}
	}
	if len(failures) == 0 {
		err = cmp.Or(err, ctx.Err())
	}
	paused := err == nil && len(r.in(stateFailed)) == 0
	err = errors.Join(err, joinFew(failures), joinFew(stuck))
	if len(rolledBack) > 0 {
		err = fmt.Errorf("%w\nRolled back: %s", err, summary(rolledBack, fewAccounts))
	}
	if skipped := namesIn(r.in(stateSkipped)); len(skipped) > 0 {
		err = fmt.Errorf("%w\n%s: %s", err, r.undone, summary(skipped, fewAccounts))
		if paused && r.resumable {
			err = fmt.Errorf("%w\nOnce it is promoted, the same command with --resume goes on", err)
		}
	}
	if !sent && len(r.targets) > 1 {
		err = fmt.Errorf("%w\nNo account was changed", err)
	}
	if r.atomic && sent {
		for _, note := range r.atomicNotes(ctx.Err() != nil) {
			err = fmt.Errorf("%w\n%s", err, note)
		}
	}

	_, usage := errors.AsType[exitError](err)
	switch {
	case paused:
		return exitError{exitPaused, err}
	case usage && sent:
		// That exit code would say that nothing was changed.
		return exitError{exitFailed, err}
	}
	return err
}

// joinFew joins the first few errors, and counts the rest.
func joinFew(errs []error) error {
	if len(errs) <= fewAccounts {
		return errors.Join(errs...)
	}
	return fmt.Errorf("%w\nand %d more; -o json has them all", errors.Join(errs[:fewAccounts]...), len(errs)-fewAccounts)
}

func namesIn(targets []*target) (names []string) {
	for _, t := range targets {
		names = append(names, t.Account)
	}
	return names
}
