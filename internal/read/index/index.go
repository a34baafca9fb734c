// Package index reads the fleet index, on any replica. Nothing that changes a cluster may rely on it.
//
// Every read starts from a Coverage, which has the accounts observed if they are not
// yet, and says how far each one's rows can be believed.
package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Index is safe for concurrent use.
type Index struct {
	Store *store.Store
	// Wake tells this replica's observers that more accounts are wanted.
	Wake func()
	// StaleAfter is the age at which rows that nobody is keeping up count as unreachable.
	StaleAfter time.Duration
	// AtStart are the accounts that this replica started with, by name.
	AtStart []*account.Account

	mu       sync.Mutex
	contents map[string]*Contents
}

// Account is an account as the index has it.
type Account struct {
	*account.Account
	// AsOf is when its rows were last known to be right. It is zero if it has never been read.
	AsOf time.Time
	// Err is a fault.Unavailable that names the account, if its rows may be behind or incomplete.
	Err error
	// Loading says that its cluster has yet to answer or fail for the first time. Err is then set too.
	Loading bool

	row store.IndexAccount
	// changingHands says that it has been read, and that a new observer has yet to catch up.
	changingHands bool
}

// Limits returns what its observer may not see.
func (a Account) Limits() (limits summary.Limits) {
	// An account that has not been read has none.
	_ = jsonv2.Unmarshal(a.row.Limits, &limits)
	return limits
}

// ObservedSince returns when a read first needed the account, before which it has no history.
func (a Account) ObservedSince() time.Time { return store.Time(a.row.WantedAt) }

// Spelling returns a kind as the account's rows have it.
func (a Account) Spelling(kind manifest.Kind) manifest.Kind {
	if _, builtin := kind.API(); builtin {
		return kind
	}
	custom := a.Limits().Custom
	if i := slices.IndexFunc(custom, kind.Is); i >= 0 {
		return custom[i]
	}
	return kind
}

// Reach returns the namespaces in which the account can be listed. The empty one stands for all.
func (a Account) Reach() []string {
	for _, namespaces := range [][]string{a.Namespaces, a.Limits().Namespaces} {
		if len(namespaces) > 0 {
			return namespaces
		}
	}
	return []string{""}
}

// Coverage is the accounts of one answer, in the order in which they were asked for.
type Coverage []Account

// AsOf returns the time of the oldest account that has been read, or zero.
func (c Coverage) AsOf() (oldest time.Time) {
	for _, a := range c {
		if !a.AsOf.IsZero() && (oldest.IsZero() || a.AsOf.Before(oldest)) {
			oldest = a.AsOf
		}
	}
	return oldest
}

// Unreachable names the accounts that have an error.
func (c Coverage) Unreachable() (missing []apiv1.Unreachable) {
	for _, a := range c {
		if a.Err != nil {
			missing = append(missing, apiv1.Unreachable{Account: a.Name, Error: a.Err.Error(), LastSeen: a.AsOf})
		}
	}
	return missing
}

// Names returns the accounts' names.
func (c Coverage) Names() []string {
	names := make([]string, len(c))
	for i, a := range c {
		names[i] = a.Name
	}
	return names
}

// CheckEmpty is for an answer that has nothing in it and no room to name accounts. It fails
// if that may be only because they have not been read.
func (c Coverage) CheckEmpty() error {
	if i := slices.IndexFunc(c, func(a Account) bool { return a.Loading }); i >= 0 {
		return c[i].Err
	}
	if len(c) > 0 && c.AsOf().IsZero() {
		return c[0].Err
	}
	return nil
}

// Cover has the accounts observed. It waits for one that has never been read, but only
// until patience has passed since it was first wanted, so a silent cluster costs one wait in all.
func (x *Index) Cover(ctx context.Context, accounts []*account.Account, patience time.Duration) (Coverage, error) {
	coverage, err := x.cover(ctx, accounts, store.DepthAll, patience)
	Note(ctx, coverage...)
	return coverage, err
}

func (x *Index) cover(
	ctx context.Context, accounts []*account.Account, depth store.Depth, patience time.Duration,
) (coverage Coverage, err error) {
	if len(accounts) == 0 {
		return nil, nil
	}
	began := time.Now()
	err = poll.Until(ctx, poll.Soon, func() (bool, error) {
		if coverage, err = x.look(ctx, accounts, depth); err != nil {
			return false, err
		}
		if err := x.want(ctx, coverage, depth); err != nil {
			return false, err
		}
		return time.Since(began) >= patience || !x.worthWaiting(coverage, patience, time.Since(began)), nil
	})
	return coverage, err
}

// A few accounts catch up in a moment. A whole replica's do not.
const fewAccounts, catchUpWait = 20, time.Second

func (x *Index) worthWaiting(coverage Coverage, patience, waited time.Duration) bool {
	changingHands := 0
	for _, a := range coverage {
		if a.Loading && x.Store.Now().Sub(store.Time(a.row.WantedAt)) < patience {
			return true
		}
		if a.changingHands {
			changingHands++
		}
	}
	return changingHands > 0 && changingHands <= fewAccounts && waited < catchUpWait
}

func (x *Index) want(ctx context.Context, coverage Coverage, depth store.Depth) error {
	var names []string
	for i, a := range coverage {
		if a.row.Wanted < depth {
			names = append(names, a.Name)
			coverage[i].row.WantedAt = x.Store.Now().UnixMilli()
		}
	}
	if len(names) == 0 {
		return nil
	}
	defer x.Wake()
	return x.Store.WantIndexed(ctx, names, depth)
}

func (x *Index) look(ctx context.Context, accounts []*account.Account, depth store.Depth) (Coverage, error) {
	coverage, places := make(Coverage, len(accounts)), make(map[string]int, len(accounts))
	for i, acct := range accounts {
		coverage[i].Account, places[acct.Name] = acct, i
	}
	rows, err := x.Store.IndexAccounts(ctx, coverage.Names()...)
	if err != nil {
		return nil, err
	}
	observers, err := x.Store.Observers(ctx)
	for _, row := range rows {
		if i, asked := places[row.Account]; asked {
			coverage[i].row = row
		}
	}
	now := x.Store.Now()
	for i := range coverage {
		coverage[i].judge(depth, observers[coverage[i].row.Observer], now.Add(-x.StaleAfter))
	}
	if depth == store.DepthAll {
		x.checkServers(coverage)
	}
	return coverage, err
}

var errLoading = errors.New("its cluster has not sent a first list yet")

// judge says what the account's row means. Rows from before stale are not believed.
func (a *Account) judge(depth store.Depth, observer store.Observer, stale time.Time) {
	row := a.row
	if row.Pace == store.InStep {
		row.AsOf = max(row.AsOf, observer.SeenAt)
	}
	if row.Loaded >= depth && row.AsOf > 0 {
		a.AsOf = store.Time(row.AsOf)
	}
	var why error
	switch {
	case row.Failure != "":
		why = errors.New(row.Failure)
	case row.Loaded < depth:
		a.Loading, why = true, errLoading
	case row.Pace != store.InStep || !observer.Alive:
		a.changingHands = row.Pace == store.Halted || !observer.Alive
		if a.AsOf.Before(stale) {
			why = fmt.Errorf("no replica has observed it since %s", a.AsOf.Format(time.RFC3339))
		}
	}
	a.Err = Unreachable(a.Account, why)
}

// Unreachable returns the error of an account that cannot be read, or nil if there is no reason.
func Unreachable(acct *account.Account, why error) error {
	if why == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "account %s cannot be read: %w", acct.Name, why)
}
