-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
-- What the gateways have counted for each sale's report, as JSON. version goes up with every write.
CREATE TABLE stockgate_tallies (
    sale    TEXT NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL,
    tally   TEXT NOT NULL
) STRICT;
