package term

import "strings"

// main sets these, before anything prints.
var (
	// Program is how the user runs this binary, such as "orderflow" or "go run .".
	Program = "orderflow"
	// Dir is the folder that the user has named with --dir, or is empty.
	Dir string
)

// Command quotes a command line for a message, so that advice runs as it is printed.
func Command(arguments string) string { return "`" + ProgramIn(Dir) + " " + arguments + "`" }

// ProgramIn is Program with --dir, unless dir is empty.
func ProgramIn(dir string) string {
	if dir == "" {
		return Program
	}
	return Program + " --dir '" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
}
