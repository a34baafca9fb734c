package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/store/keyring"
)

// Foreign is what another Clouddriver's tables say about accounts.
type Foreign struct {
	// Accounts are Spinnaker's, and Providers go-clouddriver's.
	Accounts  []ForeignAccount
	Providers []ForeignProvider
}

// ForeignAccount is a row of Spinnaker's table "accounts".
type ForeignAccount struct {
	Name string `db:"id"`
	Type string `db:"type"`
	Body []byte `db:"body"`
}

// ForeignProvider is a row of go-clouddriver's table "kubernetes_providers",
// with what its other tables add.
type ForeignProvider struct {
	Name                    string   `db:"name"`
	Host                    string   `db:"host"`
	CAData                  string   `db:"ca_data"`
	TokenProvider           string   `db:"token_provider"`
	Namespace               string   `db:"namespace"`
	Namespaces, Read, Write []string `db:"-"`
}

// connectToRead neither creates nor converts a SQLite file.
func connectToRead(databaseURL string, log *slog.Logger) (*engine, error) {
	path, isFile := strings.CutPrefix(databaseURL, "sqlite://")
	if !isFile {
		return connect(databaseURL, patience, log)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return sqliteEngine(path, "file:"+(&url.URL{Path: path}).EscapedPath()+"?mode=ro&_pragma=busy_timeout(10000)")
}

func (e *engine) tables(ctx context.Context) ([]string, error) {
	if e.shared {
		return list[string](ctx, e, `SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()`)
	}
	return list[string](ctx, e, `SELECT name FROM sqlite_master WHERE type = 'table'`)
}

const whereToImportFrom = "--from names the other Clouddriver's database, and an install on Redis has none and needs no import"

// ReadForeign reads another Clouddriver's accounts as of one moment. It needs
// only the right to SELECT.
func ReadForeign(ctx context.Context, databaseURL string, log *slog.Logger) (found Foreign, err error) {
	e, err := connectToRead(databaseURL, log)
	if errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("open the database to import: %w; %s", err, whereToImportFrom)
	}
	if err != nil {
		return found, fmt.Errorf("open the database to import: %w", err)
	}
	defer func() {
		if err = errors.Join(err, e.Close()); err != nil {
			err = fmt.Errorf("read database %s: %w", e.description, err)
		}
	}()
	tables, err := e.tables(ctx)
	if err != nil {
		return found, err
	}
	java, golang := slices.Contains(tables, "accounts"), slices.Contains(tables, "kubernetes_providers")
	if !java && !golang {
		return found, errors.New("it has neither Spinnaker's table accounts nor go-clouddriver's table kubernetes_providers; " + whereToImportFrom)
	}
	// go-clouddriver rewrites a provider's rows one by one, and a provider that
	// was read without its permissions would be open to everyone.
	options := &sql.TxOptions{ReadOnly: true}
	if e.shared {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := e.reader.BeginTxx(ctx, options)
	if err != nil {
		return found, err
	}
	defer func() { _ = tx.Rollback() }()
	if java {
		err = tx.SelectContext(ctx, &found.Accounts, `SELECT id, type, body FROM accounts ORDER BY id`)
	}
	if golang && err == nil {
		found.Providers, err = readProviders(ctx, tx, tables)
	}
	return found, err
}

func readProviders(ctx context.Context, tx *sqlx.Tx, tables []string) (providers []ForeignProvider, err error) {
	err = tx.SelectContext(ctx, &providers, `SELECT name, COALESCE(host, '') AS host, COALESCE(ca_data, '') AS ca_data,
		COALESCE(token_provider, '') AS token_provider, COALESCE(namespace, '') AS namespace FROM kubernetes_providers ORDER BY name`)
	if err != nil {
		return nil, err
	}
	byName := map[string]*ForeignProvider{}
	for i := range providers {
		byName[providers[i].Name] = &providers[i]
	}
	for _, part := range []struct {
		table, column string
		list          func(*ForeignProvider) *[]string
	}{
		{"kubernetes_providers_namespaces", "namespace", func(p *ForeignProvider) *[]string { return &p.Namespaces }},
		{"provider_read_permissions", "read_group", func(p *ForeignProvider) *[]string { return &p.Read }},
		{"provider_write_permissions", "write_group", func(p *ForeignProvider) *[]string { return &p.Write }},
	} {
		// Early releases had one namespace at most, and no table for more.
		if part.column == "namespace" && !slices.Contains(tables, part.table) {
			continue
		}
		// The join leaves it to their collation which names are equal.
		var rows []struct{ Name, Item string }
		err := tx.SelectContext(ctx, &rows, fmt.Sprintf(`SELECT p.name AS name, t.%[2]s AS item FROM %[1]s t
			JOIN kubernetes_providers p ON p.name = t.account_name WHERE t.%[2]s <> '' ORDER BY t.%[2]s`, part.table, part.column))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			items := part.list(byName[row.Name])
			*items = append(*items, row.Item)
		}
	}
	return providers, nil
}

// OpenToRead is Open for a rehearsal: it makes no file, table or key. The store
// is nil if no accounts can have been stored yet, and good only for reading them.
func OpenToRead(ctx context.Context, opts Options) (*Store, error) {
	e, err := connectToRead(opts.URL, opts.Log)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s := &Store{engine: e}
	tables, err := e.tables(ctx)
	if err == nil && !slices.Contains(tables, "cd_accounts") {
		return nil, e.Close()
	}
	if err == nil {
		s.keys, err = e.readKey(ctx, opts)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", e.description, err), e.Close())
	}
	return s, nil
}

// readKey is loadKey without its writes.
func (e *engine) readKey(ctx context.Context, opts Options) (*keyring.Keyring, error) {
	var wrapped, generated string
	for name, value := range map[string]*string{dataKeySetting: &wrapped, generatedKeySetting: &generated} {
		if err := e.get(ctx, value, `SELECT COALESCE(MAX(value), '') FROM cd_settings WHERE name = ?`, name); err != nil {
			return nil, err
		}
	}
	dataKey, err := unwrap(wrapped, opts.EncryptionKey, opts.PreviousEncryptionKey, generated)
	if err != nil {
		return nil, err
	}
	return keyring.New(dataKey)
}
