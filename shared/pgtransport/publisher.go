package pgtransport

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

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
