-- +goose Up
CREATE TABLE stock (
    sku       text COLLATE "C" PRIMARY KEY,
    available bigint NOT NULL CHECK (available >= 0),
    supplied  bigint NOT NULL -- all that was ever put on the shelf: available plus shipped
) WITH (fillfactor = 20);
INSERT INTO stock VALUES ('book', 100000000, 100000000), ('mug', 100000000, 100000000), ('poster', 0, 0);

-- One decision an order, for good: a shipment, or the reason why there will be none.
CREATE TABLE decisions (
    order_id    uuid PRIMARY KEY,
    shipment_id uuid,
    contents    json, -- the order, as shipped
    reason      text,
    decided_at  timestamptz NOT NULL DEFAULT now(),
    CHECK ((shipment_id IS NULL) <> (reason IS NULL))
);
