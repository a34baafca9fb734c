package cloud

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// issuer takes a second to give the next number, which lasts an hour.
type issuer struct {
	*cache[int64]
	t     *testing.T
	calls atomic.Int64
	down  atomic.Bool
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t}
	i.cache = &cache[int64]{fetch: func(context.Context, bool) (expiring[int64], error) {
		number := i.calls.Add(1)
		time.Sleep(time.Second)
		if i.down.Load() {
			return expiring[int64]{}, errors.New("down")
		}
		return expiring[int64]{number, time.Now().Add(time.Hour)}, nil
	}}
	return i
}

// expect has many callers ask at once. The number 0 stands for an error.
func (i *issuer) expect(when string, number int64, wait time.Duration, calls int64) {
	i.t.Helper()
	began := time.Now()
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			if got, err := i.get(i.t.Context()); got.value != number || (err == nil) != (number > 0) {
				i.t.Errorf("%s: got %d and %v, want %d", when, got.value, err, number)
			}
		})
	}
	callers.Wait()
	synctest.Wait()
	if waited := time.Since(began); waited != wait || i.calls.Load() != calls {
		i.t.Errorf("%s: %d calls after %s, want %d after %s", when, i.calls.Load(), waited, calls, wait)
	}
}

func TestCredentialIsRenewedBeforeItEndsAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := newIssuer(t)
		i.expect("at first", 1, time.Second, 1)
		time.Sleep(54 * time.Minute)
		i.expect("while it is fresh", 1, 0, 1)
		time.Sleep(2 * time.Minute)
		i.expect("near its end", 1, 0, 2)
		time.Sleep(2 * time.Second)
		i.expect("once renewed", 2, 0, 2)

		i.down.Store(true)
		time.Sleep(56 * time.Minute)
		i.expect("as an outage begins", 2, 0, 3)
		time.Sleep(2 * time.Second)
		i.expect("after a failed renewal", 2, 0, 3)
		time.Sleep(4 * time.Minute)
		i.expect("once it has ended", 0, time.Second, 4)
		i.expect("just after a failure", 0, 0, 4)
		i.down.Store(false)
		time.Sleep(retryAfter)
		i.expect("after the outage", 5, time.Second, 5)
	})
}

func TestRefusalsReplaceACredentialOnceInAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := newIssuer(t)
		i.expect("at first", 1, time.Second, 1)
		var refused sync.WaitGroup
		for range 10 {
			refused.Go(func() {
				if i.replace(t.Context()); i.last().value != 2 {
					t.Error("a refused caller would send the same again")
				}
			})
		}
		synctest.Wait()
		i.expect("for other clusters meanwhile", 1, 0, 2)
		refused.Wait()
		i.replace(t.Context())
		i.expect("after another refusal", 2, 0, 2)

		time.Sleep(replaceEvery)
		i.down.Store(true)
		i.replace(t.Context())
		i.expect("when no other can be had", 2, 0, 3)
	})
}
