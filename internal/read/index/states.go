package index

import (
	"context"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// loginFailure starts the failure of an account whose credentials are to blame.
const loginFailure = "it cannot log in: "

// FailureOf returns what the index keeps of an observer's error.
func FailureOf(err error) string {
	if account.CannotLogIn(err) {
		return loginFailure + err.Error()
	}
	return err.Error()
}

// States has the accounts observed, as lightly as can be, and returns what their observers
// have found. It waits as Cover does.
func (x *Index) States(ctx context.Context, accounts []*account.Account, patience time.Duration) ([]apiv1.Account, error) {
	coverage, err := x.cover(ctx, accounts, store.DepthNamespaces, patience)
	if err != nil {
		return nil, err
	}
	x.checkServers(coverage)
	states := make([]apiv1.Account, len(coverage))
	for i, a := range coverage {
		states[i] = apiv1.Account{Name: a.Name, Labels: a.Labels, State: a.state(), LastContact: a.AsOf}
		if limits := a.Limits(); !a.AsOf.IsZero() {
			states[i].ServerVersion = limits.ServerVersion
			if limits.GreetedAt > 0 {
				states[i].LastContact = store.Time(limits.GreetedAt)
			}
		}
		if a.Err != nil {
			states[i].LastError = a.Err.Error()
		}
	}
	return states, nil
}

// Up says, for each account whose state is known, whether that is ok. It has them observed as
// States does, or a broken account that nobody reads would raise no alert. It does not wait.
func (x *Index) Up(ctx context.Context, accounts []*account.Account) (map[string]bool, error) {
	coverage, err := x.cover(ctx, accounts, store.DepthNamespaces, 0)
	if err != nil {
		return nil, err
	}
	up := make(map[string]bool, len(coverage))
	for _, a := range coverage {
		if state := a.state(); state != apiv1.AccountUnknown {
			up[a.Name] = state == apiv1.AccountOK
		}
	}
	return up, nil
}

func (a Account) state() apiv1.AccountState {
	switch {
	case strings.HasPrefix(a.row.Failure, loginFailure):
		return apiv1.AccountUnauthorized
	case a.row.Failure != "":
		return apiv1.AccountUnreachable
	case a.Err != nil || a.changingHands:
		return apiv1.AccountUnknown
	}
	return apiv1.AccountOK
}
