-- The twin of the MySQL file of this name, which explains the columns.

-- +goose Up
CREATE TABLE cd_settings (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE cd_tasks (
    id          TEXT    NOT NULL PRIMARY KEY,
    request_id  TEXT    NOT NULL UNIQUE,
    operation   TEXT    NOT NULL,
    account     TEXT    NOT NULL,
    application TEXT    NOT NULL,
    user_name   TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    attempt     INTEGER NOT NULL,
    owner       TEXT    NOT NULL,
    lease_until INTEGER,
    step        INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    report      BLOB,
    results     BLOB,
    progress    BLOB,
    plan        BLOB,
    request     BLOB
);
CREATE INDEX cd_tasks_lease ON cd_tasks (lease_until, account) WHERE lease_until IS NOT NULL;
CREATE INDEX cd_tasks_account ON cd_tasks (account, id);
CREATE INDEX cd_tasks_application ON cd_tasks (application, id);
CREATE INDEX cd_tasks_state ON cd_tasks (state, id);
CREATE INDEX cd_tasks_finished ON cd_tasks (finished_at);

CREATE TABLE cd_artifacts (
    account     TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    namespace   TEXT    NOT NULL,
    number      INTEGER NOT NULL,
    uid         TEXT    NOT NULL,
    digest      TEXT    NOT NULL,
    application TEXT    NOT NULL,
    task_id     TEXT    NOT NULL,
    user_name   TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    deployed_at INTEGER NOT NULL,
    alone_at    INTEGER NOT NULL,
    deleted_at  INTEGER NOT NULL,
    PRIMARY KEY (account, name, kind, namespace, number)
) WITHOUT ROWID;
CREATE INDEX cd_artifacts_current ON cd_artifacts (account, name, kind, namespace, deleted_at, deployed_at);
CREATE INDEX cd_artifacts_application ON cd_artifacts (application);
CREATE INDEX cd_artifacts_name ON cd_artifacts (name);
CREATE INDEX cd_artifacts_namespace ON cd_artifacts (namespace);

CREATE TABLE cd_deployments (
    account     TEXT    NOT NULL,
    namespace   TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    task_id     TEXT    NOT NULL,
    user_name   TEXT    NOT NULL,
    deployed_at INTEGER NOT NULL,
    bindings    BLOB    NOT NULL,
    PRIMARY KEY (account, namespace, kind, name)
) WITHOUT ROWID;

CREATE TABLE cd_pins (
    task_id   TEXT NOT NULL,
    namespace TEXT NOT NULL,
    kind      TEXT NOT NULL,
    name      TEXT NOT NULL,
    uid       TEXT NOT NULL,
    family    TEXT,
    digest    TEXT NOT NULL,
    PRIMARY KEY (task_id, namespace, kind, name)
) WITHOUT ROWID;
CREATE UNIQUE INDEX cd_pins_reservation ON cd_pins (family, name);
CREATE INDEX cd_pins_object ON cd_pins (namespace, name);

CREATE TABLE cd_removals (
    uid        TEXT    NOT NULL,
    task_id    TEXT    NOT NULL,
    final      INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (uid, task_id)
) WITHOUT ROWID;
CREATE INDEX cd_removals_created ON cd_removals (created_at);
