-- +goose Up
-- A service handles an event once, whatever its handler is called. Of the rows that differ only by handler, the
-- latest stays, since it is pruned last.
WITH merged AS (
    SELECT event_id, source, (array_agg(handler ORDER BY handled_at DESC))[1] AS kept, sum(duplicates) AS duplicates
    FROM inbox GROUP BY event_id, source HAVING count(*) > 1),
summed AS (
    UPDATE inbox SET duplicates = merged.duplicates FROM merged
    WHERE (inbox.event_id, inbox.source, inbox.handler) = (merged.event_id, merged.source, kept))
DELETE FROM inbox USING merged
WHERE (inbox.event_id, inbox.source) = (merged.event_id, merged.source) AND inbox.handler <> kept;
ALTER TABLE inbox DROP COLUMN handler, ADD PRIMARY KEY (event_id, source);
