package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// claim is an account that this replica holds.
type claim struct {
	*account.Account
	lease store.IndexLease
	depth store.Depth
	// state is what its row said when its observer started.
	state store.IndexState
}

// claimKey changes whenever the account's observer must start again.
type claimKey struct {
	account *account.Account
	token   string
	depth   store.Depth
}

func (c claim) key() claimKey { return claimKey{c.Account, c.lease.Token, c.depth} }

// view is equal for accounts whose rows are sure to be the same. One observer serves them all.
type view struct {
	viewpoint any
	settings  string
}

func (c claim) view() view {
	client, err := c.Client()
	if err != nil {
		return view{viewpoint: c.Account}
	}
	settings := []any{
		client.Namespace(), c.Namespaces, c.OmitNamespaces, c.Kinds, c.OmitKinds, c.CustomResources, c.OnlySpinnakerManaged, c.depth,
	}
	return view{client.Viewpoint(), fmt.Sprintf("%#v", settings)}
}

// observe starts and stops observers, until each claim has one and no other has.
func (all *Observers) observe(ctx context.Context, held []claim) {
	unserved := map[claimKey]claim{}
	for _, c := range held {
		unserved[c.key()] = c
	}
	for o := range all.running {
		lost := slices.ContainsFunc(o.claims, func(c claim) bool { return unserved[c.key()].Account == nil })
		if lost || o.hasEnded() {
			o.stop()
			<-o.ended
			delete(all.running, o)
			continue
		}
		for _, c := range o.claims {
			delete(unserved, c.key())
		}
	}

	fresh := slices.DeleteFunc(held, func(c claim) bool { return unserved[c.key()].Account == nil })
	views := make([]view, len(fresh))
	// Credentials may have to come from a secret store.
	_ = safe.Each(fresh, kube.Parallelism, func(i int, c claim) error {
		views[i] = c.view()
		return nil
	})
	groups := map[view][]claim{}
	for i, c := range fresh {
		groups[views[i]] = append(groups[views[i]], c)
	}
	for _, key := range views {
		if claims := groups[key]; claims != nil {
			delete(groups, key)
			all.start(ctx, claims)
		}
	}
}

func (all *Observers) start(ctx context.Context, claims []claim) {
	o := newObserver(all, claims)
	ctx, o.stop = context.WithCancel(ctx)
	all.running[o] = true
	all.group.Start(func() {
		defer close(o.ended)
		// A panic has been logged. However it ends, the next look starts another if one is needed.
		safe.Run(func() { o.run(ctx) })
		o.stop()
		_ = o.watches.Wait()
	})
}
