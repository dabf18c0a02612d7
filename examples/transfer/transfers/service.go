// Package transfers takes the sender's requests, and follows the banks' events to keep each transfer's status.
package transfers

import (
	"embed"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"

	"transfer/contract"
)

//go:embed migrations
var migrations embed.FS

// The requests. Each is named after its route.
var (
	Send   = service.When("POST /transfers", contract.Requested{}).Rule((*Book).send)
	Cancel = service.When("POST /cancellations", contract.CancelRequested{}).Rule((*Book).cancel)
)

// Service declares transfers.
func Service() service.Service {
	return service.Service{
		Name: "transfers", Purpose: "takes transfers, keeps their status", Migrations: migrations,
		Triggers: []service.Trigger{Send.Trigger, Cancel.Trigger},
		Routes: func(server *httpapi.Server, store service.Store) {
			Send.Serve(server, store)
			Cancel.Serve(server, store)
		},
		Handlers: []service.Handler{
			service.Rule("note-booked", end[contract.Credited](Booked)),
			service.Rule("note-declined", end[contract.Declined](Declined)),
			service.Rule("note-cancelled", end[contract.Cancelled](Cancelled)),
			service.Rule("note-returned", end[contract.Repaid](Returned)),
		},
	}
}
