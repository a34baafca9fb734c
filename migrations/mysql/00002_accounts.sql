-- Accounts that were sent over the API or imported, as a log with one row for
-- each change. Revisions have no gaps and are committed in order, so a replica
-- catches up by asking for those above the last that it saw.

-- +goose Up
CREATE TABLE IF NOT EXISTS cd_accounts (
    revision   BIGINT         NOT NULL PRIMARY KEY,
    name       VARBINARY(255) NOT NULL,
    -- Counts the changes of this name.
    version    BIGINT         NOT NULL,
    latest     BOOLEAN        NOT NULL,
    user_name  VARBINARY(255) NOT NULL,
    changed_at BIGINT         NOT NULL,
    -- Encrypted. NULL for a deletion, and erased once the row is not the latest.
    definition LONGBLOB,
    -- The definition without its credentials, encrypted. NULL for a deletion.
    summary    LONGBLOB,
    KEY cd_accounts_name (name, version)
) ENGINE = InnoDB;
