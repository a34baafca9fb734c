package observe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWhichAccountsAnObserverTakes(t *testing.T) {
	of := func(observer string, n int) (all []assignment) {
		for i := range n {
			all = append(all, assignment{account: fmt.Sprint(observer, i), observer: observer, known: true, settled: true})
		}
		return all
	}
	with := func(all []assignment, change func(*assignment)) []assignment {
		for i := range all {
			change(&all[i])
		}
		return all
	}
	for name, tc := range map[string]struct {
		observers int
		all       []assignment
		taken     int
	}{
		"all, when alone":              {1, of("", 9), 9},
		"its share of the free":        {3, of("", 10), 4},
		"none, when it has its share":  {2, slices.Concat(of("me", 5), of("", 5)), 0},
		"what nobody else has taken":   {2, slices.Concat(of("me", 5), with(of("", 5), func(h *assignment) { h.overdue = true })), 5},
		"from one that has too many":   {3, of("a", 9), 3},
		"not for a difference of one":  {2, slices.Concat(of("me", 4), of("a", 5)), 0},
		"not another's only account":   {2, of("a", 1), 0},
		"none that it does not know":   {1, with(of("", 3), func(h *assignment) { h.known = false }), 0},
		"the free before another's":    {2, slices.Concat(of("a", 2), of("", 2)), 2},
		"none from one that is at par": {3, slices.Concat(of("a", 3), with(of("b", 6), func(h *assignment) { h.known = false })), 0},
	} {
		if taken := toTake("me", tc.observers, tc.all); len(taken) != tc.taken {
			t.Errorf("%s: it took %v", name, taken)
		}
	}
}

func TestObserversSettleOnEqualShares(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	for range 200 {
		observers, all := 1+random.IntN(5), make([]assignment, random.IntN(40))
		for i := range all {
			all[i] = assignment{account: fmt.Sprint(i), observer: []string{"", "0", fmt.Sprint(random.IntN(observers))}[random.IntN(3)], known: true}
		}
		for round := range 4 {
			for self := range observers {
				taken := toTake(fmt.Sprint(self), observers, all)
				if round == 3 && len(taken) > 0 {
					t.Fatalf("%d observers are still passing %v around", observers, taken)
				}
				for i := range all {
					if slices.Contains(taken, all[i].account) {
						all[i].observer = fmt.Sprint(self)
					}
				}
			}
		}
		counts := map[string]int{}
		for _, h := range all {
			counts[h.observer]++
		}
		for self := range observers {
			if counts[""] > 0 || counts[fmt.Sprint(self)] < len(all)/observers {
				t.Fatalf("%d observers ended with %v", observers, counts)
			}
		}
	}
}
