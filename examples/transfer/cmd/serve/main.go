// Command serve is the binary for production. It runs one service, and links none of the tools.
package main

import (
	"orderflow/kit/serve"

	"transfer/bank"
)

func main() { serve.Main(&bank.System) }
