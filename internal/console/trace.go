package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/services/notifications"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

type orderPage struct {
	*trace.Trace
	Emails []notifications.Email
	// EmailsUnknown says that their database did not answer.
	EmailsUnknown bool
	// Nudge is the button for whatever the order awaits from outside, if it does.
	Nudge *saga.Nudge
}

// NumberOf returns the number of the step with a key.
func (p orderPage) NumberOf(key string) int {
	for _, step := range p.Steps {
		if step.Key == key {
			return step.Number
		}
	}
	return 0
}

func (c *console) readTrace(e echo.Context, id string) (*client.System, *trace.Trace, error) {
	system, order, err := client.Locate(e.Request().Context(), c.stack.Systems, id)
	if err != nil {
		return nil, nil, err
	}
	t, err := trace.Read(e.Request().Context(), system, string(order.ID))
	return system, t, err
}

func (c *console) showOrder(e echo.Context) error {
	system, t, err := c.readTrace(e, httpapi.Param(e, "id"))
	if err != nil {
		return err
	}
	p := orderPage{Trace: t}
	p.Emails, err = notifications.Emails(e.Request().Context(), system.DB(saga.Mailer), t.Order.ID)
	p.EmailsUnknown = err != nil
	if t.AwaitsOutside {
		p.Nudge = system.Saga.Nudge
	}
	return render(c, e, http.StatusOK, "order", page[orderPage]{
		Title: "Order " + t.Subject, Section: "orders", Style: t.Style, Data: p,
	})
}

// played is what the map needs to play an order.
type played struct {
	Steps   []playedStep `json:"steps"`
	Waiting []string     `json:"waiting"`
	Settled bool         `json:"settled"`
	Summary string       `json:"summary"`
}

type playedStep struct {
	*trace.Step
	Words string `json:"words"`
}

func (c *console) showSteps(e echo.Context) error {
	_, t, err := c.readTrace(e, httpapi.Param(e, "id"))
	if err != nil {
		return err
	}
	p := played{Waiting: t.Waiting, Settled: t.Settled()}
	p.Summary = "Order " + t.Summary() + ". The gateway's ledger: " + t.Money() + "."
	for _, step := range t.Steps {
		p.Steps = append(p.Steps, playedStep{step, step.Words()})
	}
	return e.JSON(http.StatusOK, p)
}

// onOrder makes a button of something to do to an order, which returns what to tell the user.
func (c *console) onOrder(do func(echo.Context, *client.System, events.OrderID) (string, error)) echo.HandlerFunc {
	return func(e echo.Context) error {
		system, order, err := client.Locate(e.Request().Context(), c.stack.Systems, e.Param("id"))
		if err != nil {
			return err
		}
		message, err := do(e, system, order.ID)
		if err != nil {
			return err
		}
		return done(e, message, "/orders/"+string(order.ID))
	}
}

func cancelOrder(e echo.Context, system *client.System, id events.OrderID) (string, error) {
	_, err := system.Cancel(e.Request().Context(), id)
	return "Asked to cancel. The steps will show whether that was in time.", err
}

func redeliver(e echo.Context, system *client.System, id events.OrderID) (string, error) {
	n, err := system.Redeliver(e.Request().Context(), string(id), e.FormValue("event"))
	return "Put " + term.Count(n, "event") + " back in the outbox, to be sent again.", err
}

func nudge(e echo.Context, system *client.System, id events.OrderID) (string, error) {
	return "Sent.", system.Nudge(e.Request().Context(), id)
}
