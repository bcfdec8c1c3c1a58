-- Gateways that know only version 1 may go on using the ledger.
--
-- This version adds the index stockgate_journal_hold. A gateway builds it in the background and not here, because
-- selling must not wait for it, and the ledger's user may lack the right to build it. Every query works without it.

-- +goose Up
