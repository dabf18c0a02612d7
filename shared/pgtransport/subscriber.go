package pgtransport

import (
	"context"
	"database/sql"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Subscriber implements runner.Transport. It reads each producer on its own, so that one
// database's outage holds up no other's events.
func (t *Transport) Subscriber() message.Subscriber {
	return reconnect.Subscriber("read the outboxes", t.readAll)
}

func (t *Transport) readAll(ctx context.Context, queue string, out chan<- *message.Message) error {
	var readers sync.WaitGroup
	for _, svc := range t.topology.Services {
		if t.hearsFrom(svc) {
			readers.Go(func() { t.producers[svc.Name].read(ctx, svc.Name, queue, out) })
		}
	}
	readers.Wait()
	return nil
}

// hearsFrom includes the service itself, whose outbox holds its retries.
func (t *Transport) hearsFrom(producer service.Service) bool {
	isSelf := func(svc service.Service) bool { return svc.Name == t.self }
	return isSelf(producer) || slices.ContainsFunc(producer.Emits(), func(event events.Event) bool {
		return slices.ContainsFunc(t.topology.Subscribers(event.Type()), isSelf)
	})
}

type leased struct {
	id   int64
	body []byte
}

func (p *producer) read(ctx context.Context, name, queue string, out chan<- *message.Message) {
	wakeup := postgres.NewWakeup()
	go wakeup.Listen(ctx, p.url, channel)
	done := postgres.NewGroupCommit(p.db, func(tx *sql.Tx, ids []int64) error {
		_, err := tx.Exec(`DELETE FROM outbox_deliveries WHERE id = ANY ($1)`, pq.Int64Array(ids))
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
	return postgres.All(context.Background(), p.db, func(l *leased) []any { return []any{&l.id, &l.body} }, `
		UPDATE outbox_deliveries d SET leased_until = now() + make_interval(secs => $3)
		WHERE id = ANY (ARRAY(
			SELECT id FROM outbox_deliveries WHERE queue = $1 AND leased_until <= now()
			ORDER BY leased_until LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING id, (SELECT `+outbox.BodyColumn+` FROM outbox WHERE seq = d.seq)`, queue, limit, lease.Seconds())
}
