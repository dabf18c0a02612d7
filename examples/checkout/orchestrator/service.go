// Package orchestrator owns the long saga's sequence, with every branch. saga.go lists the steps, and
// engine.go walks the list.
package orchestrator

import (
	"embed"
	"slices"

	. "orderflow/examples/checkout/contract" //nolint:staticcheck // the saga is written in this vocabulary
	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares the orchestrator. The first version has no fraud check.
func Service(checksFraud bool) service.Service {
	saga := engine(
		slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.name == "check" && !checksFraud }))
	handlers := []service.Handler{
		on[events.OrderCreated](saga, "begin"),
		on[StockReserved](saga, "after-reserve"),
		on[StockRefused](saga, "after-refusal"),
		on[PaymentAuthorized](saga, "after-authorize"),
		on[events.PaymentDeclined](saga, "after-decline"),
		on[ParcelPacked](saga, "after-pack"),
		on[events.PaymentConfirmed](saga, "after-capture"),
		on[events.CancelRequested](saga, "compensate"),
		on[PackingStopped](saga, "after-stop"),
		on[events.PaymentVoided](saga, "after-void"),
		on[StockReleased](saga, "after-release"),
	}
	if checksFraud {
		handlers = append(handlers, on[FraudCleared](saga, "after-check"), on[FraudRejected](saga, "after-rejection"))
	}
	return service.Service{
		Name:       "orchestrator",
		Purpose:    "says what comes next",
		Migrations: migrations,
		Handlers:   handlers,
	}
}

// on declares the handler of an event, which emits whatever the list can make of it in any state.
func on[E events.Event](saga engine, name string) service.Handler {
	var emits []events.Event
	for _, each := range append([]step{{}, {name: closed}}, saga...) {
		for _, reason := range []events.Reason{"", events.ReasonDeadline} {
			_, command := saga.next(Saga{each.name, reason}, each.name != "", *new(E))
			if command != nil &&
				!slices.ContainsFunc(emits, func(e events.Event) bool { return e.Type() == command.Type() }) {
				emits = append(emits, command)
			}
		}
	}
	return service.Rule(
		name,
		func(sagas *Sagas, event E) service.Outcome { return saga.advance(sagas, event) },
		emits...)
}
