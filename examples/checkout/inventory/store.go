package inventory

import (
	"context"

	"orderflow/examples/checkout/contract"
	"orderflow/services/fulfillment"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

func (r *Reservation) columns() []any { return []any{postgres.AsJSON(&r.Contents), &r.Reason} }

// Lock implements service.State. It locks the shelves that may be taken from, and those that may be refilled.
func (s *Stockroom) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	if err := s.Reservations.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Reservation).columns, `
		SELECT order_id, contents, reason FROM reservations WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`,
	); err != nil {
		return err
	}
	var items []events.Item
	for _, input := range inputs {
		if wanted, reserves := input.(contract.ReserveStock); reserves {
			items = append(items, wanted.Items...)
		} else if held, _ := s.Reservations.Get(events.OrderID(input.Subject())); held.Contents != nil {
			items = append(items, held.Contents.Items...)
		}
	}
	return fulfillment.LockShelves(ctx, tx, &s.Shelves, items)
}

const saved = `unnest($1::uuid[], $2::text[], $3::text[]) AS new (id, contents, reason)`

// Save implements service.State.
func (s *Stockroom) Save(ctx context.Context, tx service.Querier) error {
	if err := s.Reservations.Insert(ctx, tx, (*Reservation).columns,
		`INSERT INTO reservations SELECT id, nullif(contents, 'null')::json, reason FROM `+saved); err != nil {
		return err
	}
	if err := s.Reservations.Update(ctx, tx, (*Reservation).columns, `
		UPDATE reservations SET contents = nullif(new.contents, 'null')::json, reason = new.reason
		FROM `+saved+` WHERE order_id = ANY ($1) AND order_id = id`); err != nil {
		return err
	}
	return fulfillment.SaveShelves(ctx, tx, &s.Shelves)
}

// Describe implements service.Describer.
func (s *Stockroom) Describe(id string) string {
	switch r, decided := s.Reservations.Get(events.OrderID(id)); {
	case !decided:
		return ""
	case r.Contents == nil:
		return "nothing reserved (" + string(r.Reason) + ")"
	default:
		return events.Summary(r.Contents.Items) + " reserved"
	}
}
