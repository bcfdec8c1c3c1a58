-- Times are milliseconds since 1970, UTC, on the ledger's clock. Text is binary, so that it compares
-- byte for byte. MySQL commits each CREATE by itself, so a migration that was cut short must run again.

-- +goose Up
CREATE TABLE IF NOT EXISTS stockgate_ledger (
    one        BIGINT NOT NULL PRIMARY KEY CHECK (one = 1),
    id         VARBINARY(36) NOT NULL,
    secret     VARBINARY(64) NOT NULL,
    created_at BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS stockgate_items (
    sale   VARBINARY(64) NOT NULL,
    sku    VARBINARY(255) NOT NULL,
    total  BIGINT NOT NULL DEFAULT 0,
    held   BIGINT NOT NULL DEFAULT 0,
    sold   BIGINT NOT NULL DEFAULT 0,
    seq    BIGINT NOT NULL DEFAULT 0,
    pinned BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (sale, sku),
    CONSTRAINT stockgate_no_oversell CHECK (held >= 0 AND sold >= 0 AND held + sold <= total)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- live and owns_order are 1 or NULL, so that the unique indexes bind only live holds.
CREATE TABLE IF NOT EXISTS stockgate_holds (
    id              VARBINARY(36) NOT NULL PRIMARY KEY,
    sale            VARBINARY(64) NOT NULL,
    mixed           BIGINT NOT NULL,
    buyer           VARBINARY(255) NOT NULL,
    hold_lines      MEDIUMBLOB NOT NULL,
    route           VARBINARY(255) NOT NULL,
    created_at      BIGINT NOT NULL,
    live            BIGINT,
    idempotency_key VARBINARY(255),
    order_id        VARBINARY(255),
    owns_order      BIGINT,
    state           VARBINARY(16) NOT NULL,
    cause           VARBINARY(32) NOT NULL,
    version         BIGINT NOT NULL,
    answered        BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    send_by         BIGINT NOT NULL,
    due_at          BIGINT,
    reply           LONGBLOB,
    request         LONGBLOB,
    may_repeat      BIGINT NOT NULL DEFAULT 0,
    UNIQUE INDEX stockgate_holds_buyer (buyer, live, idempotency_key),
    UNIQUE INDEX stockgate_holds_order (order_id, sale, owns_order),
    INDEX stockgate_holds_due (state, due_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS stockgate_journal (
    sale         VARBINARY(64) NOT NULL,
    sku          VARBINARY(255) NOT NULL,
    seq          BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    hold_id      VARBINARY(36) NOT NULL,
    buyer        VARBINARY(255) NOT NULL,
    order_id     VARBINARY(255) NOT NULL,
    from_state   VARBINARY(16) NOT NULL,
    to_state     VARBINARY(16) NOT NULL,
    quantity     BIGINT NOT NULL,
    cause        VARBINARY(32) NOT NULL,
    actor        VARBINARY(255) NOT NULL,
    total_before BIGINT NOT NULL,
    held_before  BIGINT NOT NULL,
    sold_before  BIGINT NOT NULL,
    total_after  BIGINT NOT NULL,
    held_after   BIGINT NOT NULL,
    sold_after   BIGINT NOT NULL,
    PRIMARY KEY (sale, sku, seq)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A row is never changed: the newest for a setting is in force, and a NULL value clears it.
CREATE TABLE IF NOT EXISTS stockgate_overrides (
    seq     BIGINT NOT NULL PRIMARY KEY,
    scope   VARBINARY(16) NOT NULL,
    name    VARBINARY(255) NOT NULL,
    setting VARBINARY(300) NOT NULL,
    value   MEDIUMBLOB,
    actor   VARBINARY(255) NOT NULL,
    at      BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- How far each item's journal has been published. Deleting a row publishes the item's entries again.
CREATE TABLE IF NOT EXISTS stockgate_cursors (
    reader VARBINARY(64) NOT NULL,
    sale   VARBINARY(64) NOT NULL,
    sku    VARBINARY(255) NOT NULL,
    seq    BIGINT NOT NULL,
    PRIMARY KEY (reader, sale, sku)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Notes that gateways leave each other: whose turn it is, and alarms. Any row may be deleted.
CREATE TABLE IF NOT EXISTS stockgate_board (
    name       VARBINARY(700) NOT NULL PRIMARY KEY,
    value      MEDIUMBLOB NOT NULL,
    expires_at BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
