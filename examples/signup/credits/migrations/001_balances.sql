-- +goose Up
CREATE TABLE balances (name text PRIMARY KEY, cents bigint NOT NULL);
