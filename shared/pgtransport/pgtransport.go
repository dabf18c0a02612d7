// Package pgtransport carries messages with no broker: consumers read the producers' outboxes.
//
// Publishing adds one row to outbox_deliveries for each subscriber. A subscriber leases its rows,
// and deletes each once it is handled. There is no cursor for a late commit to slip behind.
package pgtransport

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

const (
	// What a dead consumer held is delivered again after this long. So is what a slow one holds,
	// which the inbox makes harmless.
	lease        = 6 * time.Second
	maxInFlight  = 512
	pollInterval = time.Second
	channel      = "outbox_deliveries"
)

// Transport implements runner.Transport for one service.
type Transport struct {
	self      string
	topology  service.Topology
	producers map[string]*producer
}

type producer struct {
	url       string
	db        *sql.DB
	reachable atomic.Bool
}

// New returns the transport of the service self. databaseURLs holds every service's, by name.
func New(self string, databaseURLs map[string]string, topology service.Topology) (*Transport, error) {
	t := &Transport{self: self, topology: topology, producers: map[string]*producer{}}
	for _, svc := range topology.Services {
		db, err := postgres.Open(databaseURLs[svc.Name])
		if err != nil {
			return nil, fmt.Errorf("with no broker, the database of %s must be given: %w", svc.Name, err)
		}
		t.producers[svc.Name] = &producer{url: databaseURLs[svc.Name], db: db}
	}
	return t, nil
}

type delivery struct {
	queue string
	seq   int64
}

type publisher struct {
	topology service.Topology
	groups   *postgres.GroupCommit[[]delivery]
}

// Publisher implements runner.Transport.
func (t *Transport) Publisher() message.Publisher {
	p := &publisher{topology: t.topology}
	p.groups = postgres.NewGroupCommit(t.producers[t.self].db, func(tx *sql.Tx, groups [][]delivery) error {
		var queues pq.StringArray
		var seqs pq.Int64Array
		for _, d := range slices.Concat(groups...) {
			queues, seqs = append(queues, d.queue), append(seqs, d.seq)
		}
		// NOTIFY's lock is cheap here: it is one transaction a batch, not one a business step.
		_, err := tx.Exec(`
			WITH added AS (INSERT INTO outbox_deliveries (queue, seq) SELECT unnest($1::text[]), unnest($2::bigint[]))
			SELECT pg_notify($3, '')`, queues, seqs, channel)
		return err
	})
	return p
}

func (p *publisher) Publish(topic string, messages ...*message.Message) error {
	var deliveries []delivery
	for _, msg := range messages {
		seq, err := strconv.ParseInt(msg.Metadata.Get(outbox.SeqKey), 10, 64)
		if err != nil {
			return fmt.Errorf("only outbox rows can be published: %w", err)
		}
		for _, subscriber := range p.topology.Subscribers(topic) {
			deliveries = append(deliveries, delivery{p.topology.Queue(subscriber.Name), seq})
		}
	}
	return p.groups.Do(context.Background(), deliveries)
}

func (*publisher) Close() error { return nil }

// Subscriber implements runner.Transport. It reads each producer on its own, so that one
// database's outage holds up no other's events.
func (t *Transport) Subscriber() message.Subscriber {
	return reconnect.Subscriber("read the outboxes", func(ctx context.Context, queue string, out chan<- *message.Message) error {
		var readers sync.WaitGroup
		for _, svc := range t.topology.Services {
			if t.hearsFrom(svc) {
				readers.Go(func() { t.producers[svc.Name].read(ctx, svc.Name, queue, out) })
			}
		}
		readers.Wait()
		return nil
	})
}

// hearsFrom includes the service itself, whose outbox holds its retries.
func (t *Transport) hearsFrom(producer service.Service) bool {
	return producer.Name == t.self || slices.ContainsFunc(producer.Emits(), func(event events.Event) bool {
		return slices.ContainsFunc(t.topology.Subscribers(event.Type()), func(s service.Service) bool { return s.Name == t.self })
	})
}

type leased struct {
	id   int64
	body []byte
}

func (p *producer) read(ctx context.Context, name, queue string, out chan<- *message.Message) {
	woken := make(chan struct{}, 1)
	wake := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	go outbox.Listen(ctx, p.url, channel, wake)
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
		_ = reconnect.Until(ctx, "read the outbox of "+name, func(context.Context) (err error) { // ends only with ctx
			batch, err = p.lease(queue, room)
			p.reachable.Store(err == nil)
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
					wake()
				}
			})
		}
		if room == 0 || int64(len(batch)) < room {
			select {
			case <-woken:
			case <-time.After(pollInterval):
			case <-ctx.Done():
			}
		}
	}
}

func (p *producer) lease(queue string, limit int64) ([]leased, error) {
	return postgres.All(context.Background(), p.db, func(l *leased) []any { return []any{&l.id, &l.body} }, `
		UPDATE outbox_deliveries d SET leased_until = now() + make_interval(secs => $3)
		WHERE id = ANY (ARRAY(
			SELECT id FROM outbox_deliveries WHERE queue = $1 AND leased_until <= now() ORDER BY leased_until LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING id, (SELECT coalesce(received, convert_to(payload::text, 'UTF8')) FROM outbox WHERE seq = d.seq)`, queue, limit, lease.Seconds())
}

// Connected implements runner.Transport: it says whether every producer can be read.
func (t *Transport) Connected() bool {
	return !slices.ContainsFunc(t.topology.Services, func(svc service.Service) bool {
		return t.hearsFrom(svc) && !t.producers[svc.Name].reachable.Load()
	})
}

// Depths implements runner.Transport.
func (t *Transport) Depths(ctx context.Context) (map[string]int64, error) {
	type depth struct {
		queue string
		count int64
	}
	depths := map[string]int64{}
	for _, p := range t.producers {
		counts, err := postgres.All(ctx, p.db, func(d *depth) []any { return []any{&d.queue, &d.count} },
			`SELECT queue, count(*) FROM outbox_deliveries GROUP BY queue`)
		if err != nil {
			return nil, err
		}
		for _, d := range counts {
			for _, subscriber := range t.topology.Subscribers(d.queue) {
				depths[subscriber.Name] += d.count
			}
		}
	}
	return depths, nil
}

// Close closes the pools.
func (t *Transport) Close() (err error) {
	for _, p := range t.producers {
		err = errors.Join(err, p.db.Close())
	}
	return err
}
