package commands

import (
	"fmt"

	"orderflow/internal/cli/command"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

// Each script runs the command with COMP_LINE set, which makes it print what may come next.
var completions = map[string]string{
	"bash": `# In ~/.bashrc: eval "$(orderflow completion bash)"
_orderflow() { COMPREPLY=($(COMP_LINE="${COMP_LINE:0:COMP_POINT}" "$1")); }
complete -o default -F _orderflow orderflow`,
	"zsh": `# In ~/.zshrc, after compinit: eval "$(orderflow completion zsh)"
_orderflow() { compadd -- ${(f)"$(COMP_LINE="${words[1,CURRENT]}" $words[1])"} || _files }
compdef _orderflow orderflow`,
	"fish": `# In config.fish: orderflow completion fish | source
complete -c orderflow -f -a '(env COMP_LINE=(commandline -cp) (commandline -opc)[1])'`,
}

func (c *completionCommand) Run(e *command.Env) error {
	_, err := fmt.Fprintln(e.Stdout, completions[c.Shell])
	return err
}
