package cli

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"orderflow/internal/cli/command"
	"orderflow/internal/inspect/client"
	"orderflow/shared/outbox"
)

type republishCommand struct {
	Since moment `required:"" placeholder:"TIME" help:"How far back: a duration such as 2h, or a time such as 2027-01-31T09:00:00Z."`
	Target
}

// moment is a time, given as itself or as how long ago it was. Without a zone it is local.
type moment struct{ at time.Time }

func (m *moment) UnmarshalText(raw []byte) (err error) {
	text := strings.TrimSpace(string(raw))
	if ago, err := time.ParseDuration(strings.ToLower(text)); err == nil {
		m.at = time.Now().Add(-ago.Abs())
		return nil
	}
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if m.at, err = time.ParseInLocation(layout, stamp, time.Local); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is neither a duration in h, m or s, such as 2h, nor a time such as 2027-01-31T09:00:00Z",
		text)
}

func (c *republishCommand) Run(e *command.Env) error {
	if c.Since.at.After(time.Now()) {
		return command.Usage("--since is in the future")
	}
	return c.With(e, func(_ *client.Stack, systems []*client.System) error {
		total, err := client.InEachOutbox(systems, func(db *sql.DB) (int64, error) {
			return outbox.Republish(e, db, c.Since.at)
		})
		if err != nil {
			return err
		}
		return reportChange(e, c.Output, "Queued again", total, "message")
	})
}
