package programs

import (
	"bytes"
	"context"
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
	commands := p.installCommands()
	if commands == nil {
		return fmt.Errorf("%s is missing, and no package manager here has it: install micromamba, then run this again",
			p.Name)
	}
	fmt.Fprintf(progress, "%s is missing. Installing it, which can take a minute or two:\n", p.Name)
	for _, command := range commands {
		fmt.Fprintf(progress, "  %s\n", strings.Join(command, " "))
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &output, &output
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("installing %s: %w\n%s", p.Name, err, &output)
		}
	}
	_, err := p.Find()
	return err
}

func (p Program) installCommands() [][]string {
	has := func(tool string) bool {
		_, err := exec.LookPath(tool)
		return err == nil
	}
	for _, conda := range []string{"micromamba", "conda"} {
		if has(conda) && p.Conda != "" {
			return [][]string{{
				conda, "create", "--yes", "--prefix", p.prefix(),
				"--override-channels", "--channel", "conda-forge", p.Conda,
			}}
		}
	}
	switch {
	case has("apt-get") && p.Apt != "":
		update := []string{"apt-get", "update"}
		install := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", p.Apt}
		if os.Geteuid() != 0 {
			update, install = append([]string{"sudo"}, update...), append([]string{"sudo"}, install...)
		}
		return [][]string{update, install}
	case has("brew"):
		return [][]string{{"brew", "install", p.Brew}}
	}
	return nil
}
