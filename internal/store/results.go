package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
)

// resultsPiece is how much of a task's stored results one reader holds.
const resultsPiece = 2 << 20

// Results returns a reader of the JSON that a finished task returned. It fetches
// a piece at a time, and holds no connection in between.
func (s *Store) Results(ctx context.Context, id string) (io.Reader, error) {
	r := &resultsReader{ctx: ctx, store: s, id: id}
	if err := r.fetch(); err != nil {
		return nil, err
	}
	if stored, isSplit := splitIn(r.buffer); isSplit {
		return unpacking(&splitReader{ctx: ctx, store: s, id: id, split: stored})
	}
	return unpacking(r)
}

type resultsReader struct {
	ctx   context.Context
	store *Store
	id    string
	// unread is the rest of buffer, which ends at fetched.
	buffer, unread []byte
	fetched        int
}

func (r *resultsReader) Read(into []byte) (int, error) {
	if len(r.unread) == 0 && len(r.buffer) == resultsPiece {
		if err := r.fetch(); err != nil {
			return 0, err
		}
	}
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *resultsReader) fetch() error {
	// Either engine loads the whole blob to cut a piece from it.
	if err := r.store.blobReads.Acquire(r.ctx, 1); err != nil {
		return err
	}
	defer r.store.blobReads.Release(1)
	err := withRetries(r.ctx, func(ctx context.Context) error {
		return r.store.reader.QueryRowContext(ctx, `SELECT SUBSTR(results, ?, ?) FROM cd_tasks WHERE id = ?`,
			r.fetched+1, resultsPiece, r.id).Scan(r)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return noSuchTask(r.id)
	}
	return err
}

// Scan takes the next piece into the buffer of the last.
func (r *resultsReader) Scan(value any) error {
	piece, _ := value.([]byte)
	r.buffer = append(r.buffer[:0], piece...)
	r.unread = r.buffer
	r.fetched += len(piece)
	return nil
}
