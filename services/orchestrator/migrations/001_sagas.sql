-- +goose Up
CREATE TABLE sagas (
    order_id         uuid PRIMARY KEY,
    payment_step     text NOT NULL DEFAULT 'pending',
    fulfillment_step text NOT NULL DEFAULT 'pending',
    begun            boolean NOT NULL DEFAULT false,
    updated_at       timestamptz NOT NULL DEFAULT now()
);
