-- +goose Up
-- A row is written before a redelivered message is handled, and deleted afterwards. So one that is found means that
-- a process died while it handled that message. The table is unlogged, since losing a count costs only more restarts.
CREATE UNLOGGED TABLE poison_suspects (
    digest   bytea PRIMARY KEY, -- the SHA-256 of the message
    crashes  integer NOT NULL,
    noted_at timestamptz NOT NULL DEFAULT now()
);
