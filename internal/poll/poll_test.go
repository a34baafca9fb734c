package poll

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var pauses = Backoff{First: time.Second, Longest: 5 * time.Second}

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	backoff := pauses
	for _, seconds := range []time.Duration{1, 2, 4, 5, 5} {
		most := seconds * time.Second
		if got := backoff.Next(); got < most/2 || got > most {
			t.Errorf("a pause of %s, want %s to %s", got, most/2, most)
		}
	}
}

func TestUntilEndsWithTheCauseOfItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := errors.New("too late")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, late)
		defer cancel()
		if err := Until(ctx, pauses, func() (bool, error) { return false, nil }); !errors.Is(err, late) {
			t.Errorf("got %v", err)
		}
	})
}

func TestRetryStopsAtASuccessALastingErrorOrItsLastTry(t *testing.T) {
	busy, broken := errors.New("busy"), errors.New("broken")
	for _, results := range [][]error{{nil}, {busy, nil}, {busy, broken}, {busy, busy, busy}} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := Retry(t.Context(), 3, pauses, func(err error) bool { return errors.Is(err, busy) }, func() error {
				tries++
				return results[tries-1]
			})
			if tries != len(results) || !errors.Is(err, results[tries-1]) {
				t.Errorf("%v: got %v after %d tries", results, err, tries)
			}
		})
	}
}

func TestEveryRunsAtOnceOnTimeAndWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		early := make(chan struct{})
		time.AfterFunc(13*time.Second, func() { early <- struct{}{} })
		began := time.Now()
		var ran []float64
		Every(ctx, 10*time.Second, early, func() { ran = append(ran, time.Since(began).Seconds()) })
		if want := []float64{0, 10, 13, 20}; !slices.Equal(ran, want) {
			t.Errorf("ran at %v, want %v", ran, want)
		}
	})
}
