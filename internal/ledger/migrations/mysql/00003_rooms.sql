-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
-- The rounds of the waiting rooms. The last of each room is in use. paced_until is in nanoseconds.
CREATE TABLE IF NOT EXISTS stockgate_rounds (
    room         VARBINARY(64) NOT NULL,
    round_number BIGINT NOT NULL,
    sale         VARBINARY(64) NOT NULL,
    opened_at    BIGINT NOT NULL,
    seed         VARBINARY(64) NOT NULL,
    seed_hash    VARBINARY(64) NOT NULL,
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
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The number that each value of a room's by has. who is a hash of that value.
CREATE TABLE IF NOT EXISTS stockgate_places (
    room         VARBINARY(64) NOT NULL,
    round_number BIGINT NOT NULL,
    who          VARBINARY(32) NOT NULL,
    place_number BIGINT NOT NULL,
    joined_at    BIGINT NOT NULL,
    PRIMARY KEY (room, round_number, who)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A row for each position that has been called. A time or a turn that does not apply is 0.
CREATE TABLE IF NOT EXISTS stockgate_passes (
    room          VARBINARY(64) NOT NULL,
    round_number  BIGINT NOT NULL,
    line_position BIGINT NOT NULL,
    place_number  BIGINT NOT NULL,
    state         VARBINARY(16) NOT NULL,
    expires_at    BIGINT NOT NULL,
    turn          BIGINT NOT NULL,
    misses        BIGINT NOT NULL,
    buyer         VARBINARY(255) NOT NULL,
    uses          BIGINT NOT NULL,
    bound_at      BIGINT NOT NULL,
    changed_at    BIGINT NOT NULL,
    PRIMARY KEY (room, round_number, line_position),
    INDEX stockgate_passes_alive (room, round_number, expires_at),
    INDEX stockgate_passes_late (room, round_number, turn),
    INDEX stockgate_passes_bound (room, round_number, bound_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
