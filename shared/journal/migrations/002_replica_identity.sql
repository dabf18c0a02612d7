-- +goose Up
-- PostgreSQL refuses to delete from a table that is in a publication and has neither a key nor this setting.
ALTER TABLE journal REPLICA IDENTITY FULL;
