-- +goose Up
CREATE TABLE notices (account text NOT NULL, message text NOT NULL);
