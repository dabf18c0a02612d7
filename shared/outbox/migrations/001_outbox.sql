-- +goose Up
-- A row is an event that this service emitted (payload), or a message that it received and could
-- not handle yet (received), which goes back to its own queue.
CREATE TABLE outbox (
    seq                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id           text COLLATE "C" NOT NULL,
    aggregate          text COLLATE "C" NOT NULL,
    type               text NOT NULL,
    payload            json,
    received           bytea,
    queue              text,
    created_at         timestamptz NOT NULL DEFAULT now(),
    published_at       timestamptz,
    first_published_at timestamptz, -- kept when the row is sent again
    failures           integer NOT NULL DEFAULT 0, -- every failed try, outages included
    attempts           integer NOT NULL DEFAULT 0, -- those that count towards a dead letter
    last_error         text,
    next_attempt_at    timestamptz NOT NULL DEFAULT now(),
    dead_at            timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000);

CREATE INDEX outbox_pending ON outbox (next_attempt_at) WHERE published_at IS NULL AND dead_at IS NULL;
CREATE INDEX outbox_published ON outbox (published_at) WHERE published_at IS NOT NULL;
CREATE INDEX outbox_dead ON outbox (seq) WHERE dead_at IS NOT NULL;
CREATE INDEX outbox_aggregate ON outbox (aggregate);
CREATE UNIQUE INDEX outbox_received ON outbox (sha256(received)) WHERE received IS NOT NULL;

-- Used only when there is no broker: the published rows that a subscriber has yet to handle.
CREATE TABLE outbox_deliveries (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue        text NOT NULL,
    seq          bigint NOT NULL,
    leased_until timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX outbox_deliveries_row ON outbox_deliveries (seq);
CREATE INDEX outbox_deliveries_due ON outbox_deliveries (queue, leased_until);
