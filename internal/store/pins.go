package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Pins and removals keep a cleanup from deleting what a deploy binds.
//
// A deploy commits its pins and then calls WithdrawRemovals. A cleanup commits
// its proposal and then calls Pinners. Each reads after it has written, so at least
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
	// Content, if set, is the digest that the object must still have when the plan
	// is resumed. It is kept with the plan alone.
	Content string `db:"-" json:"content,omitempty"`
}

// PinOf returns the pin that holds a live object.
func PinOf(live *manifest.Object) Pin {
	pin := PinByName(manifest.RefOf(live))
	pin.UID = string(live.GetUID())
	return pin
}

// PinByName returns the pin for an object that is yet to be made, or cannot be read.
func PinByName(ref manifest.Ref) Pin {
	return Pin{Namespace: ref.Namespace, Kind: ref.Kind, Name: ref.Name}
}

// Ref returns what the pin holds.
func (p Pin) Ref() manifest.Ref {
	return manifest.Ref{Kind: p.Kind, Namespace: p.Namespace, Name: p.Name}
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

// Removal is a delete that can no longer be withdrawn.
type Removal struct {
	UID string `db:"uid"`
	// Confirmed says that the cluster has carried it out.
	Confirmed bool `db:"confirmed"`
}

// WithdrawRemovals withdraws every proposal to remove those objects. It returns the
// removals for which that is too late.
func (s *Store) WithdrawRemovals(ctx context.Context, uids []string) ([]Removal, error) {
	proposed, err := listIn[string](ctx, s.engine, uids, `SELECT uid FROM cd_removals WHERE uid IN (?)`)
	if err != nil {
		return nil, err
	}
	if err := s.execIn(ctx, proposed, `DELETE FROM cd_removals WHERE final = 0 AND uid IN (?)`); err != nil {
		return nil, err
	}
	return listIn[Removal](ctx, s.engine, proposed,
		`SELECT uid, MAX(confirmed) AS confirmed FROM cd_removals WHERE final = 1 AND uid IN (?) GROUP BY uid`)
}

// ForgetRemovals drops the removals of objects that have outlived them.
func (s *Store) ForgetRemovals(ctx context.Context, uids []string) error {
	return s.execIn(ctx, uids, `DELETE FROM cd_removals WHERE uid IN (?)`)
}

// ProposeRemoval announces that the task is about to examine those objects.
func (s *Store) ProposeRemoval(ctx context.Context, l Lease, uids []string) error {
	var rows [][]any
	for _, uid := range slices.Sorted(slices.Values(uids)) {
		rows = append(rows, []any{uid, l.TaskID, 0, s.Now().UnixMilli()})
	}
	return s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		return s.upsert(ctx, tx, "cd_removals (uid, task_id, final, created_at)", "final = final", rows)
	})
}

// Pinner is a pin, with the unfinished task that holds it.
type Pinner struct {
	Pin
	TaskID  string `db:"task_id"`
	Account string `db:"account"`
}

// Pinners maps the UID of each of those objects that is pinned to its pins.
func (s *Store) Pinners(ctx context.Context, objects []Pin) (map[string][]Pinner, error) {
	names, uids := map[string][]string{}, map[manifest.Ref]string{}
	for _, o := range objects {
		names[o.Namespace] = append(names[o.Namespace], o.Name)
		uids[o.Ref()] = o.UID
	}
	holders := map[string][]Pinner{}
	for namespace := range names {
		rows, err := listIn[Pinner](ctx, s.engine, names[namespace], `SELECT p.namespace, p.kind, p.name, p.uid, p.task_id, t.account
			FROM cd_pins p JOIN cd_tasks t ON t.id = p.task_id WHERE p.namespace = ? AND p.name IN (?)`, namespace)
		if err != nil {
			return nil, err
		}
		for _, h := range rows {
			if uid, asked := uids[h.Ref()]; asked && (h.UID == uid || h.UID == "") {
				holders[uid] = append(holders[uid], h)
			}
		}
	}
	return holders, nil
}

// FinalizeRemovals commits the task to deleting those objects, other than any
// whose proposal a deploy has withdrawn. From then on no task binds them. It
// returns the ones that are final.
func (s *Store) FinalizeRemovals(ctx context.Context, l Lease, uids []string) ([]string, error) {
	if err := s.changeRemovals(ctx, l, uids, `UPDATE cd_removals SET final = 1`); err != nil {
		return nil, err
	}
	return listIn[string](ctx, s.engine, uids, `SELECT uid FROM cd_removals WHERE final = 1 AND task_id = ? AND uid IN (?)`, l.TaskID)
}

// ConfirmRemovals records that the cluster has carried the deletes out.
func (s *Store) ConfirmRemovals(ctx context.Context, l Lease, uids []string) error {
	return s.changeRemovals(ctx, l, uids, `UPDATE cd_removals SET confirmed = 1`)
}

// CancelRemovals undoes FinalizeRemovals for deletes that were refused or never sent.
func (s *Store) CancelRemovals(ctx context.Context, l Lease, uids []string) error {
	return s.changeRemovals(ctx, l, uids, `DELETE FROM cd_removals`)
}

func (s *Store) changeRemovals(ctx context.Context, l Lease, uids []string, statement string) error {
	if len(uids) == 0 {
		return nil
	}
	return s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		return execInTx(ctx, tx, slices.Sorted(slices.Values(uids)), statement+` WHERE task_id = ? AND uid IN (?)`, l.TaskID)
	})
}
