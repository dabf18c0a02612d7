-- +goose Up
CREATE TABLE screenings (reference text PRIMARY KEY, fees bigint NOT NULL);
