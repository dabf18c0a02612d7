-- +goose Up
CREATE TABLE ledger (
    order_id       uuid PRIMARY KEY,
    token          text NOT NULL,
    charge_keys    text[] NOT NULL, -- the idempotency key of each charge that took money
    amount_cents   bigint NOT NULL,
    refunded_cents bigint NOT NULL,
    reversed       boolean NOT NULL,
    charge_calls   integer NOT NULL,
    refund_calls   integer NOT NULL
);
