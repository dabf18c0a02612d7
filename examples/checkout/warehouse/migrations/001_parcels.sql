-- +goose Up
-- An order that waits for the warehouse is this row, and nothing else.
CREATE TABLE parcels (
    order_id   uuid PRIMARY KEY,
    status     text NOT NULL CHECK (status IN ('awaited', 'packed', 'stopped')),
    contents   json,
    reason     text NOT NULL,
    asked_at   timestamptz NOT NULL DEFAULT now(),
    patience   interval NOT NULL,
    unattended boolean GENERATED ALWAYS AS (contents ->> 'shipping_address' ILIKE '%slow lane%') STORED
);
CREATE INDEX parcels_awaited ON parcels (asked_at) WHERE status = 'awaited';
CREATE INDEX parcels_attended ON parcels (asked_at) WHERE status = 'awaited' AND NOT unattended;
CREATE INDEX parcels_patience ON parcels ((asked_at AT TIME ZONE 'UTC' + patience)) WHERE status = 'awaited';
