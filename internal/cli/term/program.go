package term

// Program is how the user runs this binary, such as "orderflow" or "go run .". main sets it, before anything prints.
var Program = "orderflow"

// Command quotes a command line for a message, so that advice runs as it is printed.
func Command(arguments string) string { return "`" + Program + " " + arguments + "`" }
