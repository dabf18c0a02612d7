package saga

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"orderflow/kit"
	"orderflow/services/fulfillment"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

type shelves = service.Rows[string, fulfillment.Shelf]

// Stock is where a saga keeps its goods.
type Stock struct {
	Service string
	Shelves func(kit.World) *shelves
	// taken adds up, by SKU, what orders have off the shelves.
	taken func(kit.World) map[string]int64
}

func stockIn[S any](name string, shelvesOf func(*S) *shelves, goodsOf func(*S, events.OrderID) *events.Order) Stock {
	return Stock{
		Service: name,
		Shelves: func(w kit.World) *shelves { return shelvesOf(w.Tables[S](name)) },
		taken: func(w kit.World) map[string]int64 {
			taken := map[string]int64{}
			for id, tables := range w.Each[S](name) {
				if goods := goodsOf(tables, events.OrderID(id)); goods != nil {
					for _, item := range goods.Items {
						taken[item.SKU] += item.Quantity
					}
				}
			}
			return taken
		},
	}
}

// isConserved checks that each shelf has lost exactly what orders took from it.
func (s Stock) isConserved(w kit.World) error {
	taken, all := s.taken(w), maps.Collect(s.Shelves(w).All())
	skus := slices.AppendSeq(slices.Collect(maps.Keys(taken)), maps.Keys(all))
	return findings(func(find finder) {
		for _, sku := range slices.Compact(slices.Sorted(slices.Values(skus))) {
			if shelf := all[sku]; shelf.Available < 0 || shelf.Supplied-taken[sku] != shelf.Available {
				find(WrongStock, "%s: %d supplied, %d taken, but %d available",
					sku, shelf.Supplied, taken[sku], shelf.Available)
			}
		}
	})
}

// Supply adds a product to the catalogue of a running stack, and sets its stock.
func (s Stock) Supply(ctx context.Context, call kit.Caller, sku string, priceCents, available int64) error {
	type product struct {
		Name       string `json:"name"`
		PriceCents int64  `json:"price_cents"`
	}
	type stock struct {
		Available int64 `json:"available"`
	}
	_, productErr := call(ctx, Front, httpapi.Request{
		Method: http.MethodPut, Path: "/products/" + url.PathEscape(sku), Body: product{sku, priceCents},
	})
	_, stockErr := call(ctx, s.Service, httpapi.Request{
		Method: http.MethodPut, Path: "/stock/" + url.PathEscape(sku), Body: stock{available},
	})
	return errors.Join(productErr, stockErr)
}
