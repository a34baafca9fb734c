// Package store holds all of the service's SQL, for SQLite and MySQL.
//
// The cluster is the truth about what exists; the artifact rows here are an
// index of it. Replicas meet nowhere but in these tables. Every write that a task
// makes is fenced by its Lease, and every write to the fleet index by its IndexLease.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/clouddriver/clouddriver/internal/store/keyring"
)

// Options say which database to open.
type Options struct {
	// URL is sqlite://PATH or mysql://user:password@host:port/name.
	URL string
	// MigrationURL, if set, is the same database as a user who may change tables.
	MigrationURL string
	// EncryptionKey is 32 bytes in base64. When it is empty, a key is made once
	// and kept in the database.
	EncryptionKey string
	// PreviousEncryptionKey, if set, is the key that EncryptionKey replaces.
	PreviousEncryptionKey string
	Log                   *slog.Logger
}

// Store is safe for concurrent use.
type Store struct {
	*engine
	keys          *keyring.Keyring
	schemaVersion int64
	clock         clock
	readOnly      bool
	// anchor keeps a database in memory alive, which ends with its last connection.
	anchor *sql.Conn
}

// Open connects, and brings the schema up to date. Replicas may do so at once.
func Open(ctx context.Context, opts Options) (*Store, error) {
	e, err := connect(opts.URL, patience, opts.Log)
	if err != nil {
		return nil, err
	}
	s := &Store{engine: e, clock: clock{origin: time.Now()}}
	if err = s.checkServer(ctx); err == nil {
		err = s.explainWrite(ctx, s.migrate(ctx, opts))
	}
	if err == nil {
		err = s.loadKey(ctx, opts)
	}
	if err == nil {
		err = s.SyncClock(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", e.description, err), e.Close())
	}
	return s, nil
}

// Keys returns the key ring that the database was written with.
func (s *Store) Keys() *keyring.Keyring { return s.keys }

// Shared reports whether other replicas can reach the database.
func (s *Store) Shared() bool { return s.shared }

// SchemaVersion returns the number of the last migration.
func (s *Store) SchemaVersion() int64 { return s.schemaVersion }
