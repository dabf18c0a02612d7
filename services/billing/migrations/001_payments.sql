-- +goose Up
-- The key outlives the inbox: an order is charged once however late a copy of its event arrives.
CREATE TABLE payments (
    order_id     uuid PRIMARY KEY,
    status       text NOT NULL CHECK (status IN ('confirmed', 'declined', 'refunded', 'voided')),
    amount_cents bigint NOT NULL,
    reason       text,                           -- why it was reversed
    confirmed    boolean NOT NULL DEFAULT false, -- payment.confirmed was emitted
    updated_at   timestamptz NOT NULL DEFAULT now()
);
