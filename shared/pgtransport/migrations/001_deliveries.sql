-- +goose Up
-- The messages that this service has published, and that a subscriber has yet to handle.
CREATE TABLE deliveries (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue        text NOT NULL,
    event_id     text COLLATE "C" NOT NULL,
    subject      text COLLATE "C" NOT NULL,
    body         bytea NOT NULL,
    leased_until timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX deliveries_due ON deliveries (queue, leased_until);
