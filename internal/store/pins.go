package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Pins and removals keep a cleanup from deleting what a deploy binds.
//
// A deploy commits its pins and then calls Rescue. A cleanup commits its
// proposal and then calls Pinned. Each reads after it has written, so at least
// one sees the other: either the cleanup keeps the object, or the deploy
// withdraws the proposal, or the proposal is already final and the deploy plans
// again without the object. Both name objects by UID, which holds between
// accounts that share a cluster.

// ErrReserved says that another task has just taken a version number.
var ErrReserved = errors.New("another task has reserved that version")

// Pin is an object that an unfinished task needs.
type Pin struct {
	Namespace string        `db:"namespace" json:"namespace"`
	Kind      manifest.Kind `db:"kind" json:"kind"`
	Name      string        `db:"name" json:"name"`
	// UID is empty for an object that is yet to be created. Such a pin holds
	// that name in every cluster.
	UID string `db:"uid" json:"uid,omitempty"`
	// Family, if set, reserves Name for content with that Digest. It identifies
	// the unversioned name and its cluster.
	Family string `db:"family" json:"family,omitempty"`
	Digest string `db:"digest" json:"digest,omitempty"`
}

func addPins(ctx context.Context, tx *sqlx.Tx, l Lease, pins []Pin) error {
	rows := make([][]any, len(pins))
	for i, p := range pins {
		var family any
		if p.Family != "" {
			family = p.Family
		}
		rows[i] = []any{l.TaskID, p.Namespace, string(p.Kind), p.Name, p.UID, family, p.Digest}
	}
	err := insert(ctx, tx, "cd_pins (task_id, namespace, kind, name, uid, family, digest)", "", rows)
	if isDuplicate(err) {
		return ErrReserved
	}
	return err
}

func dropPins(ctx context.Context, tx *sqlx.Tx, l Lease) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM cd_pins WHERE task_id = ?`, l.TaskID)
	return err
}

// Rescue withdraws every proposal to remove those objects. It returns the UIDs
// for which that is too late.
func (s *Store) Rescue(ctx context.Context, uids []string) (doomed []string, err error) {
	proposed, err := listIn[string](ctx, s.engine, uids, `SELECT uid FROM cd_removals WHERE uid IN (?)`)
	if err != nil {
		return nil, err
	}
	if err := s.execIn(ctx, proposed, `DELETE FROM cd_removals WHERE final = 0 AND uid IN (?)`); err != nil {
		return nil, err
	}
	return listIn[string](ctx, s.engine, proposed, `SELECT uid FROM cd_removals WHERE final = 1 AND uid IN (?)`)
}

// ProposeRemoval announces that the task is about to examine those objects.
func (s *Store) ProposeRemoval(ctx context.Context, l Lease, uids []string) error {
	var rows [][]any
	for _, uid := range slices.Sorted(slices.Values(uids)) {
		rows = append(rows, []any{uid, l.TaskID, 0, time.Now().UnixMilli()})
	}
	return s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		return s.upsert(ctx, tx, "cd_removals (uid, task_id, final, created_at)", "final = final", rows)
	})
}

// Pinned returns an unfinished task that needs the object, or "".
func (s *Store) Pinned(ctx context.Context, ref manifest.Ref, uid string) (taskID string, err error) {
	ids, err := list[string](ctx, s.engine,
		`SELECT task_id FROM cd_pins WHERE namespace = ? AND name = ? AND kind = ? AND (uid = ? OR uid = '') LIMIT 1`,
		ref.Namespace, ref.Name, string(ref.Kind), uid)
	if len(ids) == 0 {
		return "", err
	}
	return ids[0], nil
}

// FinalizeRemoval commits the task to deleting the object, unless a deploy has
// withdrawn the proposal. From then on no task binds the object.
func (s *Store) FinalizeRemoval(ctx context.Context, l Lease, uid string) (final bool, err error) {
	err = s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		matched, err := execCounting(ctx, tx, `UPDATE cd_removals SET final = 1 WHERE uid = ? AND task_id = ?`, uid, l.TaskID)
		final = matched == 1
		return err
	})
	return final, err
}

// CancelRemoval undoes FinalizeRemoval once the cluster has refused the delete.
func (s *Store) CancelRemoval(ctx context.Context, l Lease, uid string) error {
	return s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM cd_removals WHERE uid = ? AND task_id = ?`, uid, l.TaskID)
		return err
	})
}
