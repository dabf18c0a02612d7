-- +goose Up
CREATE TABLE stock (
    sku       text COLLATE "C" PRIMARY KEY,
    available bigint NOT NULL CHECK (available >= 0),
    supplied  bigint NOT NULL -- all that was ever put on the shelf: available plus reserved
) WITH (fillfactor = 20);
INSERT INTO stock VALUES ('book', 100000000, 100000000), ('mug', 100000000, 100000000), ('poster', 0, 0);

-- What an order has off the shelf, or else the reason why it has nothing, for good.
CREATE TABLE reservations (
    order_id uuid PRIMARY KEY,
    contents json,
    reason   text NOT NULL
);
