package compare

import (
	"slices"

	"orderflow/internal/inspect/flow"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/saga"
	"orderflow/kit"
	"orderflow/shared/service"
)

// Shape is what a style's declarations, and the trace of one order that ships, say about living with it.
type Shape struct {
	Services     int `json:"services"`
	MessageTypes int `json:"message_types"`
	// Ask names the places that together know how far an order has come: the coordinator or else the
	// front, and each service of whose step that one does not hear.
	Ask []string `json:"places_to_ask"`
	// Sequence names the services that decide, on an event, that a step comes next.
	Sequence []string `json:"sequence_written_in"`
	// Hub is the service whose code names the most types of message, and HubTypes how many.
	Hub      string `json:"hub"`
	HubTypes int    `json:"hub_message_types"`
}

func shapeOf(topology service.Topology, shipped *trace.Trace) Shape {
	shape := Shape{Services: len(topology.Services)}
	coordinator, coordinated := topology.Service(kit.Coordinator)
	keeper := coordinator
	if !coordinated {
		keeper, _ = topology.Service(saga.Front)
	}
	shape.Ask = []string{keeper.Name}
	hears := func(eventType string) bool { _, ok := keeper.HandlerFor(eventType); return ok }
	for _, step := range shipped.Steps {
		if len(step.Emits) > 0 && !step.Command && !slices.ContainsFunc(step.Emits, hears) {
			shape.Ask = with(shape.Ask, step.Service)
		}
	}

	var types []string
	commands := flow.Types(coordinator.Emits())
	for _, svc := range topology.Services {
		named := flow.Types(svc.Emits())
		types = with(types, named...)
		for _, handler := range svc.Handlers {
			named = with(named, handler.Consumes.Type())
			if len(handler.Emits) > 0 && !slices.Contains(commands, handler.Consumes.Type()) {
				shape.Sequence = with(shape.Sequence, svc.Name)
			}
		}
		if len(named) > shape.HubTypes {
			shape.Hub, shape.HubTypes = svc.Name, len(named)
		}
	}
	shape.MessageTypes = len(types)
	return shape
}

// with appends the names that are not there yet.
func with(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
