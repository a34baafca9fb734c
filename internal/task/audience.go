package task

import (
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// audience is the part of a report that says who may read it.
type audience struct {
	// Judged is false in a report from before there was an audience.
	Judged bool `json:"judged,omitempty"`
	// Applications are those of the task's objects.
	Applications []string         `json:"applications,omitempty"`
	Claims       ownership.Claims `json:"claims,omitempty"`
	// Picked says that the task has chosen objects which its sender did not name.
	Picked bool `json:"picked,omitempty"`
	// Named are the names that its sender gave.
	Named []string `json:"named,omitempty"`
}

func (a audience) merge(other audience) audience {
	return audience{
		Judged: true, Applications: union(a.Applications, other.Applications), Claims: a.Claims.Merge(other.Claims),
		Picked: a.Picked || other.Picked, Named: slices.Concat(a.Named, other.Named),
	}
}

func union(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

func refOf(o apiv1.Object) manifest.Ref {
	return manifest.Ref{Kind: manifest.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}
}

// audienceOf judges a report. If its task names an application, what the task has
// only left alone is masked, and does not hide it from that application's readers.
func audienceOf(r report, named string, ledger *ownership.Ledger) (a audience) {
	var texts []string
	r.rewrite(func(text string) string {
		texts = append(texts, text)
		return text
	})
	a.Claims = ledger.Claims(texts...)
	owners := map[string]bool{}
	for _, c := range r.Changes {
		if leftAlone := c.Outcome == apiv1.Kept || c.Outcome == apiv1.Skipped || c.Outcome == apiv1.Dropped; named == "" || !leftAlone {
			owners[ledger.Owner(refOf(c.Object))] = true
		}
	}
	a.Applications = slices.Collect(maps.Keys(owners))
	// An object's readers see what it refers to in its manifest, and so may learn of its versions.
	users := map[string][]string{}
	for _, b := range r.Bindings {
		for _, name := range []string{b.Name, b.Reference} {
			users[name] = append(users[name], ledger.Owner(refOf(b.Consumer)), named)
		}
	}
	for name := range a.Claims {
		for _, spelling := range ownership.Spellings(name) {
			for _, user := range users[spelling] {
				a.Claims.Add(name, user)
			}
		}
	}
	return a
}

// rewrite returns a copy with each text that may hold a name changed.
func (r report) rewrite(change func(string) string) report {
	r.History = slices.Clone(r.History)
	r.Changes = slices.Clone(r.Changes)
	r.Bindings = slices.Clone(r.Bindings)
	r.Warnings = slices.Clone(r.Warnings)
	each := func(texts ...*string) {
		for _, text := range texts {
			*text = change(*text)
		}
	}
	for i := range r.History {
		each(&r.History[i].Status)
	}
	for i := range r.Changes {
		each(&r.Changes[i].Name, &r.Changes[i].Reason)
	}
	for i := range r.Bindings {
		b := &r.Bindings[i]
		each(&b.Consumer.Name, &b.Name, &b.Reference, &b.Reason)
	}
	for i := range r.Warnings {
		each(&r.Warnings[i])
	}
	each(&r.Error)
	return r
}

// PicksObjects says that the operation chooses its own objects, whose names its sender
// may then learn only as any reader may.
func (r *Run) PicksObjects() { r.attempt.journal.write(func(to *report) { to.Picked = true }) }

// Ledger returns whose the objects are that the task has met.
func (r *Run) Ledger() *ownership.Ledger { return &r.attempt.journal.ledger }

// For returns the task as a caller may see it, or nil if they may not. That takes READ on
// its account and on all of its applications. Whoever may start a task may also follow it,
// though WRITE implies no READ. Either way, the names of other applications are masked.
func (r *Record) For(caller *auth.Caller) *Record {
	if caller.SeesAll() {
		return r
	}
	t := r.task
	mayRead := func(application string) bool { return caller.CanSee(t.Account, application) }
	unreadable := func(application string) bool { return !mayRead(application) }
	sent := t.User == caller.User && caller.CanAccount(t.Account, auth.Write)
	applications := union([]string{t.Application}, r.report.Applications)
	if !sent && (unreadable("") || slices.ContainsFunc(applications, unreadable)) {
		return nil
	}
	if !sent && len(applications) == 0 && (!r.report.Judged || t.State != apiv1.TaskSucceeded) {
		return &Record{task: t, report: r.report.withheld(), masked: true}
	}
	mask := r.report.Claims.Mask(mayRead)
	if sent {
		r.unmaskOwn(mask)
	}
	shown := *r
	if len(mask) > 0 {
		shown.report, shown.masked = r.report.rewrite(mask.Apply), t.State == apiv1.TaskFailed
	}
	shown.report.Applications = slices.DeleteFunc(slices.Clone(r.report.Applications), unreadable)
	return &shown
}

// Outline returns the task without its objects and its error's text. An account manager
// sees that much of a removed account's tasks, whoever may read their applications.
func (r *Record) Outline() *Record {
	outline := &Record{task: r.task, masked: true}
	if r.report.Error != "" {
		outline.report.Error = "the reason is not shown, since the task's account has been removed"
	}
	return outline
}

// unmaskOwn leaves the sender the names that they gave.
func (r *Record) unmaskOwn(mask ownership.Mask) {
	delete(mask, r.task.Application)
	for _, name := range r.report.Named {
		delete(mask, name)
	}
	if r.report.Picked {
		return
	}
	for _, c := range r.report.Changes {
		for _, name := range ownership.Spellings(c.Name) {
			delete(mask, name)
		}
	}
	for _, b := range r.report.Bindings {
		delete(mask, b.Consumer.Name)
		delete(mask, b.Name)
		delete(mask, b.Reference)
	}
}

// withheld is all that others see of a task whose objects may be any application's.
func (r report) withheld() (bare report) {
	if r.Error != "" {
		bare.Error = "the reason is for its sender and for admins, since the task's application is not known"
	}
	return bare
}

// Names says which objects the request names, which its sender knows whatever becomes of them.
func (r *Run) Names(refs []manifest.Ref) {
	var names []string
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	r.attempt.journal.write(func(to *report) { to.Named = append(slices.Clip(to.Named), names...) })
}
