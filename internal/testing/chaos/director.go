package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

// roundSize is the number of operations for each fault of a process.
const roundSize = 34

// director hands operations to the pipelines, and times the faults between them.
type director struct {
	*system
	pipelines []*pipeline
	seed      uint64
	abort     context.CancelCauseFunc

	numbers chan int
	// underWay holds the start time of each unfinished operation, by its number.
	underWay sync.Map
}

// fault is one round's harm.
type fault struct {
	name string
	// strike runs beside the operations, and returns once what it broke runs again.
	strike func(ctx context.Context, victim *testbed.Replica) error
	// finish, if set, follows the round's last operation.
	finish func(context.Context) error
}

// run returns when that many operations have ended, or ctx has.
func (d *director) run(ctx context.Context, operations int) {
	d.numbers = make(chan int)
	var working sync.WaitGroup
	for _, p := range d.pipelines {
		working.Go(func() {
			for number := range d.numbers {
				d.check(p.operate(ctx, number, rand.New(rand.NewPCG(d.seed, uint64(number)))))
				d.underWay.Delete(number)
			}
		})
	}
	random := rand.New(rand.NewPCG(d.seed, ^uint64(0)))
	var deck []fault
	for first := 0; first < operations && ctx.Err() == nil; first += roundSize {
		if len(deck) == 0 {
			deck = d.shuffledFaults(random)
		}
		victim := d.replicas[random.IntN(len(d.replicas))]
		d.playRound(ctx, first, min(first+roundSize, operations), deck[0], victim)
		deck = deck[1:]
	}
	close(d.numbers)
	working.Wait()
}

func (d *director) check(err error) {
	if err != nil {
		d.abort(err)
	}
}

// playRound sends the operations from first up to end, with a fault that comes
// while every pipeline is at work.
//
// By design a task fails once it has lost three replicas. To lose two it must sit
// out two leases, each with at least two thirds left, so no fault comes while an
// operation is that old.
func (d *director) playRound(ctx context.Context, first, end int, harm fault, victim *testbed.Replica) {
	middle := first + roundSize/2
	// Most of the waiting is done here, where it leaves the fault no idle pipelines.
	d.awaitOlderThan(ctx, lease)
	d.dispatch(first, min(middle, end))
	if end <= middle {
		return
	}
	d.awaitOlderThan(ctx, lease*4/3)
	var striking sync.WaitGroup
	striking.Go(func() { d.check(harm.strike(ctx, victim)) })
	d.dispatch(middle, end)
	striking.Wait()
	if harm.finish != nil && ctx.Err() == nil {
		d.check(harm.finish(ctx))
	}
	d.injected.add(harm.name)
}

func (d *director) dispatch(first, end int) {
	for number := first; number < end; number++ {
		d.underWay.Store(number, time.Now())
		d.numbers <- number
	}
}

// awaitOlderThan returns once no unfinished operation has that age.
func (d *director) awaitOlderThan(ctx context.Context, age time.Duration) {
	anyOld := func() bool {
		for _, started := range d.underWay.Range {
			if time.Since(started.(time.Time)) >= age {
				return true
			}
		}
		return false
	}
	for anyOld() {
		if poll.Sleep(ctx, 10*time.Millisecond) != nil {
			return
		}
	}
}

// shuffledFaults returns every kind, so that a short run meets them all.
func (d *director) shuffledFaults(random *rand.Rand) []fault {
	restore := &restore{director: d, random: random}
	deck := []fault{
		{name: "kill -9", strike: kill}, {name: "kill -9", strike: kill}, {name: "kill -9", strike: kill},
		{name: "SIGSTOP", strike: freeze},
		{name: "SIGTERM", strike: terminate},
		{name: "MySQL restart", strike: func(ctx context.Context, _ *testbed.Replica) error { return d.sql.Restart(ctx) }},
		{name: "backup restored", strike: restore.takeBackup, finish: restore.finish},
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func kill(ctx context.Context, r *testbed.Replica) error {
	r.Kill()
	return r.Start(ctx)
}

func freeze(ctx context.Context, r *testbed.Replica) error {
	if err := r.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return errors.Join(poll.Sleep(ctx, lease*3/2), r.Signal(syscall.SIGCONT))
}

func terminate(ctx context.Context, r *testbed.Replica) error {
	if err := shutDown(r); err != nil {
		return err
	}
	return r.Start(ctx)
}

func shutDown(r *testbed.Replica) error {
	if err := r.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return r.Wait()
}
