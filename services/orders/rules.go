package orders

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// Placement is a checked request, with its id. The order is cancelled if it is unfinished after Timeout.
type Placement struct {
	events.OrderCreated
	Request Request
	Key     IdempotencyKey
	Timeout time.Duration
}

func pricesNeeded(_ *Shop, p Placement) []string      { return events.SKUs(p.Items) }
func keyNeeded(_ *Shop, p Placement) []IdempotencyKey { return []IdempotencyKey{p.Key} }

// place prices and stores an order, or finds the one that its key placed before.
func (s *Shop) place(p Placement) (Order, service.Outcome) {
	p.CreatedAt, p.Deadline = s.Now, s.Now.Add(p.Timeout)
	record := Record{Key: p.Key, Digest: digest(p.OrderCreated), SweepAt: p.Deadline}
	if _, earlier, found := s.Orders.GetBy(p.Key); found && earlier.Digest == record.Digest {
		return earlier.Order, service.Ignored("its Idempotency-Key had already placed order %s", earlier.ID)
	} else if found {
		const reused = "this Idempotency-Key was used for a different order"
		return Order{}, service.Refused(httpapi.Refuse(http.StatusUnprocessableEntity, reused).At("Idempotency-Key"))
	}
	record.Order = Order{
		ID:     p.OrderID,
		Status: Pending, Steps: Steps{events.StepPending, events.StepPending},
		CustomerEmail:   p.CustomerEmail,
		ShippingAddress: p.ShippingAddress,
		CreatedAt:       p.CreatedAt,
	}
	for _, item := range p.Items {
		price, sold := s.Prices.Get(item.SKU)
		if !sold {
			return Order{}, service.Refused(p.Request.unknown(item.SKU))
		}
		record.Items = append(record.Items, Line{item, int64(price)})
		record.TotalCents += item.Quantity * int64(price)
	}
	s.Orders.Put(record.ID, record)
	p.TotalCents = record.TotalCents
	return record.Order, service.Did("stored the order: %s, %s", events.Summary(p.Items), events.Money(p.TotalCents)).
		Emit(p.OrderCreated)
}

// cancel asks for an order to be stopped. Only the service that ships can decide whether it is too late.
func (s *Shop) cancel(about events.About) (Order, service.Outcome) {
	record, exists := s.Orders.Get(about.OrderID)
	switch was := record.Status; {
	case !exists:
		return Order{}, service.Refused(noSuchOrder(about.OrderID))
	case was == Shipped:
		return record.Order, service.Ignored("the cancel came too late: the order has shipped")
	case was == Cancelling || was == Cancelled:
		return record.Order, service.Ignored("the order is already %s", was)
	}
	outcome := s.askToCancel(&record, events.ReasonCustomerRequest)
	return record.Order, outcome
}

// Overdue is the sweep's finding that an order was due at Now, by the database's clock.
type Overdue struct {
	events.About
	Now      time.Time
	Deadline time.Duration
}

// expire asks to cancel an order that is past its deadline, and again each time the order's age has
// doubled. Services answer a repeat with what they decided, so an order ends even if its events were lost.
func (s *Shop) expire(due Overdue) (Order, service.Outcome) {
	record, exists := s.Orders.Get(due.OrderID)
	if !exists || record.Status.Final() || record.SweepAt.After(due.Now) {
		return record.Order, service.Ignored("the order is no longer overdue")
	}
	record.SweepAt = due.Now.Add(max(due.Now.Sub(record.CreatedAt), due.Deadline))
	outcome := s.askToCancel(&record, events.ReasonDeadline)
	return record.Order, outcome
}

func (s *Shop) askToCancel(record *Record, reason events.Reason) service.Outcome {
	was := record.Progress
	record.Progress = was.Because(reason, Cancelling)
	s.Orders.Put(record.ID, *record)
	return service.Did("%s", cmp.Or(record.changesSince(was), "asked again to cancel the order")).
		Emit(events.CancelRequested{Cancellation: events.Cancel(record.ID, events.Reason(record.Reason))})
}

// Follow makes a rule of one column of Progress's table.
func Follow[E events.Event](next func(Progress, E) Progress) func(*Shop, E) service.Outcome {
	return func(s *Shop, event E) service.Outcome {
		id := events.OrderID(event.Subject())
		record, exists := s.Orders.Get(id)
		if !exists {
			return service.Refused(failure.AsPermanent(fmt.Errorf("there is no order %s", id)))
		}
		was := record.Progress
		if was.Status.Final() || next(was, event) == was {
			return service.Ignored("the order is already %s", was.Status)
		}
		if record.Progress = next(was, event); record.Status.Final() {
			record.FinishedAt, record.SweepAt = new(s.Now), time.Time{}
		}
		s.Orders.Put(id, record)
		outcome := service.Did("%s", record.changesSince(was))
		if record.Status == Cancelled {
			cancellation := events.Cancel(id, events.Reason(record.Reason))
			return outcome.Emit(events.OrderCancelled{Cancellation: cancellation, CustomerEmail: record.CustomerEmail})
		}
		return outcome
	}
}
