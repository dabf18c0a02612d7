// Package demo is the tour: five stories, each with its real trace.
package demo

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/stories"
	"orderflow/internal/gateway"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/httpapi"
)

const indent = "   "

// Result is the audit after the tour, and each story's trace.
type Result struct {
	audit.Report
	Stories []Told `json:"stories"`
}

// Told is a story with what happened.
type Told struct {
	Title string       `json:"title"`
	Trace *trace.Trace `json:"trace"`
}

type tour struct {
	stack  *client.Stack
	system *client.System
	out    io.Writer
}

// Run tells the stories on a stack.
func Run(ctx context.Context, stack *client.Stack, out io.Writer) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	t := tour{stack: stack, system: stack.Systems[0], out: out}
	outage := stories.Ships
	outage.Title = "The broker is down, and the order still ships"
	outage.Explanation = "Taking an order needs only its own database. The event waits in the outbox."
	twice := stories.Ships
	twice.Title = "An event arrives twice, and is charged once"
	twice.Explanation = "Delivery is at least once. The inbox row, committed with the first effect, drops the copy."
	stopped := manifest.Broker
	if len(stack.Manifest.AMQPURLs) == 0 {
		stopped, outage.Title = "billing", "Billing is down, and the order still ships"
	}

	for i, chapter := range []struct {
		stories.Story
		tell func(context.Context, stories.Story) (*trace.Trace, error)
	}{
		{stories.Ships, t.plainly}, {stories.Declined, t.plainly}, {stories.SoldOut, t.plainly},
		{outage, t.whileDown(stopped)}, {twice, t.deliveredTwice},
	} {
		heading := term.Bold(fmt.Sprintf("%d. %s", i+1, chapter.Title))
		fmt.Fprintf(out, "\n%s\n%s%s\n", heading, indent, chapter.Explanation)
		told, err := chapter.tell(ctx, chapter.Story)
		if err != nil {
			return result, err
		}
		told.Write(out, indent)
		if err := t.conclude(ctx, told); err != nil {
			return result, err
		}
		result.Stories = append(result.Stories, Told{chapter.Title, told})
	}

	if result.Report, err = audit.Await(ctx, stack.Systems, 30*time.Second, nil); err != nil {
		return result, err
	}
	fmt.Fprintf(out, "\n%s\n%s", term.Bold("The audit compares every database with the gateway's ledger"), indent)
	result.Write(out)
	return result, nil
}

func (t tour) plainly(ctx context.Context, story stories.Story) (*trace.Trace, error) {
	return story.Play(ctx, t.system)
}

func (t tour) whileDown(part string) func(context.Context, stories.Story) (*trace.Trace, error) {
	return func(ctx context.Context, story stories.Story) (*trace.Trace, error) {
		if err := t.stack.Fault(ctx, manifest.Fault{Action: manifest.Stop, Target: part}); err != nil {
			return nil, err
		}
		id, err := story.Place(ctx, t.system)
		if err != nil {
			return nil, err
		}
		waiting, err := trace.Await(ctx, t.system, id, func(t *trace.Trace) bool { return len(t.Waiting) > 0 })
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(t.out, "%s%s Starting it again...\n", indent, term.Warn("201 Created. "+waiting.Waiting[0]))
		if err := t.stack.Fault(ctx, manifest.Fault{Action: manifest.Start, Target: part}); err != nil {
			return nil, err
		}
		return trace.Await(ctx, t.system, id, (*trace.Trace).Settled)
	}
}

func (t tour) deliveredTwice(ctx context.Context, story stories.Story) (*trace.Trace, error) {
	first, err := t.plainly(ctx, story)
	if err != nil {
		return nil, err
	}
	if _, err := t.system.Redeliver(ctx, first.Order.ID, first.Events[0].ID); err != nil {
		return nil, err
	}
	copyDropped := func(t *trace.Trace) bool { return t.Settled() && t.Duplicates() > 0 }
	return trace.Await(ctx, t.system, first.Order.ID, copyDropped)
}

// conclude asks the gateway itself what money moved.
func (t tour) conclude(ctx context.Context, told *trace.Trace) error {
	moved, err := client.Call[[]gateway.Movement](ctx, t.system, manifest.Gateway,
		httpapi.Request{Method: http.MethodGet, Path: "/charges?order_id=" + string(told.Order.ID)})
	if err != nil {
		return err
	}
	money := "no charge"
	for _, m := range moved {
		money = fmt.Sprintf("%d cents charged, %d refunded", m.AmountCents, m.RefundedCents)
	}
	fmt.Fprintf(t.out, "%s%s The gateway's ledger: %s.\n", indent, term.Good("Order "+told.Summary()+"."), money)
	return nil
}
