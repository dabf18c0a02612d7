-- +goose Up
-- One row: what the service that last started on this database reacts to and emits.
CREATE TABLE declaration (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    declared json NOT NULL,
    ever_handled text[] NOT NULL -- also the types that earlier versions handled
);
