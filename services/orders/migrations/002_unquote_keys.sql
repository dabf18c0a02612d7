-- +goose Up
-- "k1" and k1 are one Idempotency-Key. Where both were used, the order with k1 keeps it.
UPDATE orders SET idempotency_key = substr(idempotency_key, 2, length(idempotency_key) - 2)
WHERE idempotency_key ~ '^"[^"\\]+"$' AND NOT EXISTS (
    SELECT FROM orders other WHERE other.idempotency_key = btrim(orders.idempotency_key, '"'));
