package orchestrator

import (
	"context"
	"fmt"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

func (s *Saga) columns() []any { return []any{&s.Begun, &s.Payment, &s.Fulfillment} }

// Lock implements service.State.
func (s *Sagas) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return s.ByOrder.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Saga).columns, `
		SELECT order_id, begun, payment_step, fulfillment_step
		FROM sagas WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`)
}

const saved = `unnest($1::uuid[], $2::boolean[], $3::text[], $4::text[]) AS new (id, begun, payment, fulfillment)`

// Save implements service.State.
func (s *Sagas) Save(ctx context.Context, tx service.Querier) error {
	if err := s.ByOrder.Insert(ctx, tx, (*Saga).columns,
		`INSERT INTO sagas (order_id, begun, payment_step, fulfillment_step) SELECT * FROM `+saved); err != nil {
		return err
	}
	return s.ByOrder.Update(ctx, tx, (*Saga).columns, `
		UPDATE sagas SET begun = new.begun, payment_step = payment, fulfillment_step = fulfillment, updated_at = now()
		FROM `+saved+` WHERE order_id = ANY ($1) AND order_id = id`)
}

// Describe implements service.Describer.
func (s *Sagas) Describe(id string) string {
	if saga, exists := s.ByOrder.Get(events.OrderID(id)); exists {
		return fmt.Sprintf("saga: %s", saga)
	}
	return ""
}
