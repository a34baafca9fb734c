package dispatch

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/task"
)

// scopeOfRebind returns a rebind's keys and what is hidden from it. It picks its own
// objects, so unlike other operations it heeds the caller's rights on applications.
func (d *Dispatcher) scopeOfRebind(
	ctx context.Context, caller *auth.Caller, acct *account.Account, req *request.Rebind,
) (keys, hidden []string, err error) {
	if req.Application != "" {
		if err := caller.CheckApplication(req.Application, auth.Write); err != nil {
			return nil, nil, fault.Wrap(fault.Invalid, err)
		}
	}
	mayWrite := func(application string) bool { return caller.CanApplication(application, auth.Write) }
	writes, hidden, err := d.Operator.RebindScope(ctx, acct, req, mayWrite)
	if !fault.Is(err, fault.Unavailable) {
		err = fault.Wrap(fault.Invalid, err)
	}
	return keysOf(acct, writes), hidden, err
}

// addConsumers completes a submission with what only the cluster knows of it.
func (d *Dispatcher) addConsumers(
	ctx context.Context, caller *auth.Caller, acct *account.Account, op request.Operation, sub *task.Submission,
) error {
	req, ok := op.Detail.(*request.Rebind)
	if !ok {
		return nil
	}
	keys, hidden, err := d.scopeOfRebind(ctx, caller, acct, req)
	sub.Writes = slices.Concat(sub.Writes, keys)
	sub.Hidden = slices.Concat(sub.Hidden, hidden)
	return err
}
