-- +goose Up
CREATE TABLE transfers (
    id     text PRIMARY KEY,
    payer  text NOT NULL,
    payee  text NOT NULL,
    cents  bigint NOT NULL,
    status text NOT NULL
);
