// Package replica tells a replica its place among those that share its database.
// The answer is a few seconds old, so it may spread work but must not guard it.
package replica

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/store"
)

const (
	lookEvery     = time.Second
	announceEvery = 10 * time.Second
	// countsFor is how long a replica that was killed keeps its place.
	countsFor = 3 * announceEvery
)

// Place is a replica's position, from 0, among Count replicas.
type Place struct{ Rank, Count int }

// Share returns this place's part of a total. The parts of all places add up to it.
func (p Place) Share(total int) int {
	share := total / p.Count
	if p.Rank < total%p.Count {
		share++
	}
	return share
}

// Roster keeps one replica's place up to date.
type Roster struct {
	store *store.Store
	log   *slog.Logger
	// id sorts by the time of the start, so that a new replica comes last.
	id    string
	place atomic.Pointer[Place]
}

// NewRoster returns a roster on which this replica is alone until Run knows better.
func NewRoster(s *store.Store, log *slog.Logger) *Roster {
	r := &Roster{store: s, log: log, id: uuid.Must(uuid.NewV7()).String()}
	r.place.Store(&Place{Count: 1})
	return r
}

// Place returns the last known place.
func (r *Roster) Place() Place { return *r.place.Load() }

// Run has this replica count until ctx ends.
func (r *Roster) Run(ctx context.Context) {
	var announced time.Time
	poll.Every(ctx, lookEvery, nil, func() {
		if time.Since(announced) >= announceEvery {
			announced = time.Now()
			r.note(r.store.Announce(ctx, r.id, countsFor))
		}
		r.note(r.look(ctx))
	})
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	r.note(r.store.Withdraw(leaving, r.id))
}

func (r *Roster) look(ctx context.Context) error {
	ids, err := r.store.Replicas(ctx)
	if err != nil {
		return err
	}
	rank, listed := slices.BinarySearch(ids, r.id)
	place := Place{Rank: rank, Count: len(ids)}
	if !listed {
		place.Count++
	}
	r.place.Store(&place)
	return nil
}

// note stays quiet, since the task queue already warns of a database that is away.
func (r *Roster) note(err error) {
	if err != nil {
		r.log.Debug("cannot update the list of replicas", "error", err)
	}
}
