-- +goose Up
-- An event is its source and its id. A row from before this stands for its id from any source.
ALTER TABLE inbox ADD COLUMN source text COLLATE "C" NOT NULL DEFAULT '(not recorded)';
ALTER TABLE inbox DROP CONSTRAINT inbox_pkey, ADD PRIMARY KEY (event_id, handler, source);
