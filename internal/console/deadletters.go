package console

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/deadletters"
)

const lettersForEachService = 200

// cause is the dead letters of one service that failed in the same way.
type cause struct {
	deadletters.Letter
	Letters []deadletters.Letter
}

func (c *console) listDeadLetters(e echo.Context) error {
	letters, err := deadletters.List(e.Request().Context(), c.stack.Systems, lettersForEachService)
	if err != nil {
		return err
	}
	var causes []cause
	for _, l := range letters {
		i := slices.IndexFunc(causes, func(c cause) bool {
			return c.Style == l.Style && c.Service == l.Service && c.Cause() == l.Cause()
		})
		if i < 0 {
			i = len(causes)
			causes = append(causes, cause{Letter: l})
		}
		causes[i].Letters = append(causes[i].Letters, l)
	}
	return render(c, e, http.StatusOK, "dead-letters", page[[]cause]{
		Title: "Dead letters", Section: "dead-letters", Data: causes,
	})
}

func (c *console) showDeadLetter(e echo.Context) error {
	letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err != nil {
		return err
	}
	return render(c, e, http.StatusOK, "dead-letter", page[deadletters.Letter]{
		Title: letter.ID, Section: "dead-letters", Data: letter,
	})
}

func (c *console) replay(e echo.Context) error {
	form, err := e.FormParams()
	if err != nil {
		return err
	}
	var total int64
	for _, id := range form["id"] {
		letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, id)
		if err != nil {
			return err
		}
		n, err := letter.Replay(e.Request().Context())
		total += n
		if err != nil {
			return err
		}
	}
	return done(e, "Replayed "+term.Count(total, "dead letter")+".", "/dead-letters")
}

func (c *console) discard(e echo.Context) error {
	letter, err := deadletters.Find(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err == nil {
		err = letter.Discard(e.Request().Context(), e.FormValue("force") != "")
	}
	if err != nil {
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
	return done(e, "The gateway will refund again. Now replay.", "/dead-letters")
}
