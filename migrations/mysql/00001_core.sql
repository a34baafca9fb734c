-- Names are VARBINARY so that they compare byte for byte under any collation.
-- Times are milliseconds since 1970, with 0 for "never". MySQL cannot roll DDL
-- back, so each statement is safe to run again after an interrupted start.

-- +goose Up
CREATE TABLE IF NOT EXISTS cd_settings (
    name  VARBINARY(64)  NOT NULL PRIMARY KEY,
    value VARBINARY(255) NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS cd_tasks (
    id          VARBINARY(36)  NOT NULL PRIMARY KEY,
    request_id  VARBINARY(255) NOT NULL,
    operation   VARBINARY(64)  NOT NULL,
    account     VARBINARY(255) NOT NULL,
    application VARBINARY(255) NOT NULL,
    user_name   VARBINARY(255) NOT NULL,
    state       VARBINARY(16)  NOT NULL,
    attempt     INT            NOT NULL,
    owner       VARBINARY(255) NOT NULL,
    -- 0 while queued and NULL once finished, so that "past" means "claimable".
    lease_until BIGINT,
    step        INT            NOT NULL,
    request     LONGBLOB,
    plan        LONGBLOB,
    progress    LONGBLOB,
    report      LONGBLOB,
    results     LONGBLOB,
    created_at  BIGINT         NOT NULL,
    finished_at BIGINT         NOT NULL,
    UNIQUE KEY cd_tasks_request (request_id),
    KEY cd_tasks_lease (lease_until, account),
    KEY cd_tasks_account (account, id),
    KEY cd_tasks_application (application, id),
    KEY cd_tasks_state (state, id),
    KEY cd_tasks_finished (finished_at)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS cd_artifacts (
    account     VARBINARY(255) NOT NULL,
    name        VARBINARY(253) NOT NULL,
    kind        VARBINARY(320) NOT NULL,
    namespace   VARBINARY(63)  NOT NULL,
    number      INT            NOT NULL,
    uid         VARBINARY(64)  NOT NULL,
    digest      VARBINARY(80)  NOT NULL,
    application VARBINARY(255) NOT NULL,
    task_id     VARBINARY(36)  NOT NULL,
    user_name   VARBINARY(255) NOT NULL,
    created_at  BIGINT         NOT NULL,
    deployed_at BIGINT         NOT NULL,
    alone_at    BIGINT         NOT NULL,
    deleted_at  BIGINT         NOT NULL,
    PRIMARY KEY (account, name, kind, namespace, number),
    KEY cd_artifacts_current (account, name, kind, namespace, deleted_at, deployed_at),
    KEY cd_artifacts_application (application),
    KEY cd_artifacts_name (name),
    KEY cd_artifacts_namespace (namespace)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS cd_deployments (
    account     VARBINARY(255) NOT NULL,
    namespace   VARBINARY(63)  NOT NULL,
    kind        VARBINARY(320) NOT NULL,
    name        VARBINARY(253) NOT NULL,
    task_id     VARBINARY(36)  NOT NULL,
    user_name   VARBINARY(255) NOT NULL,
    deployed_at BIGINT         NOT NULL,
    bindings    LONGBLOB       NOT NULL,
    PRIMARY KEY (account, namespace, kind, name)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS cd_pins (
    task_id   VARBINARY(36)  NOT NULL,
    namespace VARBINARY(63)  NOT NULL,
    kind      VARBINARY(320) NOT NULL,
    name      VARBINARY(253) NOT NULL,
    uid       VARBINARY(64)  NOT NULL,
    -- Set where the pin also reserves its name for content with that digest.
    family    VARBINARY(64),
    digest    VARBINARY(80)  NOT NULL,
    PRIMARY KEY (task_id, namespace, kind, name),
    UNIQUE KEY cd_pins_reservation (family, name),
    KEY cd_pins_object (namespace, name)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS cd_removals (
    uid        VARBINARY(64) NOT NULL,
    task_id    VARBINARY(36) NOT NULL,
    final      INT           NOT NULL,
    created_at BIGINT        NOT NULL,
    PRIMARY KEY (uid, task_id),
    KEY cd_removals_created (created_at)
) ENGINE = InnoDB;
