package revision

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// state is the content of each object in a cluster, by name.
type state map[string]string

func (s state) after(revisions ...*Revision) state {
	next := maps.Clone(s)
	for _, r := range revisions {
		for _, o := range r.Objects {
			next[o.Name] = o.Content
		}
	}
	return next
}

func (s state) with(selection Selection) state {
	next, only := maps.Clone(s), selection.Only()
	for _, r := range selection.Revisions {
		for _, o := range r.Objects {
			if only == nil || slices.Contains(only, o.Key()) {
				next[o.Name] = o.Content
			}
		}
	}
	return next
}

const wholeRelease = "web=0 api=0 db=0 route=0 conf=0"

// partOf returns a deploy of some of the objects, with a workload among them. It gives some the content n.
func partOf(now state, n int, random *rand.Rand) (line string) {
	workload := []string{"web", "api", "db"}[random.IntN(3)]
	for _, name := range slices.Sorted(maps.Keys(now)) {
		switch {
		case name != workload && random.IntN(2) == 0:
		case random.IntN(3) == 0:
			line += fmt.Sprintf(" %s=%s", name, now[name])
		default:
			line += fmt.Sprintf(" %s=%d", name, n)
		}
	}
	return line
}

func contentOf(line string) *Revision { return historyOf(line).Revisions[0] }

func TestAPromotionOfPartialDeploysUnderOneLabelGivesAllThatRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lines := []string{"label:a " + wholeRelease}
		now := state{}.after(contentOf(wholeRelease))
		for n := 1; n < 6; n++ {
			lines = append(lines, "label:a"+partOf(now, n, random))
			now = now.after(contentOf(lines[n]))
			h := historyOf(lines...)
			for _, choose := range []func() (Selection, error){h.Current, h.Labelled} {
				selection, err := choose()
				if got := (state{}).with(selection); err != nil || !maps.Equal(got, now) {
					t.Fatalf("after %q it gives %v, %v; want %v", lines, got, err, now)
				}
			}
		}
	}
}

func TestEachRollbackOfPartialDeploysGivesWhatRanBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		lines := []string{wholeRelease}
		states := []state{state{}.after(contentOf(wholeRelease))}
		for n := 1; n < 14; n = len(lines) {
			last := len(states) - 1
			if random.IntN(6) == 0 {
				lines = append(lines, "failed"+partOf(states[last], n, random))
				h := historyOf(lines...)
				selection, err := h.Undo(h.Revisions[0].ID)
				if got := states[last].after(h.Revisions[0]).with(selection); err != nil || !maps.Equal(got, states[last]) {
					t.Fatalf("after %q an undo gives %v, %v; want %v", lines, got, err, states[last])
				}
				lines = append(lines, rollbackTo(selection))
				continue
			}
			if last == 0 || random.IntN(5) > 1 {
				lines = append(lines, partOf(states[last], n, random))
				if next := states[last].after(contentOf(lines[n])); !maps.Equal(next, states[last]) {
					states = append(states, next)
				}
				continue
			}
			selection, err := historyOf(lines...).Previous()
			if got := states[last].with(selection); err != nil || !maps.Equal(got, states[last-1]) {
				t.Fatalf("after %q it gives %v, %v; want %v", lines, got, err, states[last-1])
			}
			lines = append(lines, rollbackTo(selection))
			states = states[:last]
			promotion, err := historyOf(lines...).Current()
			if got := states[last-1].with(promotion); err != nil || !maps.Equal(got, states[last-1]) {
				t.Fatalf("after %q a promotion gives %v, %v; want a part of %v", lines, got, err, states[last-1])
			}
		}
	}
}

func rollbackTo(selection Selection) string {
	var ids []string
	for _, r := range selection.Revisions {
		ids = append(ids, r.ID)
	}
	line := "back:" + strings.Join(ids, ",")
	for name, content := range (state{}).with(selection) {
		line += " " + name + "=" + content
		if selection.Only() != nil {
			line += " only:" + name
		}
	}
	return line
}
