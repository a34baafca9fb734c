package index

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// ServerOf returns what the index keeps of the address that an account's rows are read from.
func ServerOf(client *kube.Client) string { return revision.Hash(client.Server()) }

var errMoved = errors.New("the index still has the cluster that it led to before")

// checkServers disowns the rows of accounts that lead elsewhere now, which their observers
// may not know yet. An address may have to come from a secret store, so it looks only at accounts
// that have changed since this replica started and, among a few, at those that are changing hands.
func (x *Index) checkServers(coverage Coverage) {
	var doubted []*Account
	for i := range coverage {
		a := &coverage[i]
		if a.Err == nil && (a.changingHands && len(coverage) <= fewAccounts || !x.startedWith(a.Account)) {
			doubted = append(doubted, a)
		}
	}
	// A panic has been logged.
	_ = safe.Each(doubted, kube.Parallelism, func(_ int, a *Account) error {
		if client, err := a.Client(); err == nil && ServerOf(client) != a.row.Server {
			a.AsOf = time.Time{}
			a.Err = Unreachable(a.Account, errMoved)
			a.changingHands = true
		}
		return nil
	})
}

func (x *Index) startedWith(acct *account.Account) bool {
	i, found := slices.BinarySearchFunc(x.AtStart, acct.Name, func(a *account.Account, name string) int {
		return strings.Compare(a.Name, name)
	})
	return found && x.AtStart[i] == acct
}
