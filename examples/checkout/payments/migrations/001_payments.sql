-- +goose Up
CREATE TABLE payments (
    order_id     uuid PRIMARY KEY,
    status       text NOT NULL CHECK (status IN ('authorized', 'confirmed', 'declined', 'voided', 'refunded')),
    amount_cents bigint NOT NULL,
    reason       text,                           -- why it was voided
    confirmed    boolean NOT NULL DEFAULT false, -- payment.confirmed was emitted
    updated_at   timestamptz NOT NULL DEFAULT now()
);
