-- +goose Up
-- One row: the service whose outbox this is.
CREATE TABLE outbox_owner (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    service  text NOT NULL
);
