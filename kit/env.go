package kit

import (
	"time"

	"orderflow/shared/httpapi"
)

// Env is where the services are about to run.
type Env struct {
	// Client returns the client for an outside system, given its fake's name. Under verify and in tests it reaches the
	// fake in memory. Under up it reaches the fake's process. Under serve it has the URL and the token of the flags
	// --NAME-url and --NAME-token, which is how production names the real system.
	Client func(name string) httpapi.Client
	// InMemory is set under verify and in tests.
	InMemory bool
	// UnderChaos is set under chaos. Turn deadlines off then, so that a lost event cannot pass as a clean timeout.
	UnderChaos bool

	Style    Style
	Exchange string
	// Process names the service or fake that this process runs. It is empty in the tools.
	Process string
	// TemporalAddress is the server of the style Temporal.
	TemporalAddress string
}

// ModelTime is what the database's clock shows in memory, where time stands still. It lies ahead, so that a deadline
// which has passed in memory has also passed when the same steps are replayed on real databases.
var ModelTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
