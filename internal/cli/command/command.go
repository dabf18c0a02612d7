// Package command parses a command line, runs the command, and turns its error into a message and an exit code.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/lib/pq"
	"github.com/willabides/kongplete"

	"orderflow/internal/cli/term"
	"orderflow/kit"
)

// Program is a command line.
type Program struct {
	// Name is how messages tell the user to run it. By default that is worked out from how it was started.
	Name        string
	Description string
	// Systems are those that --saga chooses from. The first is the default.
	Systems []*kit.System
	// Grammar returns a pointer to the struct of commands, and further options for kong.
	Grammar func() (commands any, options []kong.Option)
}

// Env is what every command gets.
type Env struct {
	context.Context
	Systems []*kit.System
	// Dir is the stack's folder, in a program whose commands have a method StackDir.
	Dir            string
	Stdout, Stderr io.Writer
}

// Variables gives each flag its variable.
var Variables = kong.DefaultEnvars("ORDERFLOW")

// usageError is a mistake in the command line.
type usageError struct{ error }

// Usage returns an error that ends the program with the exit code 2.
func Usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the process's command line, and exits.
func (p Program) Main() {
	// With SIGPIPE caught too, a command whose output is piped into head still cleans up after itself.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	term.Program = cmp.Or(p.Name, startedAs())
	env := &Env{Context: ctx, Systems: p.Systems, Stdout: os.Stdout, Stderr: os.Stderr}
	code := report(ctx, p.run(env, os.Args[1:]))
	stop()
	os.Exit(code)
}

func (p Program) run(e *Env, args []string) error {
	if len(p.Systems) == 0 {
		return errors.New("the program has no kit.System")
	}
	for _, system := range p.Systems {
		if err := system.Check(); err != nil {
			return err
		}
	}
	helped := false
	commands, options := p.Grammar()
	parser, err := kong.New(commands, append(options,
		kong.Name(term.Program),
		kong.Description(p.Description),
		kong.Exit(func(int) { helped = true }),
		Variables,
		helpVariables(p.Systems),
		kong.PostBuild(func(k *kong.Kong) error { return hideNeedlessFlags(k, p.Systems) }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
	)...)
	if err != nil {
		return err
	}
	if kongplete.Complete(parser); helped { // a shell asked what may come next
		return nil
	}
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):], "--help")
	}
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return nil
	case err != nil:
		return usageError{err}
	}
	if located, ok := commands.(interface{ StackDir() string }); ok {
		e.Dir = located.StackDir()
	}
	if slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "dir" }) {
		term.Dir = e.Dir
	}
	return parsed.Run(e)
}

// report prints an error, and returns the exit code.
func report(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprint(os.Stderr, filepath.Base(os.Args[0])+": ")
	for line := range strings.SplitSeq(explain(err).Error(), "\n") {
		fmt.Fprintln(os.Stderr, term.Clean(line))
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(os.Stderr, "Add --help to see how to use it.")
		return 2
	}
	return 1
}

// explain says what to do about a server that gave no answer, or that has no TLS.
func explain(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op != "listen" {
		return fmt.Errorf("%w; %s shows what is down", err, term.Command("status"))
	}
	if errors.Is(err, pq.ErrSSLNotSupported) {
		return fmt.Errorf("%w; to do without, add ?sslmode=disable to the database's URL", err)
	}
	return err
}

// startedAs is the command that runs this program again. The binary of go run lies in a folder of the Go toolchain's.
func startedAs() string {
	build, stamped := debug.ReadBuildInfo()
	if !stamped || !strings.Contains(os.Args[0], "go-build") {
		return os.Args[0]
	}
	return "go run ." + strings.TrimPrefix(build.Path, build.Main.Path)
}
