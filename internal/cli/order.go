package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"orderflow/internal/client"
	"orderflow/internal/term"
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
	Target
}

func (o OneOrder) withOrder(e *env, use func(*client.System, orders.Order) error) error {
	if _, err := httpapi.OrderID("ID", o.ID); err != nil {
		return usageError{err}
	}
	return o.with(e, func(_ *client.Stack, systems []*client.System) error {
		system, order, err := client.Locate(e, systems, o.ID)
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

func (w Waiting) finish(e *env, o Output, system *client.System, order orders.Order) (err error) {
	if id := order.ID; w.Wait {
		ctx, cancel := context.WithTimeout(e, w.Timeout)
		defer cancel()
		if order, err = system.Await(ctx, id); ctx.Err() != nil {
			return fmt.Errorf("the order is unfinished after %s; `orderflow trace %s` says where it waits", w.Timeout, id)
		} else if err != nil {
			return err
		}
	}
	return report(e, o, order, func(out io.Writer) { writeOrder(out, order) })
}

type placeCommand struct {
	Item           []string `placeholder:"SKU[:QUANTITY]" sep:"none" xor:"source" help:"An item; repeat for more. The default is one book."`
	Email          string   `default:"customer@example.com" help:"The customer's e-mail address."`
	Address        string   `default:"1 Main St, Springfield" help:"The shipping address."`
	Token          string   `default:"tok_ok" help:"The payment token, such as tok_declined or tok_lost_reply."`
	File           string   `placeholder:"FILE" xor:"source" help:"The whole order as JSON, as POST /orders takes it; - for standard input."`
	IdempotencyKey string   `placeholder:"KEY" help:"Placing the same order again with the same key returns the first."`
	Waiting
	Target
}

func (c *placeCommand) Run(e *env) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	return c.with(e, func(_ *client.Stack, systems []*client.System) error {
		order, err := systems[0].Place(e, request, cmp.Or(c.IdempotencyKey, rand.Text()))
		if err != nil {
			return err
		}
		return c.finish(e, c.Output, systems[0], order)
	})
}

func (c *placeCommand) request() (request orders.Request, err error) {
	if c.File != "" {
		file := os.Stdin
		if c.File != "-" {
			if file, err = os.Open(c.File); err != nil {
				return request, err
			}
			defer file.Close()
		}
		if request, err = httpapi.Decode[orders.Request](file); err != nil {
			err = fmt.Errorf("%s: %w", c.File, err)
		}
		return request, err
	}
	request = orders.Request{CustomerEmail: c.Email, ShippingAddress: c.Address, PaymentToken: c.Token}
	if len(c.Item) == 0 {
		c.Item = []string{"book"}
	}
	for _, text := range c.Item {
		item := events.Item{SKU: text, Quantity: 1}
		if at := strings.LastIndex(text, ":"); at >= 0 {
			item.SKU = text[:at]
			if item.Quantity, err = strconv.ParseInt(strings.TrimSpace(text[at+1:]), 10, 64); err != nil {
				return request, usage("--item %q: write the quantity as a whole number, as in book:2", text)
			}
		}
		request.Items = append(request.Items, item)
	}
	return request, nil
}

type showCommand struct{ OneOrder }

func (c *showCommand) Run(e *env) error {
	return c.withOrder(e, func(system *client.System, order orders.Order) error {
		return Waiting{}.finish(e, c.Output, system, order)
	})
}

type cancelCommand struct {
	OneOrder
	Waiting
}

func (c *cancelCommand) Run(e *env) error {
	return c.withOrder(e, func(system *client.System, order orders.Order) error {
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
	Target
}

func (c *listCommand) Run(e *env) error {
	query, err := orders.ParseQuery(c.Status, c.Limit, c.Cursor)
	if err != nil {
		return usage("--%w", err)
	}
	return c.with(e, func(_ *client.Stack, systems []*client.System) error {
		page, err := orders.List(e, systems[0].DB("orders"), query)
		if err != nil {
			return err
		}
		return report(e, c.Output, page, func(out io.Writer) {
			rows := [][]string{{"id", "placed", "status", "reason", "total", "items"}}
			for _, o := range page.Orders {
				rows = append(rows, []string{string(o.ID), o.CreatedAt.Local().Format(time.DateTime), string(o.Status), string(o.Reason), events.Money(o.TotalCents), o.Contents()})
			}
			term.Table(out, rows...)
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
		{"items", o.Contents()}, {"total", events.Money(o.TotalCents)}, {"customer", o.CustomerEmail}, {"address", o.ShippingAddress},
	}, func(row []string) bool { return row[1] == "" })...)
}
