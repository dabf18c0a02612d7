package programs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Install installs the program unless it is there already, saying first what it will run.
func (p Program) Install(ctx context.Context, progress io.Writer) error {
	if _, err := p.Find(); err == nil {
		return nil
	}
	fmt.Fprintf(progress, "%s is missing. Installing it, which can take a minute or two:\n", p.Name)
	run := func(command ...string) error {
		fmt.Fprintf(progress, "  %s\n", strings.Join(command, " "))
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &output, &output
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%w\n%s", err, &output)
		}
		return nil
	}
	if err := p.installWith(ctx, run); err != nil {
		return fmt.Errorf("installing %s: %w", p.Name, err)
	}
	_, err := p.Find()
	return err
}

// runner shows a command, and runs it.
type runner func(command ...string) error

func (p Program) installWith(ctx context.Context, run runner) error {
	has := func(tool string) bool {
		_, err := exec.LookPath(tool)
		return err == nil
	}
	for _, conda := range []string{"micromamba", "conda"} {
		if has(conda) && p.Conda != "" {
			return run(conda, "create", "--yes", "--prefix", p.prefix(),
				"--override-channels", "--channel", "conda-forge", p.Conda)
		}
	}
	switch {
	case has("apt-get") && p.Apt != "" && p.SystemWide:
		return p.installDebian(run)
	case has("apt-get") && p.Apt != "":
		return p.unpackDebian(ctx, run)
	case has("brew"):
		return run("brew", "install", p.Brew)
	}
	return errors.New("no package manager here has it: install micromamba, then run this again")
}
