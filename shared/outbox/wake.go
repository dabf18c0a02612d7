package outbox

import (
	"context"
	"time"

	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

const wakeChannel = "outbox"

// Wake says that rows are due. Call it after the commit. It never blocks, and calls coalesce.
func (o *Outbox) Wake() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Notify wakes the forwarders of other processes. It runs outside the business transaction, where
// NOTIFY would serialise commits on one lock. A lost one costs a poll interval, so it cannot fail.
func Notify(ctx context.Context, db postgres.Querier) {
	_, _ = db.ExecContext(ctx, "NOTIFY "+wakeChannel)
}

// NotifyOnWake turns Wake into Notify until ctx ends, in a process that runs no forwarder.
func (o *Outbox) NotifyOnWake(ctx context.Context) {
	for {
		select {
		case <-o.wake:
			Notify(ctx, o.DB)
		case <-ctx.Done():
			return
		}
	}
}

// WakeOnNotify turns other processes' Notify into Wake until ctx ends.
func (o *Outbox) WakeOnNotify(ctx context.Context, databaseURL string) {
	Listen(ctx, databaseURL, wakeChannel, o.Wake)
}

// Listen calls heard for each notification on a channel, and after each reconnection, until ctx ends.
func Listen(ctx context.Context, databaseURL, channel string, heard func()) {
	listener := pq.NewListener(databaseURL, 100*time.Millisecond, 2*time.Second, nil)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if listener.Listen(channel) != nil {
		return // closed before it connected
	}
	for range listener.Notify {
		heard()
	}
}
