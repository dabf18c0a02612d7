package outbox

import (
	"context"

	"orderflow/shared/postgres"
)

const wakeChannel = "outbox"

// Wake says that rows are due. Call it after the commit.
func (o *Outbox) Wake() { o.wakeup.Wake() }

// Notify wakes the forwarders of other processes. It runs outside the business transaction, where
// NOTIFY would serialise commits on one lock. A lost one costs a poll interval, so it cannot fail.
func Notify(ctx context.Context, db postgres.Querier) {
	_, _ = db.ExecContext(ctx, "NOTIFY "+wakeChannel)
}

// NotifyOnWake turns Wake into Notify until ctx ends, in a process that runs no forwarder.
func (o *Outbox) NotifyOnWake(ctx context.Context) {
	for {
		select {
		case <-o.wakeup:
			Notify(ctx, o.DB)
		case <-ctx.Done():
			return
		}
	}
}

// WakeOnNotify turns other processes' Notify into Wake until ctx ends.
func (o *Outbox) WakeOnNotify(ctx context.Context, databaseURL string) {
	o.wakeup.Listen(ctx, databaseURL, wakeChannel)
}
