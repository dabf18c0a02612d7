package events

import (
	"cmp"
	"fmt"
	"net/mail"
	"slices"
	"strconv"
	"strings"
)

// Limits on an order. The largest total, 10^15 cents, is exact in an int64 and in a JavaScript number.
const (
	MaxItems         = 100
	MaxQuantity      = 10_000
	MaxPriceCents    = 1_000_000_000
	MaxTotalCents    = MaxItems * MaxQuantity * MaxPriceCents
	MaxSKULength     = 64
	MaxEmailLength   = 254
	MaxAddressLength = 1000
	MaxTokenLength   = 255
)

// Money writes cents as an amount.
func Money(cents int64) string { return fmt.Sprintf("$%d.%02d", cents/100, cents%100) }

// OrderID is a UUID in its lower-case form.
type OrderID string

// isUUID is on the path of every message, where a regular expression would cost ten times as much.
func isUUID(text string) bool {
	for i, c := range []byte(text) {
		hex := ('0' <= c && c <= '9') || ('a' <= c && c <= 'f')
		if dash := i == 8 || i == 13 || i == 18 || i == 23; dash != (c == '-') || (!dash && !hex) {
			return false
		}
	}
	return len(text) == 36
}

// About makes the struct that embeds it an event about one order.
type About struct {
	OrderID OrderID `json:"order_id"`
}

// Subject is the order's id.
func (a About) Subject() string { return string(a.OrderID) }

// SubjectName is what logs call the subject.
func (About) SubjectName() string { return "order_id" }

// Validate implements Event.
func (a About) Validate() error {
	if !isUUID(string(a.OrderID)) {
		return Invalid("order_id", "must be a lower-case UUID")
	}
	return nil
}

// Item is one line of an order.
type Item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

// SKUs returns the items' SKUs.
func SKUs(items []Item) []string {
	skus := make([]string, len(items))
	for i, item := range items {
		skus[i] = item.SKU
	}
	return skus
}

// List writes items in a line, such as "2 x book, 1 x mug".
func List(items []Item) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = strconv.FormatInt(item.Quantity, 10) + " x " + item.SKU
	}
	return strings.Join(lines, ", ")
}

// Summary is List for at most three items, and their number beyond.
func Summary(items []Item) string {
	if len(items) > 3 {
		return strconv.Itoa(len(items)) + " kinds of item"
	}
	return List(items)
}

// Order is what was bought and for whom. Events carry it whole, so that no service has to ask another.
type Order struct {
	About
	CustomerEmail   string `json:"customer_email"`
	ShippingAddress string `json:"shipping_address"`
	Items           []Item `json:"items"`
	TotalCents      int64  `json:"total_cents"`
}

// Ordered returns the Order within any message that embeds one.
func (o Order) Ordered() Order { return o }

// Validate implements Event.
func (o Order) Validate() error {
	return cmp.Or(
		o.About.Validate(),
		checkEmail(o.CustomerEmail),
		CheckText("shipping_address", o.ShippingAddress, MaxAddressLength),
		checkItems(o.Items),
		CheckRange("total_cents", o.TotalCents, 0, MaxTotalCents),
	)
}

// Validate checks the line at the given index of an order.
func (i Item) Validate(index int) error {
	line := "items[" + strconv.Itoa(index) + "]"
	return cmp.Or(
		CheckLine(line+".sku", i.SKU, MaxSKULength),
		CheckRange(line+".quantity", i.Quantity, 1, MaxQuantity),
	)
}

func checkItems(items []Item) error {
	if len(items) == 0 || len(items) > MaxItems {
		return Invalid("items", "must hold from 1 to %d items", MaxItems)
	}
	for i, item := range items {
		if err := item.Validate(i); err != nil {
			return err
		}
		if slices.ContainsFunc(items[:i], func(earlier Item) bool { return earlier.SKU == item.SKU }) {
			return Invalid(fmt.Sprintf("items[%d].sku", i), "repeats %q", item.SKU)
		}
	}
	return nil
}

func checkEmail(email string) error {
	if err := CheckLine("customer_email", email, MaxEmailLength); err != nil {
		return err
	}
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email {
		return Invalid("customer_email", "must be one plain address, such as ada@example.com")
	}
	return nil
}
