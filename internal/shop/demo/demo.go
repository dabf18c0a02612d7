// Package demo is the tour: a few stories, each with its real trace.
package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/reconnect"
)

const (
	indent = "   "
	// Stories is how many the tour has.
	Stories = 6
)

// Plan says how to tell the tour.
type Plan struct {
	// Only is the number of the one story to tell, or 0 for all.
	Only int
	// Pause, if set, is read up to the end of a line between stories.
	Pause io.Reader
}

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
	system shop.Shop
	out    io.Writer
}

type chapter struct {
	saga.Story
	tell func(context.Context, saga.Story) (*trace.Trace, error)
}

func (t tour) chapters() [Stories]chapter {
	outage, twice, stopped := saga.Ships, saga.Ships, manifest.Broker
	outage.Title = "The broker is down, and the order still ships"
	outage.Explanation = "Taking an order needs only its own database. The event waits in the outbox."
	if !t.system.HasBroker() {
		stopped = t.system.Saga.Stock.Service
		outage.Title = "A service is down, and the order still ships"
	}
	twice.Title = "An event arrives twice, and is charged once"
	twice.Explanation = "Delivery is at least once. The inbox row, saved with the first effect, drops the duplicate."
	own := t.system.Saga.Stories
	return [Stories]chapter{
		{own[0], t.plainly}, {own[1], t.plainly}, {own[2], t.plainly},
		{outage, t.whileDown(stopped)}, {twice, t.deliveredTwice}, {saga.Overtaken, t.plainly},
	}
}

// Run tells the stories on a stack.
func Run(ctx context.Context, stack *client.Stack, plan Plan, out io.Writer) (result Result, err error) {
	t := tour{stack: stack, system: shop.Own(stack.Systems[0]), out: out}
	keys := bufio.NewReader(plan.Pause)
	for i, c := range t.chapters() {
		if plan.Only != 0 && plan.Only != i+1 {
			continue
		}
		if plan.Pause != nil && len(result.Stories) > 0 {
			fmt.Fprint(out, "\n"+term.Faint("Press Enter for the next story."))
			line := reconnect.Ask(ctx, func(context.Context) (string, error) { return keys.ReadString('\n') })
			if _, err := line(); err != nil && !errors.Is(err, io.EOF) {
				return result, err
			}
		}
		fmt.Fprintf(out, "\n%s\n%s%s\n", term.Bold(fmt.Sprintf("%d. %s", i+1, c.Title)), indent, c.Explanation)
		patiently, cancel := context.WithTimeout(ctx, time.Minute)
		told, err := c.tell(patiently, c.Story)
		cancel()
		if err != nil {
			return result, err
		}
		told.WriteSteps(out, indent)
		fmt.Fprintf(out, "%s%s The gateway's ledger: %s.\n", indent, term.Good("Order "+told.Summary()+"."),
			shop.Money(told))
		result.Stories = append(result.Stories, Told{c.Title, told})
	}

	if result.Report, err = audit.Await(ctx, stack.Systems, 30*time.Second, nil); err != nil {
		return result, err
	}
	fmt.Fprintf(out, "\n%s\n%s", term.Bold("The audit compares every database with the gateway's ledger"), indent)
	result.Write(out)
	return result, nil
}

func (t tour) plainly(ctx context.Context, story saga.Story) (*trace.Trace, error) {
	return t.system.Play(ctx, story)
}

func (t tour) whileDown(part string) func(context.Context, saga.Story) (*trace.Trace, error) {
	return func(ctx context.Context, story saga.Story) (*trace.Trace, error) {
		if err := t.stack.Fault(ctx, manifest.Fault{Action: manifest.Stop, Target: part}); err != nil {
			return nil, err
		}
		id, err := t.system.Begin(ctx, story)
		if err != nil {
			return nil, err
		}
		heldUp := func(t *trace.Trace) bool { return len(t.Waiting) == 1 && strings.Contains(t.Waiting[0], " is down") }
		waiting, err := trace.Await(ctx, t.system.System, id, heldUp)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(t.out, "%s%s Starting it again...\n", indent, term.Warn("201 Created. "+waiting.Waiting[0]))
		if err := t.stack.Fault(ctx, manifest.Fault{Action: manifest.Start, Target: part}); err != nil {
			return nil, err
		}
		return trace.Await(ctx, t.system.System, id, (*trace.Trace).Settled)
	}
}

func (t tour) deliveredTwice(ctx context.Context, story saga.Story) (*trace.Trace, error) {
	first, err := t.plainly(ctx, story)
	if err != nil {
		return nil, err
	}
	if _, err := t.system.Redeliver(ctx, first.Subject, first.Events[0].ID); err != nil {
		return nil, err
	}
	copyDropped := func(t *trace.Trace) bool { return t.Settled() && t.Duplicates() > 0 }
	return trace.Await(ctx, t.system.System, first.Subject, copyDropped)
}
