package cli

import (
	"fmt"
	"io"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
)

// Output is the flag of every command that reports.
type Output struct {
	JSON bool `name:"json" help:"Print JSON alone on standard output."`
}

func report[T any](e *env, o Output, value T, text func(io.Writer)) error {
	if !o.JSON {
		text(e.stdout)
		return nil
	}
	return term.JSON(e.stdout, value)
}

// narration is where a command talks while it works.
func (o Output) narration(e *env) io.Writer {
	if o.JSON {
		return e.stderr
	}
	return e.stdout
}

// Target is the flags of every command that reaches a running stack.
type Target struct {
	Style saga.Style `help:"One style of a stack that runs several. Without it, order place, order list and load use the first, and the rest use all."`
	Output
}

// with calls use on the running stack, and on the chosen style or else all.
func (t Target) with(e *env, use func(*client.Stack, []*client.System) error) error {
	stack, err := client.Open(e, e.dir)
	if err != nil {
		return err
	}
	defer stack.Close()
	systems, err := stack.Select(t.Style)
	if err != nil {
		return err
	}
	return use(stack, systems)
}

// changed is the JSON of a command that changes some messages.
type changed struct {
	Count int64 `json:"count"`
}

func reportChange(e *env, o Output, verb string, n int64, noun string) error {
	return report(e, o, changed{n}, func(out io.Writer) { fmt.Fprintf(out, "%s %s.\n", verb, term.Count(n, noun)) })
}
