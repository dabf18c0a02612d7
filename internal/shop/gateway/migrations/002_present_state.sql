-- +goose Up
ALTER TABLE ledger
    ADD COLUMN declined boolean NOT NULL DEFAULT false,
    ADD COLUMN uncaptured boolean NOT NULL DEFAULT false, -- authorized, and not captured
    ADD COLUMN held_cents bigint NOT NULL DEFAULT 0,
    ADD COLUMN keys_expire_at timestamptz NOT NULL DEFAULT now();
