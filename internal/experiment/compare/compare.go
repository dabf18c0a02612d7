// Package compare measures the styles side by side. They share servers, steps, outbox, transport
// and retry policy, so what differs is the sequencing.
package compare

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/experiment/machine"
	"orderflow/internal/gateway"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/services/orders"
)

// Plan is a comparison.
type Plan struct {
	Rounds int    `json:"rounds"`
	Orders int    `json:"orders_per_round"`
	Seed   uint64 `json:"seed"`
}

// Result is what was measured, and what follows from it.
type Result struct {
	Plan
	Machine     string    `json:"machine"`
	Command     string    `json:"command"`
	Date        time.Time `json:"date"`
	Styles      []*Style  `json:"styles"`
	Conclusions []string  `json:"conclusions"`
}

// Style is one style's figures. Each Spread is over the rounds.
type Style struct {
	Name saga.Style `json:"style"`
	// Caveat, if set, says why its speed is no evidence.
	Caveat       string       `json:"caveat,omitempty"`
	Latency      load.Spread  `json:"latency_p50_ms"`
	Throughput   load.Spread  `json:"orders_per_second"`
	Compensation load.Spread  `json:"time_to_compensate_p50_ms"`
	Messages     float64      `json:"messages_per_order"`
	Deliveries   float64      `json:"deliveries_per_order"`
	Writes       float64      `json:"database_writes_per_order"`
	Outages      []Outage     `json:"outages"`
	Audit        audit.Report `json:"audit"`
	example      *trace.Trace
	system       *client.System
	samples      [3][]float64
}

const pacedOrders, pacedRate = 40, 20

// Run compares the styles of a stack.
func Run(ctx context.Context, local *stack.Stack, reach *client.Stack, plan Plan, progress io.Writer) (Result, error) {
	result := Result{Plan: plan, Machine: machine.Describe(), Date: time.Now().UTC()}
	for _, system := range reach.Systems {
		style := &Style{Name: system.Style, system: system}
		if style.Name == saga.Temporal {
			style.Caveat = "development server on SQLite, under a lighter load: " +
				"no measure of Temporal's speed; its own writes are not counted"
		}
		result.Styles = append(result.Styles, style)
	}
	for round := range plan.Rounds {
		for i := range result.Styles {
			style := result.Styles[(i+round)%len(result.Styles)]
			fmt.Fprintf(progress, "round %d of %d: %s\n", round+1, plan.Rounds, style.Name)
			if err := style.round(ctx, plan); err != nil {
				return result, fmt.Errorf("%s: %w", style.Name, err)
			}
		}
	}
	for _, style := range result.Styles {
		if err := style.finish(ctx, local, progress); err != nil {
			return result, fmt.Errorf("%s: %w", style.Name, err)
		}
	}
	result.Conclusions = conclude(result.Styles)
	return result, nil
}

func (s *Style) round(ctx context.Context, plan Plan) error {
	paced, rate, saturating := pacedOrders, float64(pacedRate), plan.Orders
	if s.Caveat != "" {
		paced, rate, saturating = 5, 4, min(plan.Orders, 30)
	}
	always := func(story saga.Story) func(int) orders.Request {
		return func(int) orders.Request { return story.Request }
	}
	for i, run := range []load.Plan{
		{Orders: paced, Rate: rate, Request: always(saga.Ships)},
		{Orders: paced / 2, Rate: rate, Request: always(saga.SoldOut)},
		{Orders: saturating, Request: mixed(plan.Seed)},
	} {
		measured, err := load.Run(ctx, s.system, run)
		if err != nil {
			return err
		}
		if run.Rate == 0 {
			s.samples[i] = append(s.samples[i], measured.OrdersPerSecond)
		} else {
			s.samples[i] = append(s.samples[i], measured.P50)
		}
	}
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
	if s.Audit, err = audit.Await(ctx, []*client.System{s.system}, time.Minute, nil); err != nil {
		return err
	}
	return s.Audit.Err()
}

func (s *Style) finish(ctx context.Context, local *stack.Stack, progress io.Writer) error {
	s.Latency = load.SpreadOf(s.samples[0])
	s.Compensation = load.SpreadOf(s.samples[1])
	s.Throughput = load.SpreadOf(s.samples[2])
	var err error
	if s.example, err = trace.Play(ctx, s.system, saga.SoldOut); err != nil {
		return err
	}
	if err := s.countWork(ctx, local); err != nil {
		return err
	}
	for _, svc := range s.system.Topology().Services {
		fmt.Fprintf(progress, "%s with %s down\n", s.Name, svc.Name)
		outage, err := measureOutage(ctx, local, s.system, svc.Name)
		if err != nil {
			return err
		}
		s.Outages = append(s.Outages, outage)
	}
	return s.settle(ctx)
}

// countWork reads PostgreSQL's own counts of rows written. A connection reports them late, or when
// it closes, so the services are stopped for a moment.
func (s *Style) countWork(ctx context.Context, local *stack.Stack) error {
	placed := float64(s.Audit.Orders + 1)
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
