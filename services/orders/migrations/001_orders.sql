-- +goose Up
CREATE TABLE products (
    sku         text PRIMARY KEY,
    name        text NOT NULL,
    price_cents bigint NOT NULL CHECK (price_cents >= 0)
);
INSERT INTO products VALUES ('book', 'Book', 1999), ('mug', 'Mug', 1250), ('poster', 'Poster', 900);

CREATE TABLE orders (
    id               uuid PRIMARY KEY,
    idempotency_key  text COLLATE "C",
    request_digest   text NOT NULL,
    customer_email   text NOT NULL,
    shipping_address text NOT NULL,
    items            json NOT NULL,
    total_cents      bigint NOT NULL,
    status           text COLLATE "C" NOT NULL DEFAULT 'pending',
    reason           text,
    payment_step     text NOT NULL DEFAULT 'pending',
    fulfillment_step text NOT NULL DEFAULT 'pending',
    created_at       timestamptz NOT NULL,
    finished_at      timestamptz,
    sweep_at         timestamptz -- the deadline, then each repeat of the cancel request; NULL once finished
);
CREATE UNIQUE INDEX orders_idempotency ON orders (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX orders_status ON orders (status, id);
CREATE INDEX orders_sweep ON orders (sweep_at) WHERE sweep_at IS NOT NULL;
