-- Times are milliseconds since 1970, UTC, on the ledger's clock. Text compares byte for byte.

-- +goose Up
CREATE TABLE stockgate_ledger (
    one        BIGINT NOT NULL PRIMARY KEY CHECK (one = 1),
    id         TEXT COLLATE "C" NOT NULL,
    secret     TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE stockgate_items (
    sale   TEXT COLLATE "C" NOT NULL,
    sku    TEXT COLLATE "C" NOT NULL,
    total  BIGINT NOT NULL DEFAULT 0,
    held   BIGINT NOT NULL DEFAULT 0,
    sold   BIGINT NOT NULL DEFAULT 0,
    seq    BIGINT NOT NULL DEFAULT 0,
    pinned BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (sale, sku),
    CONSTRAINT stockgate_no_oversell CHECK (held >= 0 AND sold >= 0 AND held + sold <= total)
);

-- live and owns_order are 1 or NULL, so that the unique indexes bind only live holds.
CREATE TABLE stockgate_holds (
    id              TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    sale            TEXT COLLATE "C" NOT NULL,
    mixed           BIGINT NOT NULL,
    buyer           TEXT COLLATE "C" NOT NULL,
    hold_lines      TEXT COLLATE "C" NOT NULL,
    route           TEXT COLLATE "C" NOT NULL,
    created_at      BIGINT NOT NULL,
    live            BIGINT,
    idempotency_key TEXT COLLATE "C",
    order_id        TEXT COLLATE "C",
    owns_order      BIGINT,
    state           TEXT COLLATE "C" NOT NULL,
    cause           TEXT COLLATE "C" NOT NULL,
    version         BIGINT NOT NULL,
    answered        BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    send_by         BIGINT NOT NULL,
    due_at          BIGINT,
    reply           BYTEA,
    request         BYTEA,
    may_repeat      BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX stockgate_holds_buyer ON stockgate_holds (buyer, live, idempotency_key);
CREATE UNIQUE INDEX stockgate_holds_order ON stockgate_holds (order_id, sale, owns_order) WHERE order_id IS NOT NULL;
CREATE INDEX stockgate_holds_due ON stockgate_holds (state, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE stockgate_journal (
    sale         TEXT COLLATE "C" NOT NULL,
    sku          TEXT COLLATE "C" NOT NULL,
    seq          BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    hold_id      TEXT COLLATE "C" NOT NULL,
    buyer        TEXT COLLATE "C" NOT NULL,
    order_id     TEXT COLLATE "C" NOT NULL,
    from_state   TEXT COLLATE "C" NOT NULL,
    to_state     TEXT COLLATE "C" NOT NULL,
    quantity     BIGINT NOT NULL,
    cause        TEXT COLLATE "C" NOT NULL,
    actor        TEXT COLLATE "C" NOT NULL,
    total_before BIGINT NOT NULL,
    held_before  BIGINT NOT NULL,
    sold_before  BIGINT NOT NULL,
    total_after  BIGINT NOT NULL,
    held_after   BIGINT NOT NULL,
    sold_after   BIGINT NOT NULL,
    PRIMARY KEY (sale, sku, seq)
);

-- A row is never changed: the newest for a setting is in force, and a NULL value clears it.
CREATE TABLE stockgate_overrides (
    seq     BIGINT NOT NULL PRIMARY KEY,
    scope   TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    setting TEXT COLLATE "C" NOT NULL,
    value   TEXT COLLATE "C",
    actor   TEXT COLLATE "C" NOT NULL,
    at      BIGINT NOT NULL
);

-- How far each item's journal has been published. Deleting a row publishes the item's entries again.
CREATE TABLE stockgate_cursors (
    reader TEXT COLLATE "C" NOT NULL,
    sale   TEXT COLLATE "C" NOT NULL,
    sku    TEXT COLLATE "C" NOT NULL,
    seq    BIGINT NOT NULL,
    PRIMARY KEY (reader, sale, sku)
);

-- Notes that gateways leave each other: whose turn it is, and alarms. Any row may be deleted.
CREATE TABLE stockgate_board (
    name       TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    value      TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Ends a transaction that was sent whole, on a supposition that does not hold. The gateway then reads, and decides again.
-- It outlives the tables, if those are dropped to start afresh.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION stockgate_expect(ok BOOLEAN) RETURNS BOOLEAN LANGUAGE plpgsql AS $$
BEGIN
    IF ok THEN
        RETURN ok;
    END IF;
    RAISE EXCEPTION 'stockgate: a forecast missed; this is harmless' USING ERRCODE = 'SG001';
END
$$;
-- +goose StatementEnd
