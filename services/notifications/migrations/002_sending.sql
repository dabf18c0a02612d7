-- +goose Up
ALTER TABLE emails
    ADD COLUMN to_send boolean NOT NULL DEFAULT false,    -- false if there was no mail server to send it to
    ADD COLUMN unconfirmed integer NOT NULL DEFAULT 0;    -- sendings that may or may not have delivered it
UPDATE emails SET to_send = true
WHERE sent_at IS NULL AND (order_id::text, kind) IN (
    SELECT aggregate, type FROM outbox WHERE NOT EXISTS (SELECT FROM inbox WHERE event_id = outbox.event_id));
