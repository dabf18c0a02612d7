package orchestrator

import (
	"fmt"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Sagas is the table that the rule works on.
type Sagas struct {
	ByOrder service.Rows[events.OrderID, Saga] `table:"sagas" subject:"order_id" updated:"updated_at"`
}

// advance applies an event to its saga. The row is locked, so any replica can take any event.
func advance[E events.Event](sagas *Sagas, event E) service.Outcome {
	id := events.OrderID(event.Subject())
	was, exists := sagas.ByOrder.Get(id)
	if !exists {
		was = Saga{Payment: events.StepPending, Fulfillment: events.StepPending}
	}
	saga, command := was.Next(event)

	outcome := service.Ignored("the saga stays at %s", saga)
	if saga != was {
		sagas.ByOrder.Put(id, saga)
		outcome = service.Did("saga: %s", saga)
		switch command.(type) {
		case events.CancelShipment, events.ReversePayment:
			outcome = service.Undid("saga: %s", saga)
		}
	}
	if command != nil {
		outcome = outcome.Emit(command)
	}
	return outcome
}

func (s Saga) String() string {
	return fmt.Sprintf("payment %s, fulfillment %s", s.Payment, s.Fulfillment)
}
