package commands

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

type orderCommand struct {
	Place  placeCommand  `cmd:"" help:"Place an order, from flags or a JSON file."`
	Show   showCommand   `cmd:"" help:"Show an order."`
	List   listCommand   `cmd:"" help:"List orders, newest first."`
	Cancel cancelCommand `cmd:"" help:"Ask for an order to be cancelled."`
}

// OneOrder is the arguments of a command about one order.
type OneOrder struct {
	ID string `arg:"" help:"The order's id."`
	cli.Target
}

func (o OneOrder) withOrder(e *command.Env, use func(shop.Shop, orders.Order) error) error {
	if _, err := httpapi.UUID[events.OrderID]("ID", o.ID); err != nil {
		return command.Usage("%w", err)
	}
	return o.With(e, func(_ *client.Stack, systems []*client.System) error {
		system, order, err := shop.Locate(e, systems, o.ID)
		if err != nil {
			return err
		}
		return use(system, order)
	})
}

// Waiting is the flags of a command that can wait for an order to end.
type Waiting struct {
	Wait    bool          `help:"Wait until the order is shipped or cancelled."`
	Timeout time.Duration `default:"1m" help:"How long --wait waits."`
}

func (w Waiting) finish(e *command.Env, o cli.Output, system shop.Shop, order orders.Order) (err error) {
	if id := order.ID; w.Wait {
		ctx, cancel := context.WithTimeout(e, w.Timeout)
		defer cancel()
		if order, err = system.Await(ctx, id); ctx.Err() != nil {
			return fmt.Errorf("the order is unfinished after %s; %s says where it waits",
				w.Timeout, term.Command("trace "+string(id)))
		} else if err != nil {
			return err
		}
	}
	return o.Report(e, order, func(out io.Writer) { writeOrder(out, order) })
}

type showCommand struct{ OneOrder }

func (c *showCommand) Run(e *command.Env) error {
	return c.withOrder(e, func(system shop.Shop, order orders.Order) error {
		return Waiting{}.finish(e, c.Output, system, order)
	})
}

type cancelCommand struct {
	OneOrder
	Waiting
}

func (c *cancelCommand) Run(e *command.Env) error {
	return c.withOrder(e, func(system shop.Shop, order orders.Order) error {
		order, err := system.Cancel(e, order.ID)
		if err != nil {
			return err
		}
		return c.finish(e, c.Output, system, order)
	})
}

type listCommand struct {
	Status string `help:"Only orders with this status: pending, paid, cancelling, shipped or cancelled."`
	Limit  string `default:"20" help:"How many, up to 1000."`
	Cursor string `placeholder:"ID" help:"Start after this order."`
	cli.Target
}

func (c *listCommand) Run(e *command.Env) error {
	query, err := orders.ParseQuery(c.Status, c.Limit, c.Cursor)
	if err != nil {
		return command.Usage("--%w", err)
	}
	return c.With(e, func(_ *client.Stack, systems []*client.System) error {
		if _, err := shop.Of(systems[0]); err != nil {
			return err
		}
		page, err := orders.List(e, systems[0].DB(saga.Front), query)
		if err != nil {
			return err
		}
		return c.Report(e, page, func(out io.Writer) {
			rows := [][]string{{"id", "placed", "status", "reason", "total", "items"}}
			for _, o := range page.Orders {
				rows = append(rows, []string{
					string(o.ID), o.CreatedAt.Local().Format(time.DateTime), string(o.Status), string(o.Reason),
					events.Money(o.TotalCents), o.Contents(),
				})
			}
			term.Table(out, rows...)
			if len(systems) > 1 {
				fmt.Fprintf(out, "These are the orders of %s. For another style's, add --style.\n", systems[0].Style)
			}
			if page.NextCursor != "" {
				fmt.Fprintln(out, "For more, add --cursor", page.NextCursor)
			}
		})
	})
}

func writeOrder(out io.Writer, o orders.Order) {
	term.Table(out, slices.DeleteFunc([][]string{
		{"order", string(o.ID)}, {"status", string(o.Status)}, {"reason", string(o.Reason)},
		{"steps", fmt.Sprintf("payment %s, fulfillment %s", o.Steps.Payment, o.Steps.Fulfillment)},
		{"items", o.Contents()}, {"total", events.Money(o.TotalCents)},
		{"customer", o.CustomerEmail}, {"address", o.ShippingAddress},
	}, func(row []string) bool { return row[1] == "" })...)
}
