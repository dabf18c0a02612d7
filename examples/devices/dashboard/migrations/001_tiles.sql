-- +goose Up
CREATE TABLE tiles (device_id text PRIMARY KEY, version bigint NOT NULL, latest jsonb NOT NULL);
