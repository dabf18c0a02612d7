package commands

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

type placeCommand struct {
	Item           []string `placeholder:"SKU[:QUANTITY]" sep:"none" xor:"item" help:"Such as book, mug:2 or poster (sold out). Repeat the flag for more. The default is one book."`
	Email          *string  `xor:"email" placeholder:"ADDRESS" help:"The customer's e-mail address. The default is customer@example.com."`
	Address        *string  `xor:"address" placeholder:"TEXT" help:"The shipping address. The default is 1 Main St, Springfield."`
	Token          *string  `xor:"token" placeholder:"TOKEN" help:"The payment token, such as tok_declined or tok_lost_reply. The default is tok_ok."`
	File           string   `placeholder:"FILE" xor:"item,email,address,token" help:"The whole order as JSON, as POST /orders takes it; - for standard input."`
	IdempotencyKey string   `placeholder:"KEY" help:"Placing the same order again with the same key returns the first."`
	Waiting
	cli.Target
}

func (c *placeCommand) Run(e *command.Env) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	return c.With(e, func(_ *client.Stack, systems []*client.System) error {
		system, err := shop.Of(systems[0])
		if err != nil {
			return err
		}
		order, err := system.Place(e, request, cmp.Or(c.IdempotencyKey, rand.Text()))
		problem, refused := errors.AsType[*httpapi.Problem](err)
		if refused && c.File == "" && strings.HasSuffix(problem.Field, "sku") {
			return fmt.Errorf("%w\nGive each item a flag of its own, as in --item book:2 --item mug", err)
		} else if err != nil {
			return err
		}
		return c.finish(e, c.Output, system, order)
	})
}

func readRequest(path string) (request orders.Request, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return request, err
		}
		defer file.Close()
	}
	if request, err = httpapi.Decode[orders.Request](file); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return request, err
}

func (c *placeCommand) request() (request orders.Request, err error) {
	if c.File != "" {
		return readRequest(c.File)
	}
	usual := saga.Ships.Request
	request = orders.Request{
		CustomerEmail:   *cmp.Or(c.Email, &usual.CustomerEmail),
		ShippingAddress: *cmp.Or(c.Address, &usual.ShippingAddress),
		PaymentToken:    *cmp.Or(c.Token, &usual.PaymentToken),
	}
	if len(c.Item) == 0 {
		c.Item = []string{"book"}
	}
	for _, text := range c.Item {
		item := events.Item{SKU: text, Quantity: 1}
		if at := strings.LastIndex(text, ":"); at >= 0 {
			item.SKU = text[:at]
			if item.Quantity, err = strconv.ParseInt(strings.TrimSpace(text[at+1:]), 10, 64); err != nil {
				return request, command.Usage("--item %q: write the quantity as a whole number, as in book:2", text)
			}
		}
		request.Items = append(request.Items, item)
	}
	return request, nil
}
