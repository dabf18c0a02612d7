// Package saga declares the shop's two sagas as kit.System values. It uses nothing of the tools that another team
// could not.
package saga

import (
	"cmp"
	"slices"

	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// The processes that both sagas have.
const (
	// Front takes the orders, and keeps their status.
	Front = "orders"
	// Mailer writes the e-mails.
	Mailer = "notifications"
	// Gateway is the sandbox card processor, a fake.
	Gateway = gateway.Name
)

// Saga is what differs between the two.
type Saga struct {
	Name      string
	namespace string
	// services lists a style's services, in the sequence in which an order meets them. queues has only its Exchange.
	services func(style kit.Style, queues service.Topology, deps dependencies) []service.Service

	// Stories are the orders that the demo and the console place.
	Stories []Story
	// Undone is the story in which a step fails after another has committed.
	Undone Story
	// customers are those of chaos, and starts those of verify.
	customers []customer
	starts    []start
	// meanwhile adds the requests that come from no customer. crowded says that verify has several orders at once.
	meanwhile  func(r *kit.Run, id events.OrderID, crowded bool)
	safeguards []kit.Safeguard
	lessons    []kit.Lesson

	// sources say how to read Facts, and judge adds to the invariants that both sagas have.
	sources []source
	// payments is the one among them that reads the payment.
	payments source
	judge    func(Facts, finder)
	Stock    Stock

	// Stages are what an order that ships passes through.
	Stages []Stage
	// Nudge is set if an order can wait for an answer from outside.
	Nudge *Nudge
}

// Nudge is the request that gives an order the answer that it awaits. Path has %s for the order's id.
type Nudge struct{ Label, Part, Path string }

// All lists the sagas. The first is the default.
var All = []*Saga{Short, Long}

// Named returns the saga with a name, or nil.
func Named(name string) *Saga {
	if i := slices.IndexFunc(All, func(s *Saga) bool { return s.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// System returns the saga as the tools take it. It reads flags when its services are built. Nil stands for the
// defaults.
func (s *Saga) System(flags *Flags) *kit.System {
	flags = cmp.Or(flags, Flags{}.WithDefaults())
	return &kit.System{
		Name: s.Name, Namespace: s.namespace, Noun: "order", Styles: kit.Styles,
		Services: func(env kit.Env) []service.Service { return s.build(env, flags.dependencies(env)) },
		Fakes:    func(env kit.Env) []service.Service { return []service.Service{flags.gateway(env)} },

		Scenarios:       s.scenarios(),
		Always:          func(w kit.World, id string) error { return s.Judge(s.Facts(w, id)) },
		Overall:         s.Stock.isConserved,
		Finished:        s.finished,
		SurvivesPruning: true,

		Exists:   func(w kit.World, id string) bool { return read(w, id, ordersSource).Order.Status != "" },
		Describe: s.describe,
		ParseID:  func(typed string) (string, error) { return httpapi.UUID[string]("the order", typed) },
		Index: &kit.Index{
			Service:    Front,
			Unfinished: `SELECT id, created_at FROM orders WHERE sweep_at IS NOT NULL ORDER BY sweep_at`,
			FinishedAt: `SELECT id, finished_at FROM orders WHERE id = ANY ($1) AND finished_at IS NOT NULL`,
		},
		Flags:      flags,
		Configure:  func(env kit.Env, config *runner.Config) error { return s.configure(flags, env, config) },
		Safeguards: s.safeguards,
		Lessons:    s.lessons,
	}
}

func (s *Saga) build(env kit.Env, deps dependencies) []service.Service {
	return s.services(env.Style, service.Topology{Exchange: env.Exchange}, deps)
}

// Declared returns a style's services and gateway, for reading only.
func (s *Saga) Declared(style kit.Style) kit.Layout { return s.System(nil).Declared(style) }

func (s *Saga) finished(w kit.World, id string) string {
	if f := read(w, id, ordersSource, emailsSource, s.payments); f.Finished() {
		return string(f.Order.Status)
	}
	return ""
}

func (s *Saga) describe(w kit.World, id string) kit.Description {
	answered := slices.DeleteFunc(slices.Clone(s.sources), func(from source) bool { return !w.Has(from.part) })
	f := read(w, id, answered...)
	d := kit.Description{Awaits: f.Awaits, Cents: f.KeptCents(), Closed: f.Order.Status == "" || f.Finished()}
	if order := f.Order; order.Status != "" {
		if d.Status, d.Record = order.String(), &order; order.FinishedAt != nil {
			d.Took = order.FinishedAt.Sub(order.CreatedAt)
		}
	}
	return d
}
