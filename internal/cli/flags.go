package cli

import (
	"fmt"
	"io"

	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
)

// Output is the flag of every command that reports.
type Output struct {
	JSON bool `name:"json" help:"Print JSON alone on standard output."`
}

// Report prints value as JSON, or else calls text.
func (o Output) Report[T any](e *command.Env, value T, text func(io.Writer)) error {
	if !o.JSON {
		text(e.Stdout)
		return nil
	}
	return term.JSON(e.Stdout, value)
}

// Narration is where a command talks while it works.
func (o Output) Narration(e *command.Env) io.Writer {
	if o.JSON {
		return e.Stderr
	}
	return e.Stdout
}

// Target is the flags of every command that reaches a running stack.
type Target struct {
	Style kit.Style `help:"One style of a stack that runs several. Without it, a command that begins or lists ${noun}s uses the first, and the rest use all."`
	Output
}

// With calls use on the running stack, and on the chosen style or else all.
func (t Target) With(e *command.Env, use func(*client.Stack, []*client.System) error) error {
	stack, err := client.Open(e, e.Dir, e.Systems...)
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

// Chosen is the flags of a command that takes one style of one system, whatever is running.
type Chosen struct {
	command.Saga
	Style kit.Style `help:"${styles}. The default is the first."`
}

// Choose returns them.
func (c Chosen) Choose(e *command.Env) (*kit.System, kit.Style, error) {
	system, err := c.System(e)
	if err != nil {
		return nil, "", err
	}
	style, err := command.StyleOf(system, c.Style)
	return system, style, err
}

// changed is the JSON of a command that changes some messages.
type changed struct {
	Count int64 `json:"count"`
}

func reportChange(e *command.Env, o Output, verb string, n int64, noun string) error {
	return o.Report(e, changed{n}, func(out io.Writer) { fmt.Fprintf(out, "%s %s.\n", verb, term.Count(n, noun)) })
}

// foreignStack returns the stack in --dir if that runs a system which this program does not have, and otherwise nil.
// A command that needs no stack asks, so that it does not answer about one system when it was pointed at another.
func foreignStack(e *command.Env) (*client.Stack, error) {
	m, err := manifest.Read(e.Dir)
	if err != nil {
		return nil, nil //nolint:nilerr // no stack runs there
	}
	stack, err := client.Connect(m, e.Systems...)
	if err == nil && stack.Systems[0].Spec != nil {
		stack.Close()
		return nil, nil
	}
	return stack, err
}
