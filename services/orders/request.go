package orders

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"uuid"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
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
	created := events.OrderCreated{PaymentToken: strings.TrimSpace(r.PaymentToken),
		OrderID:         events.OrderID(uuid.NewV7().String()),
		ShippingAddress: httpapi.Tidy(r.ShippingAddress),
		CustomerEmail:   httpapi.Tidy(r.CustomerEmail)}
	if mailbox, domain, ok := strings.Cut(created.CustomerEmail, "@"); ok {
		created.CustomerEmail = mailbox + "@" + strings.ToLower(domain) // only the mailbox may be case-sensitive
	}
	for i, item := range r.Items {
		item.SKU = httpapi.Fold(item.SKU)
		if err := item.Validate(i); err != nil {
			return created, err
		}
		same := slices.IndexFunc(created.Items, func(other events.Item) bool { return other.SKU == item.SKU })
		if same < 0 {
			created.Items = append(created.Items, item)
			continue
		}
		created.Items[same].Quantity += item.Quantity
		if err := created.Items[same].Validate(i); err != nil {
			return created, err
		}
	}
	return created, created.Validate()
}

// unknown blames the first line that asks for sku.
func (r Request) unknown(sku string) error {
	line := slices.IndexFunc(r.Items, func(item events.Item) bool { return httpapi.Fold(item.SKU) == sku })
	return events.Invalid(fmt.Sprintf("items[%d].sku", line), "%q is not a product; GET /products lists them", sku)
}

// digest is the same for two requests that ask for the same thing. Digests are stored, so this must never change.
func digest(created events.OrderCreated) string {
	items := slices.Clone(created.Items)
	slices.SortFunc(items, func(a, b events.Item) int { return cmp.Compare(a.SKU, b.SKU) })
	plain := Request{strings.ToLower(created.CustomerEmail), created.ShippingAddress, items, created.PaymentToken}
	text, _ := json.Marshal(plain, events.Format) // cannot fail
	sum := sha256.Sum256(text)
	return base64.RawStdEncoding.EncodeToString(sum[:])
}
