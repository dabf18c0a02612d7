package postgres

import (
	"context"
	"time"

	"github.com/lib/pq"
)

// pollInterval is all that a lost wake-up costs.
const pollInterval = time.Second

// Wakeup lets a loop that polls a table sleep until there is reason to look.
type Wakeup chan struct{}

// NewWakeup returns a Wakeup for one loop.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Wake ends the present or the next Sleep. It never blocks, and calls coalesce.
func (w Wakeup) Wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Sleep returns on Wake, after a second, or when ctx ends.
func (w Wakeup) Sleep(ctx context.Context) {
	select {
	case <-w:
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
}

// Listen calls Wake for each NOTIFY on a channel, and after each reconnection, until ctx ends.
func (w Wakeup) Listen(ctx context.Context, databaseURL, channel string) {
	listener := pq.NewListener(databaseURL, 100*time.Millisecond, 2*time.Second, nil)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if listener.Listen(channel) != nil {
		return // closed before it connected
	}
	for range listener.Notify {
		w.Wake()
	}
}
