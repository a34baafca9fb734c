package request

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// EarlierRun is what an earlier run of the stage has left in Orca's context.
type EarlierRun struct {
	// Tasks are the ids of the results that Orca would prefer to a new one.
	Tasks []string
	// Stable are the objects that Orca will not wait for again.
	Stable []Waited
}

// Waited is an object as Orca's wait names it. Orca compares the exact text.
type Waited struct{ Location, Name string }

const (
	katoTasksKey = "kato.tasks"
	stableKey    = "stableManifests"

	mostStaleTasks = 100
	longestTaskID  = 255
)

// promotedKeys are those of a result of which Orca keeps the first that it finds.
var promotedKeys = []string{"manifests", "manifestNamesByNamespace", "boundArtifacts", "createdArtifacts"}

// katoTask is an entry of Orca's kato.tasks.
type katoTask struct {
	id               string
	promoted, failed bool
}

// staleTasks reads kato.tasks without building it. Orca owns the key, so whatever
// has another shape is passed over.
func (r *reader) staleTasks() (ids []string) {
	var failed []string
	r.eachItem(func() {
		switch t := r.katoTask(); {
		case t.id == "" || len(t.id) > longestTaskID || len(ids) > mostStaleTasks:
		case t.promoted:
			ids = append(ids, t.id)
		case t.failed && failed == nil:
			failed = []string{t.id}
		}
	})
	if ids == nil {
		// Deck shows the first failure, which would hide a new one.
		return failed
	}
	return ids
}

func (r *reader) katoTask() (t katoTask) {
	readResult := func(key string) {
		t.promoted = t.promoted || r.peek() != 'n' && slices.Contains(promotedKeys, key)
		r.raw()
	}
	r.eachMember(func(key string) {
		switch {
		case key == "id" && r.peek() == '"':
			t.id = r.unquote(r.raw())
		case key == "resultObjects":
			r.eachItem(func() { r.eachMember(readResult) })
		default:
			t.failed = t.failed || key == "exception"
			r.raw()
		}
	})
	return t
}

// eachItem has visit read each item of the next value, if that is a list.
func (r *reader) eachItem(visit func()) {
	if r.peek() != '[' {
		r.raw()
		return
	}
	for r.bracket(); r.more(); {
		visit()
	}
}

// eachMember has visit read each member of the next value, if that is an object.
func (r *reader) eachMember(visit func(key string)) {
	if r.peek() != '{' {
		r.raw()
		return
	}
	for r.bracket(); r.more(); {
		visit(r.unquote(r.raw()))
	}
}

func earlierRunOf(values map[string]any) (e EarlierRun) {
	e.Tasks, _ = values[katoTasksKey].([]string)
	for _, entry := range manifest.Maps(values, stableKey) {
		e.Stable = append(e.Stable, Waited{manifest.String(entry, "location"), manifest.String(entry, "manifestName")})
	}
	return e
}

// Check refuses a stage that has more stale results than can be replaced.
func (e EarlierRun) Check() error {
	if len(e.Tasks) > mostStaleTasks {
		return fault.New(fault.Invalid, "kato.tasks holds over %d earlier results, which Orca would act on; "+
			"run the pipeline afresh in place of restarting this stage", mostStaleTasks)
	}
	return nil
}
