package pgtransport

import (
	"context"
	"slices"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

type delivery struct {
	queue string
	*message.Message
}

type publisher struct {
	topology service.Topology
	batcher  *postgres.Batcher[[]delivery]
}

// Publisher implements runner.Transport.
func (t *Transport) Publisher() message.Publisher {
	return &publisher{t.topology, postgres.NewBatcher(postgres.MaxBatch, func(batch [][]delivery) error {
		var queues, ids, subjects pq.StringArray
		var bodies pq.ByteaArray
		for _, d := range slices.Concat(batch...) {
			queues, ids, bodies = append(queues, d.queue), append(ids, d.UUID), append(bodies, d.Payload)
			subjects = append(subjects, d.Metadata[outbox.SubjectKey])
		}
		// NOTIFY's lock is cheap here: it is one transaction a batch, not one a business step.
		_, err := t.producers[t.self].db.Exec(`
			WITH added AS (
				INSERT INTO deliveries (queue, event_id, subject, body)
				SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[]))
			SELECT pg_notify($5, '')`, queues, ids, subjects, bodies, channel)
		return err
	})}
}

func (p *publisher) Publish(topic string, messages ...*message.Message) error {
	var deliveries []delivery
	for _, msg := range messages {
		for _, subscriber := range p.topology.Subscribers(topic) {
			deliveries = append(deliveries, delivery{p.topology.Queue(subscriber.Name), msg})
		}
	}
	return p.batcher.Do(context.Background(), deliveries)
}

func (*publisher) Close() error { return nil }
