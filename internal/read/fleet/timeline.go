package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Event is one line of a timeline, with its place there.
type Event struct {
	apiv1.Event
	Key EventKey
}

// EventKey orders events by their time in epoch milliseconds, and then by what they are of.
type EventKey struct {
	At int64
	Of string
}

func (k EventKey) compare(other EventKey) int {
	return cmp.Or(cmp.Compare(k.At, other.At), cmp.Compare(k.Of, other.Of))
}

// Timeline returns up to limit events from before a key, which may be nil, newest first: what was
// done through this service, and what was seen in the clusters. It is of an object, which needs
// one account, or else of the query's application.
func (f *Fleet) Timeline(ctx context.Context, q Query, object manifest.Ref, before *EventKey, limit int) ([]Event, index.Coverage, error) {
	if object.Name == "" && q.Application == "" || object.Name != "" && len(q.Accounts) != 1 {
		return nil, nil, fault.New(fault.Invalid, "a timeline needs an application, or an object and its one account")
	}
	r, err := f.readWorkloads(ctx, q, "")
	if err != nil || len(r.coverage) == 0 {
		return nil, nil, err
	}
	before = cmp.Or(before, &EventKey{At: f.Index.Store.Now().Add(time.Hour).UnixMilli()})
	t := &timeline{reading: r, object: object, before: *before, limit: limit}
	if object.Name != "" {
		if t.object, err = locate(r.coverage[0], object, q.Namespace); err != nil {
			return nil, nil, err
		}
	}
	done, err := t.fromRevisions(ctx, f.Cleaner.Store)
	if err != nil {
		return nil, nil, err
	}
	seen, err := t.fromIndex(ctx, f.Index.Store)
	events := append(done, seen...)
	slices.SortFunc(events, func(a, b Event) int { return b.Key.compare(a.Key) })
	return events[:min(len(events), limit)], r.coverage, err
}

// locate gives an object its namespace, and its kind the cluster's spelling.
func locate(a index.Account, object manifest.Ref, namespace string) (manifest.Ref, error) {
	client, err := a.Client()
	if err != nil {
		return object, err
	}
	object.Kind, object.Namespace = a.Spelling(object.Kind), cmp.Or(namespace, client.Namespace())
	if api, builtin := object.Kind.API(); builtin && !api.Namespaced {
		object.Namespace = ""
	}
	return object, nil
}

type timeline struct {
	*reading
	object manifest.Ref
	before EventKey
	limit  int
}

func (t *timeline) shows(account, application string, key EventKey) bool {
	return t.accounts[account] != nil && t.Caller.CanSee(account, application) && key.compare(t.before) < 0
}

func (t *timeline) isAbout(ref manifest.Ref) bool {
	if t.object.Name == "" {
		return t.takesNamespace(ref.Namespace)
	}
	return ref.Kind.Is(t.object.Kind) && ref.Namespace == t.object.Namespace &&
		(ref.Name == t.object.Name || plainName(ref.Name) == t.object.Name)
}

// fromRevisions returns the newest events among the revisions.
func (t *timeline) fromRevisions(ctx context.Context, db *store.Store) (events []Event, _ error) {
	filter := store.RevisionFilter{Application: t.Application, Until: store.Time(t.before.At), Limit: t.limit}
	if len(t.coverage) == 1 {
		filter.Account = t.coverage[0].Name
	}
	if t.object.Name != "" {
		filter.Term = revision.ChangedTerm(filter.Account, t.object)
	}
	for len(events) < t.limit {
		rows, err := db.Revisions(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if key := (EventKey{acceptedAt(row), row.ID}); t.shows(row.Account, row.Application, key) {
				r, err := revision.Decode(row)
				if err != nil {
					return nil, err
				}
				hidden := slices.ContainsFunc(r.Applications(), func(application string) bool {
					return !t.Caller.CanSee(r.Account, application)
				})
				if !hidden && slices.ContainsFunc(r.Objects, func(o revision.Object) bool { return t.isAbout(o.Ref()) }) {
					events = append(events, Event{t.eventOfRevision(r), key})
				}
			}
		}
		if len(rows) < filter.Limit {
			break
		}
		filter.Before = rows[len(rows)-1].ID
	}
	return events, nil
}

// acceptedAt is the time in a revision's id, by which the store orders them.
func acceptedAt(r store.Revision) int64 {
	id, err := uuid.Parse(r.TaskID())
	if err != nil {
		return r.CreatedAt
	}
	return time.Unix(id.Time().UnixTime()).UnixMilli()
}

func (t *timeline) eventOfRevision(r *revision.Revision) apiv1.Event {
	view := r.API()
	event := apiv1.Event{
		At: store.Time(acceptedAt(r.Revision)), Kind: apiv1.EventOperation,
		Account: r.Account, Application: r.Application, Images: view.Images,
		Operation: r.Operation, User: r.User, Execution: r.Execution,
		Revision: r.ID, Release: r.Release, Outcome: r.Outcome, Objects: []apiv1.Object{},
	}
	var said []string
	for _, o := range r.Objects {
		if o.Outcome != apiv1.Unchanged && o.Outcome != apiv1.Skipped && t.isAbout(o.Ref()) {
			event.Objects = append(event.Objects, o.Object)
			said = append(said, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", o.Ref().FullName(), o.Outcome, o.Reason), ": "))
		}
	}
	const mostSaid = 5
	if len(said) > mostSaid {
		said = append(said[:mostSaid], fmt.Sprintf("%d more", len(said)-mostSaid))
	}
	event.Summary = cmp.Or(strings.Join(said, "; "), "nothing changed")
	return event
}

// fromIndex returns the newest events of the index's history.
func (t *timeline) fromIndex(ctx context.Context, db *store.Store) (events []Event, _ error) {
	filter := store.StretchFilter{WorkloadFilter: t.filter(), Object: t.object, Until: t.before.At}
	for filter.Limit = t.limit; ; filter.Limit *= 4 {
		stretches, err := db.Stretches(ctx, filter)
		if err != nil {
			return nil, err
		}
		events = nil
		for _, s := range stretches {
			key := EventKey{s.BeganAt, s.Account + " " + s.Ref().String()}
			if !t.shows(s.Account, s.Application, key) || !t.isAbout(s.Ref()) || t.accounts[s.Account].CheckNamespace(s.Namespace) != nil {
				continue
			}
			event, err := eventOfStretch(s)
			if err != nil {
				return nil, err
			}
			if event.Kind != "" {
				events = append(events, Event{event, key})
			}
		}
		if len(stretches) < filter.Limit {
			return events, nil
		}
		// The last millisecond may have more than was read.
		oldest := stretches[len(stretches)-1].BeganAt
		events = slices.DeleteFunc(events, func(e Event) bool { return e.Key.At == oldest })
		if len(events) >= t.limit {
			return events, nil
		}
	}
}

// eventOfStretch gives no kind to what a revision says already, or to what is not worth a line.
func eventOfStretch(s store.Stretch) (apiv1.Event, error) {
	stored, err := summary.WorkloadOf(s.IndexRow)
	if err != nil {
		return apiv1.Event{}, err
	}
	w, cause := describe(stored, false), cmp.Or(stored.Cause, &summary.Cause{})
	event := apiv1.Event{
		At: store.Time(s.BeganAt), Account: s.Account, Application: w.Application, Objects: []apiv1.Object{w.Object}, Images: []string{},
	}
	name, images := s.Ref().FullName(), w.Images
	switch {
	case s.Kind == manifest.Pod || s.Kind.Can(manifest.RunsOnce):
	case s.Text == "":
		event.Kind, event.Summary = apiv1.EventGone, name+" has gone"
	case cause.Outside:
		event.Kind, event.Tool = apiv1.EventOutside, stored.Writer
		event.Summary = fmt.Sprintf("%s was changed outside this service, and wants %s", name, w.Tag)
	case len(cause.Configs) > 0:
		event.Kind = apiv1.EventConfig
		event.Summary = fmt.Sprintf("the content of %s changed, which %s uses", cause.Configs[0].In(s.Namespace).FullName(), name)
	case cause.Pods || cause.First && len(w.Running) > 0:
		var tags []string
		images = nil
		for _, running := range w.Running {
			if running.Ready > 0 && !running.Disabled {
				tags = append(tags, running.Tag)
				images = append(images, running.Images...)
			}
		}
		event.Kind = apiv1.EventRunning
		event.Summary = name + " serves " + cmp.Or(strings.Join(slices.Compact(tags), " and "), "nothing")
	}
	for _, image := range images {
		if !slices.Contains(event.Images, image.Image) {
			event.Images = append(event.Images, image.Image)
		}
	}
	return event, nil
}
