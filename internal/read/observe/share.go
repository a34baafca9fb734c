package observe

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/store"
)

// assignment is an account as sharing sees it.
type assignment struct {
	account string
	// observer is empty if none that is alive has it. Overdue says that this has lasted.
	observer       string
	overdue        bool
	known, settled bool
}

// toTake returns the accounts that one of some live observers should take: free ones
// up to its share, those that nobody else has taken, and what others have too many of.
func toTake(self string, observers int, all []assignment) (taken []string) {
	counts := map[string]int{}
	var candidates []assignment
	for _, h := range all {
		counts[h.observer]++
		if h.known && h.observer != self {
			candidates = append(candidates, h)
		}
	}
	// Each observer has an order of its own, so that few reach for the same account.
	preference := func(h assignment) uint64 {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(h.account + self))
		rank := hash.Sum64() >> 2
		if h.observer != "" {
			rank |= 1 << 63
		}
		if h.settled {
			rank |= 1 << 62
		}
		return rank
	}
	least, most := len(all)/observers, (len(all)+observers-1)/observers
	if counts[self] >= least && counts[""] == 0 {
		return nil
	}
	slices.SortFunc(candidates, func(a, b assignment) int { return cmp.Compare(preference(a), preference(b)) })
	for _, h := range candidates {
		free := h.observer == ""
		if free && (h.overdue || counts[self] < most) || !free && counts[self] < least && counts[h.observer] > least {
			counts[h.observer]--
			counts[self]++
			taken = append(taken, h.account)
		}
	}
	return taken
}

// share takes and gives up accounts, and returns the rows as they then are.
func (all *Observers) share(
	ctx context.Context, rows []store.IndexAccount, known map[string]*account.Account,
) ([]store.IndexAccount, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	observers, err := all.Index.Observers(ctx)
	if err != nil || !observers[all.id].Alive {
		return rows, err
	}
	alive, trusted := 0, time.Now().UnixMilli() >= all.trustedFrom.Load()
	for id, o := range observers {
		if o.Alive {
			alive++
		}
		o.Alive = o.Alive || !trusted
		observers[id] = o
	}
	assignments := all.assignments(rows, known, observers)
	taken := map[string]bool{}
	for _, name := range toTake(all.id, alive, assignments) {
		taken[name] = true
	}
	if !trusted {
		// Only what nobody holds is safe to take.
		for _, row := range rows {
			taken[row.Account] = taken[row.Account] && row.Observer == ""
		}
	}

	// Each move is from one observer to this one, or from this one to nobody.
	moves := map[string][]string{}
	for i, row := range rows {
		switch h := assignments[i]; {
		case taken[row.Account], !h.known && row.Observer == all.id:
			moves[row.Observer] = append(moves[row.Observer], row.Account)
		case !h.known && h.observer == "" && time.Since(all.freeSince[row.Account]) > all.Lease:
			all.warn(ctx, "cannot take a removed account out of the fleet index", all.remove(ctx, row))
		}
	}
	if len(moves) == 0 {
		return rows, nil
	}
	for from, accounts := range moves {
		to := all.id
		if from == all.id {
			to = ""
		}
		last := store.Observer{ID: from, SeenAt: observers[from].SeenAt}
		if err := all.Index.PassAccounts(ctx, accounts, last, to, uuid.NewString()); err != nil {
			return rows, err
		}
	}
	rows, err = all.Index.IndexAccounts(ctx)
	if slices.ContainsFunc(rows, func(row store.IndexAccount) bool { return taken[row.Account] && row.Observer != all.id }) {
		// Another was quicker, so this replica is still short of its share.
		all.Wake()
	}
	return rows, err
}

func (all *Observers) assignments(
	rows []store.IndexAccount, known map[string]*account.Account, observers map[string]store.Observer,
) []assignment {
	// Every replica has had two looks by then, even a busy one. What is taken sooner is listed twice.
	overdueAfter := max(2*time.Second, min(all.Lease/3, 10*time.Second), time.Duration(len(rows))*7*time.Millisecond)
	freeSince := map[string]time.Time{}
	assignments := make([]assignment, len(rows))
	for i, row := range rows {
		h := assignment{account: row.Account, observer: row.Observer, known: known[row.Account] != nil, settled: row.Pace != store.Halted}
		if !observers[row.Observer].Alive {
			freeSince[row.Account] = cmp.Or(all.freeSince[row.Account], time.Now())
			h.observer, h.overdue = "", time.Since(freeSince[row.Account]) > overdueAfter
		}
		assignments[i] = h
	}
	all.freeSince = freeSince
	return assignments
}

// remove deletes the rows of an account that no replica has wanted for the length of a lease.
func (all *Observers) remove(ctx context.Context, row store.IndexAccount) error {
	lease := store.IndexLease{Account: row.Account, Token: uuid.NewString()}
	if err := all.Index.PassAccounts(ctx, []string{row.Account}, store.Observer{ID: row.Observer}, all.id, lease.Token); err != nil {
		return err
	}
	if err := all.empty(ctx, lease); err != nil {
		return ignoreLost(err)
	}
	return all.Index.ForgetIndexAccount(ctx, lease)
}
