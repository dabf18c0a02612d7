-- +goose Up
CREATE TABLE accounts (name text PRIMARY KEY, cents bigint NOT NULL);
CREATE TABLE credits (transfer_id text PRIMARY KEY, cents bigint NOT NULL);

-- bank.System's Given puts the same rows into memory.
INSERT INTO accounts VALUES ('bob', 0), ('mallory', 0);
