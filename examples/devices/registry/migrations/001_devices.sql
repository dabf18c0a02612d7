-- +goose Up
CREATE TABLE devices (id text PRIMARY KEY, version bigint NOT NULL, configuration jsonb NOT NULL);
