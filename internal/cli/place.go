package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"

	"orderflow/internal/client"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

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
