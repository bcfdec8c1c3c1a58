-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
-- What the gateways have counted for each sale's report, as JSON. version goes up with every write.
CREATE TABLE IF NOT EXISTS stockgate_tallies (
    sale    VARBINARY(64) NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL,
    tally   LONGBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
