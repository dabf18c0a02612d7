// Command transfer runs, traces and verifies a transfer between two banks. Start with `go run . up`.
package main

import (
	"orderflow/kit/cli"

	"transfer/bank"
)

func main() { cli.Main(&bank.System) }
