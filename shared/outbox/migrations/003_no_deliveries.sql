-- +goose Up
-- The transport without a broker now has a table of its own. What it had yet to deliver is published again.
UPDATE outbox SET first_published_at = coalesce(first_published_at, published_at), published_at = NULL
WHERE seq IN (SELECT seq FROM outbox_deliveries);
DROP TABLE outbox_deliveries;
