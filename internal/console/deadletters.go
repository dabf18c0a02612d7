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

func (c *Console) listDeadLetters(e echo.Context) error {
	dead, deadErr := deadletters.List(e.Request().Context(), c.Stack.Systems, lettersForEachService)
	retrying, retryingErr := deadletters.Retrying(e.Request().Context(), c.Stack.Systems, lettersForEachService)
	if err := cmp.Or(deadErr, retryingErr); err != nil {
		return err
	}
	return c.Render(e, http.StatusOK, "dead-letters", Page[lettersPage]{
		Title: "Dead letters", Section: "dead-letters",
		Data: lettersPage{byCause(dead), byCause(retrying)},
	})
}

type letterPage struct {
	deadletters.Letter
	// Needed says why it was not discarded.
	Needed string
}

func (c *Console) showDeadLetter(e echo.Context) error { return c.showLetter(e, http.StatusOK, "") }

func (c *Console) showLetter(e echo.Context, status int, needed deadletters.Needed) error {
	letter, err := deadletters.Find(e.Request().Context(), c.Stack.Systems, e.Param("id"))
	if err != nil {
		return err
	}
	return c.Render(e, status, "dead-letter", Page[letterPage]{
		Title: letter.ID, Section: "dead-letters", Data: letterPage{letter, string(needed)},
	})
}

// replay takes one letter or, with "like", all that failed as the first of these that is still there.
func (c *Console) replay(e echo.Context) error {
	form, err := e.FormParams()
	if err != nil {
		return err
	}
	var total int64
	for _, id := range form["id"] {
		letter, err := deadletters.Find(e.Request().Context(), c.Stack.Systems, id)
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
	return Done(e, "Sent "+term.Count(total, "dead letter")+" again. Any that fails shows here as being retried.",
		"/dead-letters")
}

func (c *Console) discard(e echo.Context) error {
	letter, err := deadletters.Find(e.Request().Context(), c.Stack.Systems, e.Param("id"))
	if err == nil {
		err = letter.Discard(e.Request().Context(), e.FormValue("force") != "")
	}
	if needed, refused := errors.AsType[deadletters.Needed](err); refused {
		return c.showLetter(e, http.StatusConflict, needed)
	} else if err != nil {
		return err
	}
	return Done(e, "Discarded.", "/dead-letters")
}
