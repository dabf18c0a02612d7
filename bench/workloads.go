package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/services/orders"
)

const products = 1000

// workload makes the i-th order.
type workload = func(i int) orders.Request

func product(i int) string { return "product-" + strconv.Itoa(i%products) }

// fromCatalogue spreads the orders evenly, so that none waits for another's stock row.
func fromCatalogue(i int) orders.Request { return saga.Request(gateway.TokenOK, product(i)) }

func hotSKU(int) orders.Request { return saga.Request(gateway.TokenOK, "book") }

func hundredLines(i int) orders.Request {
	skus := make([]string, 100)
	for line := range skus {
		skus[line] = product(i*7 + line)
	}
	return saga.Request(gateway.TokenOK, skus...)
}

// fifthCancelled declines one order in ten, and finds another sold out.
func fifthCancelled(i int) orders.Request {
	switch i % 10 {
	case 3:
		return saga.Declined.Request
	case 8:
		return saga.SoldOut.Request
	}
	return fromCatalogue(i)
}

// stockCatalogue writes to the tables, because a peer has no API for stock.
func stockCatalogue(ctx context.Context, system *client.System) error {
	const each = ` FROM generate_series(0, $1 - 1) i`
	if err := client.Until(ctx, system.DB("fulfillment"), 50*time.Millisecond,
		`SELECT to_regclass('stock') IS NOT NULL`); err != nil {
		return err
	}
	_, priced := system.DB("orders").ExecContext(ctx,
		`INSERT INTO products SELECT 'product-' || i, 'Product', 1000`+each, products)
	_, stocked := system.DB("fulfillment").ExecContext(ctx, `INSERT INTO stock SELECT 'product-' || i, 1e9, 1e9`+each,
		products)
	return errors.Join(priced, stocked)
}
