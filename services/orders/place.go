package orders

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Request is an order as the customer sends it.
type Request struct {
	CustomerEmail   string        `json:"customer_email"`
	ShippingAddress string        `json:"shipping_address"`
	Items           []events.Item `json:"items"`
	PaymentToken    string        `json:"payment_token"`
}

// Accept tidies and checks a request, and gives it an id. Lines with the same SKU are added up.
func (r Request) Accept() (events.OrderCreated, error) {
	created := events.OrderCreated{PaymentToken: strings.TrimSpace(r.PaymentToken)}
	created.OrderID = events.OrderID(uuid.Must(uuid.NewV7()).String())
	created.ShippingAddress = httpapi.Tidy(r.ShippingAddress)
	created.CustomerEmail = httpapi.Tidy(r.CustomerEmail)
	if mailbox, domain, ok := strings.Cut(created.CustomerEmail, "@"); ok {
		created.CustomerEmail = mailbox + "@" + strings.ToLower(domain) // only the mailbox may be case-sensitive
	}
	for i, item := range r.Items {
		item.SKU = httpapi.Fold(item.SKU)
		if err := item.Validate(i); err != nil {
			return created, err
		}
		if same := slices.IndexFunc(created.Items, func(other events.Item) bool { return other.SKU == item.SKU }); same >= 0 {
			created.Items[same].Quantity += item.Quantity
			if err := created.Items[same].Validate(i); err != nil {
				return created, err
			}
		} else {
			created.Items = append(created.Items, item)
		}
	}
	return created, created.Validate()
}

// unknown blames the first line that asks for sku.
func (r Request) unknown(sku string) error {
	line := slices.IndexFunc(r.Items, func(item events.Item) bool { return httpapi.Fold(item.SKU) == sku })
	return events.Invalid(fmt.Sprintf("items[%d].sku", line), "%q is not a product", sku)
}

// placement is the result of placing an order. A refusal is no error: an error would roll back
// the other orders in the same transaction.
type placement struct {
	order   Order
	refusal error
}

// place prices and stores an order and emits order.created, or finds the order that key placed before.
func (s shop) place(ctx context.Context, tx *service.Tx, request Request, created events.OrderCreated, key string) (placement, error) {
	order := Order{
		ID: created.OrderID, CustomerEmail: created.CustomerEmail, ShippingAddress: created.ShippingAddress,
		Progress:  Progress{Status: Pending, Steps: Steps{events.StepPending, events.StepPending}},
		CreatedAt: time.Now().UTC().Truncate(time.Microsecond),
	}
	var prices []*int64
	if _, err := postgres.Merged(tx, `
		SELECT id, to_json(ARRAY(SELECT (SELECT price_cents FROM products WHERE sku = item ->> 'sku') FROM json_array_elements(items) item))
		FROM unnest($1::uuid[], $2::json[]) AS wanted (id, items)`, order.ID, postgres.AsJSON(&created.Items)).Run(ctx, postgres.AsJSON(&prices)); err != nil {
		return placement{}, err
	}
	for i, item := range created.Items {
		if prices[i] == nil {
			return placement{refusal: request.unknown(item.SKU)}, nil
		}
		order.Items = append(order.Items, Line{item, *prices[i]})
		order.TotalCents += item.Quantity * *prices[i]
	}
	requested := digest(created)
	created.TotalCents, created.Deadline = order.TotalCents, order.CreatedAt.Add(s.deadline)

	stored, err := postgres.Merged(tx, `
		INSERT INTO orders (id, idempotency_key, request_digest, customer_email, shipping_address, items, total_cents, created_at, sweep_at)
		SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::json[], $7::bigint[], $8::timestamptz[], $9::timestamptz[])
		ON CONFLICT DO NOTHING RETURNING id`,
		order.ID, sql.NullString{String: key, Valid: key != ""}, requested, order.CustomerEmail, order.ShippingAddress,
		postgres.AsJSON(&order.Items), order.TotalCents, order.CreatedAt, created.Deadline).Run(ctx)
	if err != nil {
		return placement{}, err
	}
	if !stored {
		return placedBefore(ctx, tx, order.ID, key, requested)
	}
	tx.Emit(created)
	return placement{order: order}, nil
}

// placedBefore finds the order by its key or, after a commit whose reply was lost, by its id.
func placedBefore(ctx context.Context, tx *service.Tx, id events.OrderID, key, requested string) (p placement, _ error) {
	var same bool
	err := tx.QueryRowContext(ctx, `SELECT `+orderColumns+`, request_digest = $3 FROM orders WHERE id = $1 OR idempotency_key = $2`, id, key, requested).
		Scan(append(p.order.fields(), &same)...)
	if !same {
		p.refusal = httpapi.Refuse(http.StatusUnprocessableEntity, "this Idempotency-Key was used for a different order").At(idempotencyKey)
	}
	return p, err
}

// digest is the same for two requests that ask for the same thing.
func digest(created events.OrderCreated) string {
	items := slices.SortedFunc(slices.Values(created.Items), func(a, b events.Item) int { return cmp.Compare(a.SKU, b.SKU) })
	text, _ := json.Marshal(Request{strings.ToLower(created.CustomerEmail), created.ShippingAddress, items, created.PaymentToken}) // cannot fail
	sum := sha256.Sum256(text)
	return base64.RawStdEncoding.EncodeToString(sum[:])
}
