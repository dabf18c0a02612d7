-- +goose Up
CREATE TABLE checks (order_id uuid PRIMARY KEY, cleared boolean NOT NULL);
