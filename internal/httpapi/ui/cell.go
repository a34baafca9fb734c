package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// run is the pods of a workload that run one release.
type run struct {
	Tag, Release, Version string
	Wanted, Disabled      bool
	Pods, Ready           int
}

// State is the class of the run's dot.
func (r run) State() string {
	switch {
	case r.Disabled:
		return "idle"
	case r.Ready == 0:
		return "failed"
	case r.Ready < r.Pods:
		return "progressing"
	}
	return "stable"
}

func runOf(r apiv1.Running) run {
	return run{r.Tag, r.Release, r.Version, r.Wanted, r.Disabled, r.Pods, r.Ready}
}

// addRun counts pods that look the same together, and keeps those that serve first.
func addRun(runs []run, more run) []run {
	i := slices.IndexFunc(runs, func(r run) bool {
		r.Pods = more.Pods
		r.Ready = more.Ready
		return r == more
	})
	if i < 0 {
		runs = append(runs, more)
	} else {
		runs[i].Pods += more.Pods
		runs[i].Ready += more.Ready
	}
	slices.SortStableFunc(runs, func(a, b run) int { return b.serving() - a.serving() })
	return runs
}

func (r run) serving() int {
	if r.Disabled {
		return -1
	}
	return r.Ready
}

// cell is one workload in one account. A page may hold 50,000, so it keeps only what it shows.
type cell struct {
	Account string
	apiv1.Object
	Health apiv1.Health
	Runs   []run
	// Wants is the template's tag, if no pod has the template.
	Wants string
	Drift []apiv1.DifferenceKind

	Hash, Floating, Missing, Edited, StaleConfig, PodsUnknown, LastSeen bool
}

func newCell(w apiv1.Workload) cell {
	c := cell{
		Account: w.Account, Object: w.Object, Health: w.Health, Wants: cmp.Or(w.Tag, "unknown"),
		Edited: w.Edited, PodsUnknown: w.RunningUnknown,
	}
	c.note(w.Images, w.Configs)
	for _, r := range w.Running {
		c.Runs = addRun(c.Runs, runOf(r))
		if r.Wanted {
			c.Wants = ""
		} else if !r.Disabled {
			c.note(r.Images, r.Configs)
		}
	}
	return c
}

func (c *cell) note(images []apiv1.Image, configs []apiv1.Config) {
	for _, image := range images {
		c.Hash = c.Hash || image.TagKind == apiv1.TagHash
		c.Floating = c.Floating || image.TagKind == apiv1.TagFloating
	}
	for _, config := range configs {
		c.Missing = c.Missing || config.Missing()
		c.Edited = c.Edited || config.Edited
		c.StaleConfig = c.StaleConfig || config.SupersededBy != ""
	}
}

// cellsOf follows the order of the group's workloads.
func cellsOf(g fleet.Group) []cell {
	cells := make([]cell, len(g.Workloads))
	for i, w := range g.Workloads {
		cells[i] = newCell(w)
		cells[i].Drift = g.ByAccount[w.Account]
		_, cells[i].LastSeen = slices.BinarySearch(g.Stale, w.Account)
	}
	return cells
}

func (c cell) drifts(kind apiv1.DifferenceKind) bool { return slices.Contains(c.Drift, kind) }

func (c cell) failed() bool { return c.Health == apiv1.HealthFailed }

type mark struct{ Class, Text string }

// Marks returns what deserves a look, the worst first.
func (c cell) Marks() (marks []mark) {
	add := func(applies bool, class, text string) {
		if applies {
			marks = append(marks, mark{class, text})
		}
	}
	unfinished := c.drifts(apiv1.RolloutUnfinished) && !c.failed()
	add(c.failed(), "bad", "failed")
	add(c.Missing, "bad", "missing config")
	add(unfinished, "warn", "unfinished rollout")
	add(c.drifts(apiv1.ImageDiffers), "warn", "image drift")
	add(c.drifts(apiv1.ConfigDiffers), "warn", "config drift")
	add(c.Edited, "warn", "edited by hand")
	add(c.StaleConfig, "warn", "stale config")
	add(c.Hash, "odd", "hash tag")
	add(c.Floating, "odd", "floating tag")
	add(c.Health == apiv1.HealthPaused, "paused", "paused")
	add(c.Health == apiv1.HealthProgressing && !unfinished, "progressing", "progressing")
	add(c.PodsUnknown, "plain", "pods unknown")
	add(c.LastSeen, "plain", "last seen")
	return marks
}

// Tone is the class of the cell's background.
func (c cell) Tone() string {
	switch {
	case c.failed() || c.Missing:
		return "bad"
	case len(c.Drift) > 0 || c.Edited || c.StaleConfig:
		return "warn"
	}
	return ""
}

func (c cell) troubled() bool { return c.Tone() != "" || c.Hash || c.Floating }

func troubledFirst(a, b cell) int { return countOf(b.troubled()) - countOf(a.troubled()) }

// serves names the tags of the pods that are ready for traffic or, if there are no pods, the template's.
func (c cell) serves() string {
	if len(c.Runs) == 0 {
		return c.Wants
	}
	var tags []string
	for _, r := range c.Runs {
		if r.serving() > 0 {
			tags = append(tags, r.Tag)
		}
	}
	slices.Sort(tags)
	return cmp.Or(strings.Join(slices.Compact(tags), " + "), "nothing")
}

// detail is a workload on a page that has room for all of it.
type detail struct {
	apiv1.Workload
	Cell cell
}

// podTemplate is the images and config of some pods, or of none.
type podTemplate struct {
	Account, Namespace string
	// Run is nil for a template that no pod has.
	Run      *run
	Images   []apiv1.Image
	Configs  []apiv1.Config
	Services []string
}

// Templates returns what the pods run, and then what is wanted if that is something else.
func (d detail) Templates() (all []podTemplate) {
	for _, r := range d.Running {
		all = append(all, podTemplate{d.Account, d.Namespace, new(runOf(r)), r.Images, r.Configs, r.Services})
	}
	if d.Cell.Wants != "" {
		all = append(all, podTemplate{Account: d.Account, Namespace: d.Namespace, Images: d.Images, Configs: d.Configs})
	}
	return all
}

func kindOf(artifactType string) string { return string(manifest.KindOfArtifact(artifactType)) }
