package gitarchive

import (
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// Budget bounds the memory of all the fetches that share it.
type Budget struct {
	limit int64
	used  atomic.Int64
	// indexing admits two at a time: go-git's parser has a large cache of its
	// own, which the budget cannot count.
	indexing chan struct{}
}

// NewBudget returns a budget of that many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit, indexing: make(chan struct{}, 2)} }

// lease is one fetch's part of a budget. It fails rather than waits, since two
// half-fetched packs could wait for each other for ever.
type lease struct {
	budget *Budget
	taken  int64
}

func (l *lease) take(n int64) error {
	b := l.budget
	if n < 0 || n > b.limit-l.taken {
		return fault.New(fault.TooLarge,
			"the repository needs more than the %d bytes of memory that git fetches may use", b.limit)
	}
	if b.used.Add(n) > b.limit {
		b.used.Add(-n)
		return fault.New(fault.Unavailable, "other git fetches are using the %d bytes of memory that they share", b.limit)
	}
	l.taken += n
	return nil
}

func (l *lease) release() {
	l.budget.used.Add(-l.taken)
	l.taken = 0
}
