-- The twin of the MySQL file of this name, which explains the columns.

-- +goose Up
CREATE TABLE cd_accounts (
    revision   INTEGER NOT NULL PRIMARY KEY,
    name       TEXT    NOT NULL,
    version    INTEGER NOT NULL,
    latest     INTEGER NOT NULL,
    user_name  TEXT    NOT NULL,
    changed_at INTEGER NOT NULL,
    definition BLOB,
    summary    BLOB
);
CREATE INDEX cd_accounts_name ON cd_accounts (name, version);
