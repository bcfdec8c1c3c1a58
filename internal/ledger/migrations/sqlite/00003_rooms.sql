-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
-- The rounds of the waiting rooms. The last of each room is in use. paced_until is in nanoseconds.
CREATE TABLE stockgate_rounds (
    room         TEXT NOT NULL,
    round_number INTEGER NOT NULL,
    sale         TEXT NOT NULL,
    opened_at    INTEGER NOT NULL,
    seed         TEXT NOT NULL,
    seed_hash    TEXT NOT NULL,
    joined       INTEGER NOT NULL,
    drawn        INTEGER NOT NULL,
    entrants     INTEGER NOT NULL,
    front        INTEGER NOT NULL,
    returned     INTEGER NOT NULL,
    recalled     INTEGER NOT NULL,
    paced_until  INTEGER NOT NULL,
    let_in       INTEGER NOT NULL,
    bought       INTEGER NOT NULL,
    PRIMARY KEY (room, round_number)
) STRICT, WITHOUT ROWID;

-- The number that each value of a room's by has. who is a hash of that value.
CREATE TABLE stockgate_places (
    room         TEXT NOT NULL,
    round_number INTEGER NOT NULL,
    who          TEXT NOT NULL,
    place_number INTEGER NOT NULL,
    joined_at    INTEGER NOT NULL,
    PRIMARY KEY (room, round_number, who)
) STRICT, WITHOUT ROWID;

-- A row for each position that has been called. A time or a turn that does not apply is 0.
CREATE TABLE stockgate_passes (
    room          TEXT NOT NULL,
    round_number  INTEGER NOT NULL,
    line_position INTEGER NOT NULL,
    place_number  INTEGER NOT NULL,
    state         TEXT NOT NULL,
    expires_at    INTEGER NOT NULL,
    turn          INTEGER NOT NULL,
    misses        INTEGER NOT NULL,
    buyer         TEXT NOT NULL,
    uses          INTEGER NOT NULL,
    bound_at      INTEGER NOT NULL,
    changed_at    INTEGER NOT NULL,
    PRIMARY KEY (room, round_number, line_position)
) STRICT, WITHOUT ROWID;
CREATE INDEX stockgate_passes_alive ON stockgate_passes (room, round_number, expires_at);
CREATE INDEX stockgate_passes_late ON stockgate_passes (room, round_number, turn);
CREATE INDEX stockgate_passes_bound ON stockgate_passes (room, round_number, bound_at);
