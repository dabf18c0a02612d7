-- +goose Up
ALTER TABLE outbox
    ADD COLUMN backoff_step integer NOT NULL DEFAULT 0,  -- the failures that the present delay has doubled for
    ADD COLUMN in_outage boolean NOT NULL DEFAULT false; -- the last failure was an outage
