-- +goose Up
ALTER TABLE deliveries ADD COLUMN leases integer NOT NULL DEFAULT 0; -- how often a consumer has taken the row
