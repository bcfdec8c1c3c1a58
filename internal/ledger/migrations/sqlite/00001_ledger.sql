-- Times are milliseconds since 1970, UTC, on the ledger's clock.

-- +goose Up
CREATE TABLE stockgate_ledger (
    one        INTEGER NOT NULL PRIMARY KEY CHECK (one = 1),
    id         TEXT    NOT NULL,
    secret     TEXT    NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE stockgate_items (
    sale   TEXT    NOT NULL,
    sku    TEXT    NOT NULL,
    total  INTEGER NOT NULL DEFAULT 0,
    held   INTEGER NOT NULL DEFAULT 0,
    sold   INTEGER NOT NULL DEFAULT 0,
    seq    INTEGER NOT NULL DEFAULT 0,
    pinned INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (sale, sku),
    CONSTRAINT stockgate_no_oversell CHECK (held >= 0 AND sold >= 0 AND held + sold <= total)
) STRICT, WITHOUT ROWID;

-- live and owns_order are 1 or NULL, so that the unique indexes bind only live holds.
CREATE TABLE stockgate_holds (
    id              TEXT    NOT NULL PRIMARY KEY,
    sale            TEXT    NOT NULL,
    mixed           INTEGER NOT NULL,
    buyer           TEXT    NOT NULL,
    hold_lines      TEXT    NOT NULL,
    route           TEXT    NOT NULL,
    created_at      INTEGER NOT NULL,
    live            INTEGER,
    idempotency_key TEXT,
    order_id        TEXT,
    owns_order      INTEGER,
    state           TEXT    NOT NULL,
    cause           TEXT    NOT NULL,
    version         INTEGER NOT NULL,
    answered        INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    send_by         INTEGER NOT NULL,
    due_at          INTEGER,
    reply           BLOB,
    request         BLOB,
    may_repeat      INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX stockgate_holds_buyer ON stockgate_holds (buyer, live, idempotency_key);
CREATE UNIQUE INDEX stockgate_holds_order ON stockgate_holds (order_id, sale, owns_order) WHERE order_id IS NOT NULL;
CREATE INDEX stockgate_holds_due ON stockgate_holds (state, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE stockgate_journal (
    sale         TEXT    NOT NULL,
    sku          TEXT    NOT NULL,
    seq          INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    hold_id      TEXT    NOT NULL,
    buyer        TEXT    NOT NULL,
    order_id     TEXT    NOT NULL,
    from_state   TEXT    NOT NULL,
    to_state     TEXT    NOT NULL,
    quantity     INTEGER NOT NULL,
    cause        TEXT    NOT NULL,
    actor        TEXT    NOT NULL,
    total_before INTEGER NOT NULL,
    held_before  INTEGER NOT NULL,
    sold_before  INTEGER NOT NULL,
    total_after  INTEGER NOT NULL,
    held_after   INTEGER NOT NULL,
    sold_after   INTEGER NOT NULL,
    PRIMARY KEY (sale, sku, seq)
) STRICT, WITHOUT ROWID;

-- A row is never changed: the newest for a setting is in force, and a NULL value clears it.
CREATE TABLE stockgate_overrides (
    seq     INTEGER NOT NULL PRIMARY KEY,
    scope   TEXT    NOT NULL,
    name    TEXT    NOT NULL,
    setting TEXT    NOT NULL,
    value   TEXT,
    actor   TEXT    NOT NULL,
    at      INTEGER NOT NULL
) STRICT;

-- How far each item's journal has been published. Deleting a row publishes the item's entries again.
CREATE TABLE stockgate_cursors (
    reader TEXT    NOT NULL,
    sale   TEXT    NOT NULL,
    sku    TEXT    NOT NULL,
    seq    INTEGER NOT NULL,
    PRIMARY KEY (reader, sale, sku)
) STRICT, WITHOUT ROWID;

-- Notes that gateways leave each other: whose turn it is, and alarms. Any row may be deleted.
CREATE TABLE stockgate_board (
    name       TEXT    NOT NULL PRIMARY KEY,
    value      TEXT    NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
