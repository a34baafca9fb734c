package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/revision"
)

// undo selects what a revision replaced, if the account still leads to where that happened.
func (c *choice) undo(ctx context.Context, id string) (revision.Selection, error) {
	selection, err := c.Undo(id)
	if err != nil {
		return selection, err
	}
	undone := c.Revisions[slices.IndexFunc(c.Revisions, func(r *revision.Revision) bool { return r.ID == id })]
	objects := lastingObjects(undone)
	if len(objects) == 0 {
		objects = lastingObjects(selection.Revisions...)
	}
	if len(objects) == 0 {
		return selection, nil
	}
	found, err := c.hasAny(ctx, objects)
	if err != nil {
		return selection, fmt.Errorf("cannot tell what account %s runs: %w", c.Account, err)
	}
	if !found {
		return selection, fault.New(fault.Conflict, "%s cannot be taken back: its objects have been deleted or replaced, "+
			"or account %s now leads to another cluster; to go back all the same, name a revision or a release", undone, c.Account)
	}
	return selection, nil
}

// lastingObjects returns the written objects that are not expected to go by themselves.
func lastingObjects(revisions ...*revision.Revision) (objects []revision.Object) {
	for _, r := range revisions {
		for _, o := range r.Objects {
			if o.Written() && !o.Transient && !o.Left.Expires {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// hasAny reports whether the cluster has one of those very objects. A revision names no
// cluster, but no other has an object with the same UID.
func (c *choice) hasAny(ctx context.Context, objects []revision.Object) (bool, error) {
	var unknown error
	for _, o := range objects {
		live, _, err := c.read(ctx, c.Account, o.Ref())
		switch {
		case live != nil && string(live.GetUID()) == o.Left.UID:
			return true, nil
		case fault.Is(err, fault.Unavailable):
			return false, err
		case !fault.Is(err, fault.NotFound):
			unknown = cmp.Or(unknown, err)
		}
	}
	return false, unknown
}
