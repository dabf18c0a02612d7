-- +goose Up
-- One row for each step that committed, written in that step's own transaction.
CREATE TABLE journal (
    subject      text COLLATE "C" NOT NULL,
    step         text NOT NULL,   -- the handler, request or job
    event_source text NOT NULL,   -- these four are the message's, and empty for a request
    event_id     text NOT NULL,
    event_type   text NOT NULL,
    causation_id text NOT NULL,
    effect       text NOT NULL,
    words        text NOT NULL,
    emitted      text NOT NULL,   -- the ids of its events, separated by spaces
    at           timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX journal_subject ON journal (subject);
CREATE INDEX journal_age ON journal (at);
