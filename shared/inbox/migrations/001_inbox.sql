-- +goose Up
CREATE TABLE inbox (
    event_id   text COLLATE "C" NOT NULL,
    handler    text COLLATE "C" NOT NULL,
    handled_at timestamptz NOT NULL DEFAULT now(),
    duplicates integer NOT NULL DEFAULT 0, -- later deliveries, dropped
    PRIMARY KEY (event_id, handler)
);
CREATE INDEX inbox_age ON inbox (handled_at);
