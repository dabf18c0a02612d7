package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/deadletters"
)

type dlqCommand struct {
	List    dlqListCommand    `cmd:"" help:"List the dead letters of all services."`
	Show    dlqShowCommand    `cmd:"" help:"Show one, with its bytes. Tokens and passwords are hidden."`
	Replay  dlqReplayCommand  `cmd:"" help:"Try one again, or all. Safe at any time."`
	Discard dlqDiscardCommand `cmd:"" help:"Delete one for good."`
}

type dlqListCommand struct {
	Limit uint32 `default:"10000" help:"The most to list for each service."`
	Target
}

func (c *dlqListCommand) Run(e *command.Env) error {
	return c.With(e, func(_ *client.Stack, systems []*client.System) error {
		letters, err := deadletters.List(e, systems, int64(c.Limit))
		if err != nil {
			return err
		}
		return c.Report(e, letters, func(out io.Writer) {
			if len(letters) == 0 {
				fmt.Fprintln(out, "No dead letters.")
				return
			}
			rows := [][]string{{"id", "type", "subject", "attempts", "error"}}
			for _, l := range letters {
				cause := fmt.Sprintf("%.100s", l.Error)
				rows = append(rows, []string{l.ID, l.Type, l.Subject, strconv.Itoa(l.Attempts), cause})
			}
			term.Table(out, rows...)
		})
	})
}

func withLetter(e *command.Env, t Target, id string, use func(deadletters.Letter) error) error {
	return t.With(e, func(_ *client.Stack, systems []*client.System) error {
		letter, err := deadletters.Find(e, systems, id)
		if err != nil {
			return err
		}
		return use(letter)
	})
}

type dlqShowCommand struct {
	ID string `arg:"" help:"The dead letter's id."`
	Target
}

func (c *dlqShowCommand) Run(e *command.Env) error {
	return withLetter(e, c.Target, c.ID, func(l deadletters.Letter) error {
		return c.Report(e, l, func(out io.Writer) {
			since := "no: it has been sent again, or waits for that"
			if !l.DeadAt.IsZero() {
				since = "since " + l.DeadAt.Local().Format(time.DateTime)
			}
			term.Table(out,
				[]string{"id", l.ID},
				[]string{"dead", since},
				[]string{"cause", l.Service + " could not " + l.Side + " it: " + l.Error},
				[]string{"attempts", strconv.Itoa(l.Attempts)},
				[]string{"type", l.Type},
				[]string{"subject", l.Subject},
				[]string{"body", l.Printable()})
		})
	})
}

type dlqReplayCommand struct {
	ID  string `arg:"" optional:"" help:"The dead letter's id."`
	All bool   `help:"Replay every dead letter."`
	Target
}

func (c *dlqReplayCommand) Run(e *command.Env) error {
	if c.All == (c.ID != "") {
		return command.Usage("give either a dead letter's id or --all")
	}
	done := func(n int64, err error) error {
		if err != nil {
			return err
		}
		return reportChange(e, c.Output, "Replayed", n, "dead letter")
	}
	if c.All {
		return c.With(e, func(_ *client.Stack, systems []*client.System) error {
			return done(deadletters.ReplayAll(e, systems))
		})
	}
	return withLetter(e, c.Target, c.ID, func(l deadletters.Letter) error { return done(l.Replay(e)) })
}

type dlqDiscardCommand struct {
	ID    string `arg:"" help:"The dead letter's id."`
	Force bool   `help:"Discard it even though something may still need it."`
	Target
}

func (c *dlqDiscardCommand) Run(e *command.Env) error {
	return withLetter(e, c.Target, c.ID, func(l deadletters.Letter) error {
		if err := l.Discard(e, c.Force); err != nil {
			return err
		}
		return reportChange(e, c.Output, "Discarded", 1, "dead letter")
	})
}
