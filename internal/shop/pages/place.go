package pages

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/shop/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// orderForm is the order form's input, and what is wrong with it.
type orderForm struct {
	Lines                 []formLine
	Email, Address, Token string
	Everywhere            bool
	// Field names the input that Problem is about. It is empty for a problem of the whole form.
	Field, Problem string
}

type formLine struct{ SKU, Quantity string }

func newOrderForm() orderForm {
	usual := saga.Ships.Request
	return orderForm{
		Lines: []formLine{{usual.Items[0].SKU, "1"}, {"", "1"}},
		Email: usual.CustomerEmail, Address: usual.ShippingAddress, Token: usual.PaymentToken,
	}
}

// readOrderForm drops the lines that have no product.
func readOrderForm(values url.Values) (orderForm, orders.Request) {
	f := orderForm{
		Email: values.Get("email"), Address: values.Get("address"), Token: values.Get("token"),
		Everywhere: values.Has("everywhere"),
	}
	request := orders.Request{CustomerEmail: f.Email, ShippingAddress: f.Address, PaymentToken: f.Token}
	for i, sku := range values["sku"] {
		if sku != "" && i < len(values["quantity"]) {
			quantity, _ := strconv.ParseInt(httpapi.Fold(values["quantity"][i]), 10, 64) // zero is refused too
			f.Lines = append(f.Lines, formLine{sku, values["quantity"][i]})
			request.Items = append(request.Items, events.Item{SKU: sku, Quantity: quantity})
		}
	}
	f.Lines = append(f.Lines, formLine{"", "1"})
	return f, request
}

var itemField = regexp.MustCompile(`^items\[(\d+)\]\.(\w+)$`)

// blame puts the API's refusal beside its input, in the page's words.
func (f *orderForm) blame(refusal *httpapi.Problem) {
	problem := strings.TrimPrefix(refusal.Detail, refusal.Field+" ") + "."
	switch line := itemField.FindStringSubmatch(refusal.Field); {
	case line != nil && line[2] == "quantity":
		f.Field, f.Problem = "line-"+line[1], "The quantity "+strings.Replace(problem, "be from",
			"be a whole number from", 1)
	case line != nil:
		f.Field, f.Problem = "line-"+line[1], "That product is not for sale."
	case refusal.Field == "items":
		f.Field, f.Problem = "line-0", fmt.Sprintf("Choose from 1 to %d products.", events.MaxItems)
	case refusal.Field == "customer_email":
		f.Field, f.Problem = "email", "The e-mail address "+problem
	case refusal.Field == "shipping_address":
		f.Field, f.Problem = "address", "The address "+problem
	default:
		f.Problem = refusal.Detail
	}
}

func (c pages) placeOrder(e echo.Context) error {
	if strings.HasPrefix(e.Request().Header.Get(echo.HeaderContentType), echo.MIMEApplicationJSON) {
		return httpapi.Refuse(http.StatusUnsupportedMediaType, "this is the console; send JSON orders to %s/orders",
			strings.Join(c.Stack.Systems[0].Parts[saga.Front].URLs, " or "))
	}
	values, err := e.FormParams()
	if err != nil {
		return err
	}
	form, request := readOrderForm(values)
	if values.Has("more") {
		form.Lines = slices.Repeat([]formLine{{"", "1"}}, min(len(values["sku"]), events.MaxItems)+1)
		typed, _ := readOrderForm(values)
		copy(form.Lines, typed.Lines)
		return c.showOrders(e, http.StatusOK, form, "")
	}
	location, err := c.Play(e, saga.Placing(request))
	if err == nil {
		return e.Redirect(http.StatusSeeOther, location)
	}
	refusal, refused := errors.AsType[*httpapi.Problem](err)
	if !refused || refusal.Status >= http.StatusInternalServerError {
		refusal = httpapi.Refuse(http.StatusServiceUnavailable, "The order may or may not have been placed (%v). "+
			"Sending this form again is safe.", err)
	}
	form.blame(refusal)
	return c.showOrders(e, refusal.Status, form, "")
}
