package compare

import (
	"context"
	"math/rand/v2"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
	"orderflow/services/orders"
)

// Style is one style's figures in one saga. Each Spread is over the rounds.
type Style struct {
	Name kit.Style `json:"style"`
	Saga string    `json:"saga"`
	// Caveat, if set, says why its speed is no evidence.
	Caveat       string      `json:"caveat,omitempty"`
	Latency      load.Spread `json:"latency_p50_ms"`
	Throughput   load.Spread `json:"orders_per_second"`
	Compensation load.Spread `json:"time_to_compensate_p50_ms"`
	Messages     float64     `json:"messages_per_order"`
	Deliveries   float64     `json:"deliveries_per_order"`
	Writes       float64     `json:"database_writes_per_order"`
	Shape
	Outages []Outage     `json:"outages"`
	Audit   audit.Report `json:"audit"`

	example                         *trace.Trace
	system                          shop.Shop
	latencies, compensations, rates []float64
}

const pacedOrders, pacedRate = 40, 20

func (p Plan) newStyle(system shop.Shop) *Style {
	style := &Style{Name: system.Style, Saga: system.Saga.Name, system: system}
	if style.Name == kit.Temporal && p.TemporalAddress == "" {
		style.Caveat = "Temporal ran as its development server, one process on SQLite, so each round gave it only " +
			"6 orders that ship and 3 that are undone, at 3 a second, and 30 of the mix. " +
			"That shows what the workflow does. It cannot show a cluster's speed, its failover, or the work of " +
			"running one. --temporal-address measures a cluster of your own"
	}
	return style
}

func (s *Style) round(ctx context.Context, plan Plan) error {
	paced, rate, saturating := pacedOrders, float64(pacedRate), plan.Orders
	if s.Caveat != "" {
		paced, rate, saturating = 6, 3, min(plan.Orders, 30)
	}
	always := func(story saga.Story) func(int) *kit.Scenario {
		return func(int) *kit.Scenario { return story.Scenario() }
	}
	var measured [3]load.Result
	for i, run := range []load.Plan{
		{Runs: paced, Rate: rate, Scenario: always(saga.Ships)},
		{Runs: paced / 2, Rate: rate, Scenario: always(s.system.Saga.Undone)},
		{Runs: saturating, Scenario: shop.Placing(mixed(plan.Seed))},
	} {
		var err error
		if measured[i], err = load.Run(ctx, s.system.System, run); err != nil {
			return err
		}
	}
	s.latencies = append(s.latencies, measured[0].P50)
	s.compensations = append(s.compensations, measured[1].P50)
	// The last few orders wait for a retry, which says nothing of capacity.
	s.rates = append(s.rates, 0.9*float64(saturating)/load.Percentile(measured[2].Ends, 90))
	return s.settle(ctx)
}

// mixed is eight orders that ship for each one that is declined and each one that is sold out.
func mixed(seed uint64) func(int) orders.Request {
	return func(i int) orders.Request {
		switch draw := rand.New(rand.NewPCG(seed, uint64(i))).IntN(10); draw {
		case 0:
			return saga.Declined.Request
		case 1:
			return saga.SoldOut.Request
		default:
			return saga.Request(gateway.TokenOK, []string{"book", "mug"}[draw%2])
		}
	}
}

// settle waits for the last e-mails, so that one style's tail does not slow the next, and audits.
func (s *Style) settle(ctx context.Context) (err error) {
	if s.Audit, err = audit.Await(ctx, []*client.System{s.system.System}, time.Minute, nil); err != nil {
		return err
	}
	return s.Audit.Err()
}

func (s *Style) finish(ctx context.Context, local *stack.Stack) error {
	s.Latency, s.Compensation = load.SpreadOf(s.latencies), load.SpreadOf(s.compensations)
	s.Throughput = load.SpreadOf(s.rates)
	if err := s.countWork(ctx, local); err != nil {
		return err
	}
	shipped, err := s.system.Play(ctx, saga.Ships)
	if err != nil {
		return err
	}
	s.Shape = shapeOf(s.system.Topology(), shipped)
	s.example, err = s.system.Play(ctx, s.system.Saga.Undone)
	return err
}

// countWork reads PostgreSQL's own counts of rows written. A connection reports them late, or when
// it closes, so the services are stopped for a moment.
func (s *Style) countWork(ctx context.Context, local *stack.Stack) error {
	placed := float64(s.Audit.Subjects)
	for _, svc := range s.system.Topology().Services {
		part, db := local.Parts(svc.Name, s.Name)[0], s.system.DB(svc.Name)
		part.Stop()
		if err := part.Start(ctx); err != nil {
			return err
		}
		var messages, deliveries, writes float64
		err := db.QueryRowContext(ctx, `
			SELECT (SELECT count(*) FROM outbox), (SELECT count(*) FROM inbox), sum(n_tup_ins + n_tup_upd + n_tup_del)
			FROM pg_stat_user_tables WHERE relname NOT LIKE '%schema_version'`).Scan(&messages, &deliveries, &writes)
		if err != nil {
			return err
		}
		s.Messages += messages / placed
		s.Deliveries += deliveries / placed
		s.Writes += writes / placed
	}
	return nil
}
