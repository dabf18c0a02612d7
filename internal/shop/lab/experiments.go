package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orderflow/internal/shop/deploy"
)

// Experiment is an alternative design, and a fault that tells it from ours.
type Experiment struct {
	Name        string `json:"name"`
	Shows       string `json:"shows"`
	Explanation string `json:"explanation"`

	// serve is the variant's process. It stands in for the services that it replaces, and may take the orders.
	serve       func(context.Context, *process) error
	replaces    []string
	takesOrders bool
	replicas    int
	fault       func(context.Context, *bench) error
	// alone, if set, is the whole of an experiment that needs none of the above.
	alone func(context.Context) (Report, error)
}

// Experiments lists them all.
var Experiments = []Experiment{
	{
		Name:  "publish-before-commit",
		Shows: "charges for orders that do not exist",
		Explanation: "The variant publishes order.created and then commits.\n" +
			"The fault: for half of the orders, the database connection dies at COMMIT.",
		serve:       dualWrite(publishBeforeCommit),
		takesOrders: true,
		fault: connectionDies(`CONSTRAINT TRIGGER fault AFTER INSERT ON orders INITIALLY DEFERRED
			FOR EACH ROW WHEN (NEW.shipping_address = '` + doomed + `')`),
	},
	{
		Name:  "publish-after-commit",
		Shows: "orders that nobody hears of; API latency tied to the broker",
		Explanation: "The variant commits, and then publishes before it answers.\n" +
			"The fault: the broker hangs for two seconds, then crashes and restarts.",
		serve:       dualWrite(publishAfterCommit),
		takesOrders: true,
		fault:       brokerHangs(false),
	},
	{
		Name:  "fire-and-forget",
		Shows: "events that die with the process",
		Explanation: "The variant commits, answers, and publishes in the background with endless retries.\n" +
			"The fault: while the broker is away, the process that took the orders is killed.",
		serve:       dualWrite(fireAndForget),
		takesOrders: true,
		fault:       brokerHangs(true),
	},
	{
		Name:  "separate-transaction",
		Shows: "an outbox row outside the business transaction is still a dual write",
		Explanation: "The variant commits the order, and then writes the outbox row in a second transaction.\n" +
			"The fault: for half of the orders, the database connection dies as that row is written.",
		serve:       dualWrite(separateTransaction),
		takesOrders: true,
		fault: connectionDies(`TRIGGER fault AFTER INSERT ON outbox
			FOR EACH ROW WHEN (NEW.payload::text LIKE '%` + doomed + `%')`),
	},
	{
		Name:  "no-dedup",
		Shows: "a crash between confirm and mark repeats the effect, without inbox and keys",
		Explanation: "The variant's billing recognises no event, checks no earlier payment " +
			"and sends no stable idempotency key.\n" +
			"The fault: the forwarder's connection dies after the broker's confirm, as it marks its first batch.",
		serve:    forgetfulBilling,
		replaces: []string{"billing"},
		fault:    connectionDies(`TRIGGER fault AFTER UPDATE ON outbox FOR EACH ROW WHEN (nextval('faults') = 1)`),
	},
	{
		Name:  "two-phase-commit",
		Shows: "atomic, but when the coordinator dies its locks stall other orders",
		Explanation: "The variant runs all steps in one distributed transaction, " +
			"with two coordinators, a decision log and recovery.\n" +
			"The fault: one of two processes that take orders dies in the middle of an order, " +
			"and is away for three seconds.",
		serve:       coordinate,
		replaces:    []string{"orders", "billing", "fulfillment", "notifications"},
		takesOrders: true,
		replicas:    2,
		fault:       takerDies,
	},
	{
		Name:  "out-of-order",
		Shows: "one subject's events overtake each other, with no fault at all",
		Explanation: "The variant is the dashboard of examples/devices without its version check: " +
			"the last write wins.\n" +
			"One client updates each of 200 devices five times, and waits for each answer.",
		alone: outOfOrder,
	},
	{
		Name:        "deploy",
		Shows:       "what it costs each style to add a step while orders are in flight",
		Explanation: strings.ReplaceAll(deploy.Method, ". ", ".\n") + "\nIt takes about a minute and a half.",
		alone:       func(ctx context.Context) (Report, error) { return deploy.Run(ctx) },
	},
}

// Find returns the experiment with a name.
func Find(name string) (Experiment, error) {
	if i := slices.IndexFunc(Experiments, func(e Experiment) bool { return e.Name == name }); i >= 0 {
		return Experiments[i], nil
	}
	return Experiment{}, fmt.Errorf("there is no experiment %q; `orderflow lab` lists them", name)
}
