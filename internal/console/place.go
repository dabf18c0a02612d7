package console

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/experiment/stories"
	"orderflow/internal/inspect/client"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

func (c *console) placeStory(e echo.Context) error {
	i := slices.IndexFunc(stories.All, func(s stories.Story) bool { return s.Name == e.FormValue("story") })
	if i < 0 {
		return httpapi.Refuse(http.StatusNotFound, "there is no story %q", e.FormValue("story"))
	}
	return c.place(e, stories.All[i])
}

func (c *console) placeOrder(e echo.Context) error {
	if strings.HasPrefix(e.Request().Header.Get(echo.HeaderContentType), echo.MIMEApplicationJSON) {
		return httpapi.Refuse(http.StatusUnsupportedMediaType, "this is the console; send JSON orders to %s/orders",
			c.stack.Systems[0].Parts["orders"].URLs[0])
	}
	quantity, err := strconv.ParseInt(strings.TrimSpace(e.FormValue("quantity")), 10, 64)
	if err != nil {
		return events.Invalid("quantity", "must be a whole number")
	}
	return c.place(e, stories.Story{Request: orders.Request{
		CustomerEmail:   e.FormValue("email"),
		ShippingAddress: e.FormValue("address"),
		PaymentToken:    e.FormValue("token"),
		Items:           []events.Item{{SKU: e.FormValue("sku"), Quantity: quantity}},
	}})
}

func (c *console) place(e echo.Context, story stories.Story) error {
	system, err := c.system(e)
	if err != nil {
		return err
	}
	systems := []*client.System{system}
	if e.FormValue("everywhere") != "" {
		systems = c.stack.Systems
	}
	placed := url.Values{}
	for _, system := range systems {
		id, err := story.Place(e.Request().Context(), system)
		if err != nil {
			return err
		}
		placed.Add("id", string(id))
	}
	if len(systems) > 1 {
		return e.Redirect(http.StatusSeeOther, "/side-by-side?"+placed.Encode())
	}
	return done(e, "Placed. Follow it on the map, or open it under Latest orders.", "/orders/"+placed.Get("id"))
}
