-- +goose Up
CREATE TABLE accounts (name text PRIMARY KEY, cents bigint NOT NULL);
CREATE TABLE debits (transfer_id text PRIMARY KEY, status text NOT NULL, cents bigint NOT NULL);

-- bank.System's Given puts the same rows into memory.
INSERT INTO accounts VALUES ('ada', 100000000000);
