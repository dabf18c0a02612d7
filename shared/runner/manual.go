package runner

import (
	"context"
	"database/sql"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// Manual is a service on its real database, with no consumer, forwarder or jobs. It does only what its caller hands
// it, so a test decides the sequence. Its events stay in the outbox.
type Manual struct {
	Store   service.Store
	process *process
}

// NewManual migrates the database that db and databaseURL both name.
func NewManual(
	ctx context.Context, svc service.Service, topology service.Topology, databaseURL string, db *sql.DB,
) (*Manual, error) {
	config := Config{DatabaseURL: databaseURL, Topology: topology, Role: RoleService}
	p := &process{Config: config.withDefaults(), service: svc}
	p.outbox = outbox.New(db, topology.Queue(svc.Name), outbox.Retry{Base: p.RetryBase})
	p.observer = telemetry.NewObserver(svc, db, nil)
	p.store = newStore(svc, db, p.outbox, p.observer, p.BatchSize)
	return &Manual{p.store.asStore(), p}, p.setUp(ctx)
}

// Handle takes one message from its bytes to its commit. After an error, nothing tries it again.
func (m *Manual) Handle(ctx context.Context, body []byte) (err error) {
	defer failure.Recover(&err)
	return m.process.handle(message.NewMessageWithContext(ctx, "", body))
}
