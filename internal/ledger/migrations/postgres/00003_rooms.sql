-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
-- The rounds of the waiting rooms. The last of each room is in use. paced_until is in nanoseconds.
CREATE TABLE stockgate_rounds (
    room         TEXT COLLATE "C" NOT NULL,
    round_number BIGINT NOT NULL,
    sale         TEXT COLLATE "C" NOT NULL,
    opened_at    BIGINT NOT NULL,
    seed         TEXT COLLATE "C" NOT NULL,
    seed_hash    TEXT COLLATE "C" NOT NULL,
    joined       BIGINT NOT NULL,
    drawn        BIGINT NOT NULL,
    entrants     BIGINT NOT NULL,
    front        BIGINT NOT NULL,
    returned     BIGINT NOT NULL,
    recalled     BIGINT NOT NULL,
    paced_until  BIGINT NOT NULL,
    let_in       BIGINT NOT NULL,
    bought       BIGINT NOT NULL,
    PRIMARY KEY (room, round_number)
);

-- The number that each value of a room's by has. who is a hash of that value.
CREATE TABLE stockgate_places (
    room         TEXT COLLATE "C" NOT NULL,
    round_number BIGINT NOT NULL,
    who          TEXT COLLATE "C" NOT NULL,
    place_number BIGINT NOT NULL,
    joined_at    BIGINT NOT NULL,
    PRIMARY KEY (room, round_number, who)
);

-- A row for each position that has been called. A time or a turn that does not apply is 0.
CREATE TABLE stockgate_passes (
    room          TEXT COLLATE "C" NOT NULL,
    round_number  BIGINT NOT NULL,
    line_position BIGINT NOT NULL,
    place_number  BIGINT NOT NULL,
    state         TEXT COLLATE "C" NOT NULL,
    expires_at    BIGINT NOT NULL,
    turn          BIGINT NOT NULL,
    misses        BIGINT NOT NULL,
    buyer         TEXT COLLATE "C" NOT NULL,
    uses          BIGINT NOT NULL,
    bound_at      BIGINT NOT NULL,
    changed_at    BIGINT NOT NULL,
    PRIMARY KEY (room, round_number, line_position)
);
CREATE INDEX stockgate_passes_alive ON stockgate_passes (room, round_number, expires_at);
CREATE INDEX stockgate_passes_late ON stockgate_passes (room, round_number, turn);
CREATE INDEX stockgate_passes_bound ON stockgate_passes (room, round_number, bound_at);
