// Package fleet says what runs where and what is left over, and prunes and reindexes.
//
// Its lists come from the fleet index and hold only what the caller may read. Each comes with
// its coverage, so an account that could not be read never passes for one that has nothing.
// Prune and Reindex read the cluster itself.
package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Fleet answers questions that span accounts, from the fleet index. An account
// that cannot be read is named in the answer's coverage, and never fails it.
type Fleet struct {
	Accounts *account.Registry
	Index    *index.Index
	Cleaner  *cleanup.Cleaner
	// Retention is how far back the index's history reaches.
	Retention time.Duration
}

// Query selects among what a caller may see. An empty field matches all.
type Query struct {
	Caller                 *auth.Caller
	Accounts               []string
	Namespace, Application string
	// Only, if set, picks applications by their names in lower case.
	Only func(application string) bool
	// OnlyAccount and OnlyNamespace, if set, pick those.
	OnlyAccount, OnlyNamespace func(name string) bool
}

func picks(only func(string) bool, name string) bool { return only == nil || only(name) }

func (q Query) takesNamespace(name string) bool {
	return (q.Namespace == "" || name == q.Namespace) && picks(q.OnlyNamespace, name)
}

func (q Query) mayBeIn(acct *account.Account) bool {
	return acct.CheckNamespace(q.Namespace) == nil &&
		(q.OnlyNamespace == nil || len(acct.Namespaces) == 0 || slices.ContainsFunc(acct.Namespaces, q.OnlyNamespace))
}

// Visible returns the accounts that a query covers, by name. It refuses one that
// the query names and the caller may not read, since leaving it out would pass
// for a clean answer.
func (f *Fleet) Visible(q Query) ([]*account.Account, error) {
	for _, name := range q.Accounts {
		if err := q.Caller.CheckAccount(name, auth.Read); err != nil {
			return nil, err
		}
		if _, err := f.Accounts.Get(name); err != nil {
			return nil, err
		}
	}
	if q.Application != "" {
		if err := q.Caller.CheckApplication(q.Application, auth.Read); err != nil {
			return nil, err
		}
	}
	var accounts []*account.Account
	for _, acct := range f.Accounts.All() {
		asked := picks(q.OnlyAccount, acct.Name) && (len(q.Accounts) == 0 || slices.Contains(q.Accounts, acct.Name))
		if asked && q.Caller.CanAccount(acct.Name, auth.Read) {
			accounts = append(accounts, acct)
		}
	}
	return accounts, nil
}

// patience is how long an answer waits for an account that has never been read.
const patience = 10 * time.Second

// reading is a query with the accounts that it covers.
type reading struct {
	Query
	coverage index.Coverage
	accounts map[string]*index.Account
	// unread has the kinds that each account may not list.
	unread map[string][]manifest.Kind
	// elsewhere are the accounts that were left out because they cannot hold the query's namespace.
	elsewhere []string
}

// read is for a page that starts in the account of that name. It leaves out accounts that
// cannot hold the query's namespace. One that may list none of the kinds counts as unreachable.
func (f *Fleet) read(ctx context.Context, q Query, first string, kinds []manifest.Kind, lacking string) (*reading, error) {
	accounts, err := f.Visible(q)
	if err != nil {
		return nil, err
	}
	r := &reading{Query: q, accounts: make(map[string]*index.Account, len(accounts)), unread: map[string][]manifest.Kind{}}
	for _, acct := range accounts {
		if !q.mayBeIn(acct) {
			r.elsewhere = append(r.elsewhere, acct.Name)
		}
	}
	accounts = slices.DeleteFunc(accounts, func(acct *account.Account) bool { return acct.Name < first || !q.mayBeIn(acct) })
	r.coverage, err = f.Index.Cover(ctx, accounts, patience)
	for i := range r.coverage {
		a := &r.coverage[i]
		r.accounts[a.Name] = a
		unread := a.Limits().Unread
		if len(unread) > 0 {
			r.unread[a.Name] = unread
		}
		if a.Err == nil && !slices.ContainsFunc(kinds, func(kind manifest.Kind) bool { return !slices.Contains(unread, kind) }) {
			a.Err = fault.New(fault.Forbidden, "account %s may list %s in at least one of its namespaces", a.Name, lacking)
		}
	}
	return r, err
}

func (f *Fleet) readWorkloads(ctx context.Context, q Query, first string) (*reading, error) {
	return f.read(ctx, q, first, manifest.KindsThat(manifest.RunsPods), "no kind of workload")
}

func (r *reading) filter() store.WorkloadFilter {
	filter := store.WorkloadFilter{Accounts: r.coverage.Names(), Namespace: r.Namespace}
	if r.Application != "" {
		filter.Application = new(summary.Fold(r.Application))
	}
	return filter
}

type rowSource func(context.Context, store.WorkloadFilter) ([]store.IndexRow, error)

// each visits the workloads that the caller may see, until visit returns false.
// The filter's limit is a guess at how many that will be.
func (r *reading) each(ctx context.Context, source rowSource, filter store.WorkloadFilter, visit func(workload) bool) error {
	sharing := summary.Sharing()
	for len(r.coverage) > 0 {
		rows, err := source(ctx, filter)
		if err != nil {
			return err
		}
		for _, row := range rows {
			a := r.accounts[row.Account]
			if a == nil || a.CheckNamespace(row.Namespace) != nil || !r.Caller.CanSee(row.Account, row.Application) ||
				!picks(r.Only, row.Application) || !picks(r.OnlyNamespace, row.Namespace) {
				continue
			}
			stored, err := summary.WorkloadOf(row, sharing)
			if err != nil || !visit(describe(stored, a.Err != nil)) {
				return err
			}
		}
		if len(rows) < filter.Limit {
			break
		}
		filter.After, filter.Limit = &rows[len(rows)-1], rowsAtOnce
	}
	return nil
}

const rowsAtOnce = 1024
