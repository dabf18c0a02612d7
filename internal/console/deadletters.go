package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/deadletters"
	"orderflow/shared/httpapi"
)

const lettersForEachService = 200

type lettersPage struct {
	Dead, Retrying []cause
	HasGateway     bool
}

// cause is the messages of one service that failed in the same way.
type cause struct {
	deadletters.Letter
	Letters []deadletters.Letter
}

func byCause(letters []deadletters.Letter) (causes []cause) {
	for _, l := range letters {
		i := slices.IndexFunc(causes, func(c cause) bool {
			return c.Style == l.Style && c.Service == l.Service && c.Side == l.Side && c.Cause() == l.Cause()
		})
		if i < 0 {
			i = len(causes)
			causes = append(causes, cause{Letter: l})
		}
		causes[i].Letters = append(causes[i].Letters, l)
	}
	return causes
}

func (c *console) listDeadLetters(e echo.Context) error {
	dead, deadErr := deadletters.List(e.Request().Context(), c.stack.Systems, lettersForEachService)
	retrying, retryingErr := deadletters.Retrying(e.Request().Context(), c.stack.Systems, lettersForEachService)
	if err := cmp.Or(deadErr, retryingErr); err != nil {
		return err
	}
	return render(c, e, http.StatusOK, "dead-letters", page[lettersPage]{
		Title: "Dead letters", Section: "dead-letters",
		Data: lettersPage{byCause(dead), byCause(retrying), c.stack.Systems[0].Saga != nil},
	})
}

type letterPage struct {
	deadletters.Letter
	// Needed says why it was not discarded.
	Needed string
}

func (c *console) showDeadLetter(e echo.Context) error { return c.showLetter(e, http.StatusOK, "") }

func (c *console) showLetter(e echo.Context, status int, needed deadletters.Needed) error {
	letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err != nil {
		return err
	}
	return render(c, e, status, "dead-letter", page[letterPage]{
		Title: letter.ID, Section: "dead-letters", Data: letterPage{letter, string(needed)},
	})
}

// replay takes one letter or, with "like", all that failed as the first of these that is still there.
func (c *console) replay(e echo.Context) error {
	form, err := e.FormParams()
	if err != nil {
		return err
	}
	var total int64
	for _, id := range form["id"] {
		letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, id)
		if httpapi.HasStatus(err, http.StatusNotFound) {
			continue
		}
		replay := letter.Replay
		if form.Has("like") {
			replay = letter.ReplayLike
		}
		if err == nil {
			total, err = replay(e.Request().Context())
		}
		if err != nil {
			return err
		}
		if total > 0 {
			break
		}
	}
	return done(e, "Sent "+term.Count(total, "dead letter")+" again. Any that fails shows here as being retried.",
		"/dead-letters")
}

func (c *console) discard(e echo.Context) error {
	letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err == nil {
		err = letter.Discard(e.Request().Context(), e.FormValue("force") != "")
	}
	if needed, refused := errors.AsType[deadletters.Needed](err); refused {
		return c.showLetter(e, http.StatusConflict, needed)
	} else if err != nil {
		return err
	}
	return done(e, "Discarded.", "/dead-letters")
}

func (c *console) repairRefunds(e echo.Context) error {
	for _, system := range c.stack.Systems {
		if err := system.RepairRefunds(e.Request().Context()); err != nil {
			return err
		}
	}
	return done(e, "The gateway will refund and capture again. Now replay.", "/dead-letters")
}
