package observe

import (
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/kube"
)

func TestALoginIsTriedWithinFiveMinutesInAFleetOfAnySize(t *testing.T) {
	now := time.Now()
	for accounts, want := range map[int64]time.Duration{1: 30 * time.Second, 100: 100 * time.Second, 1000: 5 * time.Minute} {
		o := &observer{Observers: &Observers{}, client: &kube.Client{}, greeted: now, scope: scope{discovered: now}}
		o.fleetSize.Store(accounts)
		if got := o.nextDue().Sub(now); got != want {
			t.Errorf("among %d accounts: after %s, want %s", accounts, got, want)
		}
	}
}
