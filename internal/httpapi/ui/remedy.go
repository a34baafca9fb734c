package ui

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Trouble is what is wrong with an object now, as its cluster has just said.
type Trouble struct {
	apiv1.Object
	// Health is empty if the object could not be read, and Message then says why.
	Health  apiv1.Health
	Message string
	Pods    []string
	// Undoable says that it has had another spec, and that its present one is at fault.
	Undoable bool
}

// Diagnosis is what is wrong in one account, and what could be gone back to.
type Diagnosis struct {
	Account  string
	Troubles []Trouble
	// Good are the revisions that the one at fault replaced.
	Good []apiv1.Revision
	// EditedSince is the revision that a workload has been changed from by hand, or nil.
	EditedSince *apiv1.Revision
	// Stale is config that a newer version has superseded.
	Stale []apiv1.Object
}

type remedy struct {
	Does string
	// Words are those of a command, quoted for a shell.
	Words []string
}

// Remedies returns the commands that would help, the likeliest first.
func (d Diagnosis) Remedies() (remedies []remedy) {
	add := func(does string, words ...string) {
		words = slices.Concat([]string{"clouddriver"}, words, []string{"--account", d.Account})
		remedies = append(remedies, remedy{does, quoted(words)})
	}
	for _, t := range d.Troubles {
		if t.Health == apiv1.HealthPaused {
			add("Let the rollout go on", target("resume", t.Object)...)
		}
	}
	if r := d.EditedSince; r != nil {
		add("Take back what was edited by hand", "rollback", "--app", r.Application, "--to", r.ID)
	}
	for _, r := range d.Good {
		add("Go back to "+cmp.Or(r.Release, "the last good deploy")+", images and config together",
			"rollback", "--app", r.Application, "--to", r.ID)
	}
	for _, t := range d.Troubles {
		// A paused Deployment refuses an undo.
		if t.Undoable && t.Health != apiv1.HealthPaused && manifest.Kind(t.Kind).Can(manifest.RollsOut) {
			add("Give only "+t.Name+" its previous pod template", target("undo", t.Object)...)
		}
	}
	for _, config := range d.Stale {
		add("Move the users of "+config.Name+" to its current version", target("rebind", config)...)
	}
	return remedies
}

func target(verb string, o apiv1.Object) []string {
	if o.Namespace == "" {
		return []string{verb, o.Kind + "/" + o.Name}
	}
	return []string{verb, o.Kind + "/" + o.Name, "-n", o.Namespace}
}

var plainWord = regexp.MustCompile(`^[\w./:@-]+$`)

// quoted makes words safe to paste, since names come from whoever may write to a cluster.
func quoted(words []string) []string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return words
}
