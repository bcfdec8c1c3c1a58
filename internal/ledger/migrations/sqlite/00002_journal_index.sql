-- Gateways that know only version 1 may go on using the ledger.

-- +goose Up
CREATE INDEX IF NOT EXISTS stockgate_journal_hold ON stockgate_journal (hold_id);
