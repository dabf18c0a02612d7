package pgtransport

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/failure"
	"orderflow/shared/poison"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// Subscriber implements runner.Transport. It reads each producer on its own, so that one
// database's outage holds up no other's events.
func (t *Transport) Subscriber() message.Subscriber {
	return reconnect.Subscriber("read the outboxes", t.readAll)
}

func (t *Transport) readAll(ctx context.Context, queue string, out chan<- *message.Message) error {
	var readers sync.WaitGroup
	for _, svc := range t.topology.Services {
		readers.Go(func() { t.producers[svc.Name].read(ctx, svc.Name, queue, out) })
	}
	readers.Wait()
	return nil
}

type leased struct {
	id    int64
	first bool
	body  []byte
}

func (p *producer) read(ctx context.Context, name, queue string, out chan<- *message.Message) {
	wakeup := postgres.NewWakeup()
	go wakeup.Listen(ctx, p.url, channel)
	done := postgres.NewBatcher(postgres.MaxBatch, func(ids []int64) error {
		_, err := p.db.Exec(`DELETE FROM deliveries WHERE id = ANY ($1)`, pq.Int64Array(ids))
		return err
	})
	var inFlight atomic.Int64
	var handling sync.WaitGroup
	defer handling.Wait()

	for ctx.Err() == nil {
		var batch []leased
		room := maxInFlight - inFlight.Load()
		reconnect.Keep(ctx, "read the outbox of "+name, func() (err error) {
			batch, err = p.lease(queue, room)
			// A producer that has yet to migrate is not unreachable.
			p.unreachable.Store(err != nil && failure.KindOf(err) == failure.Outage)
			return err
		})
		inFlight.Add(int64(len(batch)))
		for _, row := range batch {
			msg := message.NewMessage("", row.body)
			if row.first {
				poison.MarkFirstDelivery(msg)
			}
			out <- msg
			handling.Go(func() {
				if reconnect.Acked(msg) {
					_ = done.Do(context.Background(), row.id) // otherwise it comes again, and the inbox drops it
				}
				if inFlight.Add(-1) == maxInFlight/2 {
					wakeup.Wake()
				}
			})
		}
		if room == 0 || int64(len(batch)) < room {
			wakeup.Sleep(ctx)
		}
	}
}

func (p *producer) lease(queue string, limit int64) ([]leased, error) {
	fields := func(l *leased) []any { return []any{&l.id, &l.first, &l.body} }
	return postgres.All(context.Background(), p.db, fields, `
		UPDATE deliveries SET leased_until = now() + make_interval(secs => $3), leases = leases + 1
		WHERE id = ANY (ARRAY(
			SELECT id FROM deliveries WHERE queue = $1 AND leased_until <= now()
			ORDER BY leased_until LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING id, leases = 1, body`, queue, limit, lease.Seconds())
}
