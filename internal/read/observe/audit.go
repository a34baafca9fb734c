package observe

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// An observer writes only what changes, so rows that somebody else deletes would stay
// away. It therefore counts what it writes, and now and then what is there.

var errDamaged = errors.New("rows of the fleet index have been deleted or added by something else")

// counts are of one account's rows.
type counts map[store.IndexTable]int

func countsOf(rows summary.Rows) counts {
	found := counts{}
	for _, table := range summary.Tables {
		found[table] = len(rows[table])
	}
	return found
}

// compare fails if the index has other numbers of rows than were written.
func (l *writtenRows) compare(found counts) error {
	if l.counts != nil && !maps.Equal(l.counts, found) {
		return errDamaged
	}
	l.counts = found
	return nil
}

func (l *writtenRows) count(made []store.IndexChange) {
	for _, change := range made {
		if change.Is {
			l.counts[change.Table]++
		}
		if change.Was {
			l.counts[change.Table]--
		}
	}
}

// askForAudits has one observer count its rows, or all of them once one has found damage.
func (all *Observers) askForAudits() {
	everyone := all.damaged.Swap(false)
	var oldest *observer
	for o := range all.running {
		if everyone {
			o.askForAudit()
		} else if oldest == nil || o.auditedAt.Before(oldest.auditedAt) {
			oldest = o
		}
	}
	if oldest != nil && time.Since(oldest.auditedAt) > all.Lease {
		oldest.askForAudit()
	}
}

func (o *observer) askForAudit() {
	o.auditedAt = time.Now()
	o.auditDue.Store(true)
	signal(o.wake)
}

// audit counts the rows of one of the accounts, if that is due. It fails only if the observer must stop.
func (o *observer) audit(ctx context.Context) error {
	l := &o.written[rand.N(len(o.written))]
	if !o.auditDue.Swap(false) || l.counts == nil {
		return nil
	}
	found := counts{}
	for _, table := range summary.Tables {
		count, err := o.Index.CountIndexRows(ctx, table, l.lease.Account)
		if err != nil {
			o.warn(ctx, "cannot count the rows of the fleet index", err)
			return ctx.Err()
		}
		found[table] = count
	}
	err := l.compare(found)
	if err != nil {
		o.giveUp(ctx, err)
	}
	return err
}
