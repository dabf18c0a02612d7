-- +goose Up
CREATE TABLE sagas (
    order_id uuid PRIMARY KEY,
    step     text NOT NULL, -- by name, so that a deploy can add one
    reason   text NOT NULL  -- not empty once the order is to be cancelled
);
