package saga

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/table"
)

// Databases returns a process's database, or nil if the system has no such process.
type Databases func(part string) *sql.DB

// Scan calls visit for each of the ids that any service knows, or for every id if ids is nil. The snapshot of the
// orders is taken first, so it is the oldest: whatever led to an order's status is in the others.
func (s *Saga) Scan(ctx context.Context, style Style, db Databases, ids []string, visit func(Facts) error) error {
	var parts []string
	var snapshots []*table.Snapshot
	for _, each := range s.sources {
		if tables := s.Tables(style, each.part); tables != nil {
			snapshot, err := tables.Snapshot(ctx, db(each.part))
			if err != nil {
				return fmt.Errorf("reading %s: %w", each.part, err)
			}
			defer snapshot.Close()
			parts, snapshots = append(parts, each.part), append(snapshots, snapshot)
		}
	}
	return table.Scan(ctx, snapshots, ids, func(id string, states []*table.State) error {
		return visit(s.FactsIn(parts, states, events.OrderID(id)))
	})
}

// Shelves reads all the stock, and what orders have taken from it, from one snapshot.
func (s *Saga) Shelves(ctx context.Context, db Databases) ([]Shelf, error) {
	shelves, err := s.readShelves(ctx, db(s.Stockroom))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.Stockroom, err)
	}
	return shelves, nil
}

func (s *Saga) readShelves(ctx context.Context, db *sql.DB) (all []Shelf, _ error) {
	snapshot, err := s.Tables(Choreography, s.Stockroom).Snapshot(ctx, db) // every style has the same
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	stock, err := snapshot.Shared(ctx)
	if err != nil {
		return nil, err
	}
	taken := map[string]int64{}
	for sku := range s.Model.Shelves(stock).All() {
		taken[sku] = 0
	}
	err = table.Scan(ctx, []*table.Snapshot{snapshot}, nil, func(id string, states []*table.State) error {
		facts := s.FactsIn([]string{s.Stockroom}, states, events.OrderID(id))
		if goods := s.Model.Taken(facts); goods != nil {
			for _, item := range goods.Items {
				taken[item.SKU] += item.Quantity
			}
		}
		return nil
	})
	for _, sku := range slices.Sorted(maps.Keys(taken)) {
		shelf, _ := s.Model.Shelves(stock).Get(sku)
		all = append(all, Shelf{sku, shelf.Supplied, taken[sku], shelf.Available})
	}
	return all, err
}
