package orca

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/hold"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const (
	// holdFor is the longest hold, which is also how long it can put off a cancel.
	holdFor = 4 * time.Second
	// worthHolding is the wait after which a few seconds no longer matter to a stage.
	worthHolding = 2 * time.Minute
	// sameRound is less than Orca's sleep between two rounds of reads.
	sameRound = 3 * time.Second
	// explainEvery bounds how often an object's pods are listed for its waiters.
	explainEvery = 15 * time.Second

	remembered   = 4096
	rememberFor  = 5 * time.Minute
	mostWarnings = 20
)

// Waits answers the stages that wait for an object. It holds a read back until
// the object has its verdict, and says why the pods give none.
type Waits struct {
	reader *Reader
	budget *hold.Budget
	// stages holds a *stage by Orca's execution id, and troubles a []trouble by object.
	stages, troubles *cache.LRUExpireCache
}

// NewWaits returns Waits that keep to the budget.
func NewWaits(reader *Reader, budget *hold.Budget) *Waits {
	return &Waits{reader, budget, cache.NewLRUExpireCache(remembered), cache.NewLRUExpireCache(remembered)}
}

// stage is what this replica has seen of one stage's wait.
type stage struct {
	mu sync.Mutex
	// toldToWait is when the stage was last told "not yet".
	began, toldToWait time.Time
	told              []string
}

func (w *Waits) stage(id string) *stage {
	s, known := w.stages.Get(id)
	if !known {
		s = &stage{began: time.Now()}
	}
	w.stages.Add(id, s, rememberFor)
	return s.(*stage)
}

// gainsByHold is false for the rest of a round that has had one "not yet": Orca
// will sleep whatever the other objects say, and holds would only add up.
func (s *stage) gainsByHold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.began) < worthHolding && time.Since(s.toldToWait) > sameRound
}

func (s *stage) tellToWait() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toldToWait = time.Now()
}

// newWarnings returns the troubles that the stage has not been told. Orca appends every
// warning to its context, and normal pods show symptoms too while they start.
func (s *stage) newWarnings(troubles []trouble) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings := []string{}
	lasting := time.Since(s.began) > 2*explainEvery
	for _, t := range troubles {
		if (t.isCause || lasting) && !slices.Contains(s.told, t.problem) && len(s.told) < mostWarnings {
			s.told = append(s.told, t.problem)
			warnings = append(warnings, t.String())
		}
	}
	return warnings
}

// follow returns the object once reached accepts it, or nil if that is not soon.
func (w *Waits) follow(ctx context.Context, s *stage, from *Reading, reached func(*manifest.Object) bool) *manifest.Object {
	if s.gainsByHold() && w.budget.Take(hold.Rollout) {
		defer w.budget.Release(hold.Rollout)
		held, cancel := context.WithTimeout(ctx, holdFor)
		defer cancel()
		if obj := from.client.Follow(held, from.target, from.obj.GetResourceVersion(), reached); obj != nil {
			return obj
		}
	}
	s.tellToWait()
	return nil
}

// Manifest answers a stage's wait for stability, starting from a reading and its description.
func (w *Waits) Manifest(ctx context.Context, stageID string, reading *Reading, m *spinnaker.Manifest) *spinnaker.Manifest {
	if isWell(m) {
		return m
	}
	s := w.stage(stageID)
	if !m.Status.Failed.State && !m.Status.Paused.State {
		later := w.follow(ctx, s, reading, func(obj *manifest.Object) bool {
			status := w.reader.Health.Of(obj, reading.related)
			return status.Stable.State || status.Failed.State
		})
		if later != nil {
			if related, err := relatedTo(ctx, reading.client, later); err == nil {
				reading.obj, reading.related = later, related
				m = w.reader.Describe(reading)
			}
		}
	}
	m.Warnings = s.newWarnings(w.explain(ctx, reading, m))
	return m
}

// Explain adds what is wrong with an object's pods to the message of its verdict.
func (w *Waits) Explain(ctx context.Context, reading *Reading, m *spinnaker.Manifest) {
	w.explain(ctx, reading, m)
}

func (w *Waits) explain(ctx context.Context, reading *Reading, m *spinnaker.Manifest) []trouble {
	if isWell(m) {
		return nil
	}
	verdict := &m.Status.Failed
	if !verdict.State {
		verdict = &m.Status.Stable
	}
	obj := reading.obj
	key := fmt.Sprint(m.Account, " ", obj.GetUID(), " ", obj.GetGeneration(), " ", m.Status.Failed.State)
	cached, known := w.troubles.Get(key)
	troubles, _ := cached.([]trouble)
	if !known {
		troubles = podTroubles(ctx, reading)
		w.troubles.Add(key, troubles, explainFor(troubles))
	}
	var causes []string
	for _, t := range troubles {
		if t.isCause || m.Status.Failed.State {
			causes = append(causes, t.String())
		}
	}
	if len(causes) > 0 {
		verdict.Message = strings.TrimSuffix(cmp.Or(verdict.Message, "Not stable"), ".") + ". " + strings.Join(causes, "; ")
	}
	return troubles
}

// explainFor has pods looked at again soon while no cause is known.
func explainFor(troubles []trouble) time.Duration {
	if slices.ContainsFunc(troubles, func(t trouble) bool { return t.isCause }) {
		return explainEvery
	}
	return explainEvery / 5
}

// Job answers a stage's wait for a Job. If the cluster is away it gives the state
// "Unknown", because after an error Orca sleeps for 25 s on one of its threads.
func (w *Waits) Job(ctx context.Context, stageID string, acct *account.Account, ref manifest.Ref) (*spinnaker.JobStatus, error) {
	status, err := w.job(ctx, stageID, acct, ref)
	if fault.Is(err, fault.Unavailable) {
		status = newJobStatus(acct, ref)
		status.JobState, status.Message = "Unknown", err.Error()
		return status, nil
	}
	return status, err
}

func (w *Waits) job(ctx context.Context, stageID string, acct *account.Account, ref manifest.Ref) (*spinnaker.JobStatus, error) {
	reading, err := w.reader.readJob(ctx, acct, ref)
	if err != nil {
		return nil, err
	}
	if jobState(reading.obj) == jobRunning {
		ended := func(job *manifest.Object) bool { return jobState(job) != jobRunning }
		reading.obj = cmp.Or(w.follow(ctx, w.stage(stageID), reading, ended), reading.obj)
	}
	return w.reader.describeJob(ctx, reading)
}
