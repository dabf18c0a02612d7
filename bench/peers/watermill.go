package peers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	wm "github.com/ThreeDotsLabs/watermill/message"

	"orderflow/internal/shop/standin"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// tunedOutboxes is how many outbox tables each service of the tuned peer has. The SQL subscriber hands over
// one row at a time, so more tables are its only way to forward in parallel.
const tunedOutboxes = 4

func outboxTopic(i int) string { return fmt.Sprint("outbox", i) }

// onWatermill wires the libraries as their documentation does, plus confirms and quorum queues.
// Tuned, it polls every 10 ms, keeps a pool of channels, and has many prefetching consumers on each queue.
func (s *shop) onWatermill(ctx context.Context, tuned bool, consumers int) error {
	logger := watermill.NopLogger{}
	router, err := wm.NewRouter(wm.RouterConfig{}, logger)
	if err != nil {
		return err
	}
	outboxes := 1
	if tuned {
		outboxes = tunedOutboxes
	}
	s.commit = func(ctx context.Context, name string, w *work.Work) ([]message, error) {
		return nil, postgres.InTx(ctx, s.databases[name], func(tx *sql.Tx) error {
			if w.Cause != nil {
				first, err := postgres.Changed(tx.ExecContext(ctx,
					`INSERT INTO inbox (event_id, source) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
					w.Cause.ID, w.Cause.Source))
				if first == 0 {
					return err
				}
			}
			if err := inTransaction(ctx, tx, w); err != nil {
				return err
			}
			return s.publish(tx, outboxTopic(rand.N(outboxes)), standin.Emitted(name, w))
		})
	}
	for _, svc := range s.Topology.Services {
		config := amqp.NewDurablePubSubConfig(s.AMQPURLs[0], amqp.GenerateQueueNameTopicNameWithSuffix(svc.Name))
		config.Publish.ConfirmDelivery = true
		config.Queue.Arguments = map[string]any{"x-queue-type": "quorum"}
		polling := watermillsql.SubscriberConfig{
			SchemaAdapter:  watermillsql.DefaultPostgreSQLSchema{},
			OffsetsAdapter: watermillsql.DefaultPostgreSQLOffsetsAdapter{},
		}
		if tuned {
			config.Publish.ChannelPoolSize = 4
			config.Consume.Qos.PrefetchCount = 16
			polling.PollInterval = 10 * time.Millisecond
		}
		err := s.subscribe(ctx, router, svc, config, consumers)
		for i := range outboxes {
			err = errors.Join(err, s.forward(router, svc, outboxTopic(i), config, polling))
		}
		if err != nil {
			return err
		}
	}
	failed := make(chan error, 1)
	go func() { failed <- router.Run(ctx) }()
	select {
	case err := <-failed:
		return err
	case <-router.Running():
		return nil
	}
}

func (s *shop) publish(tx *sql.Tx, outbox string, emitted []message) error {
	config := watermillsql.PublisherConfig{SchemaAdapter: watermillsql.DefaultPostgreSQLSchema{}}
	rows, err := watermillsql.NewPublisher(tx, config, watermill.NopLogger{})
	if err != nil {
		return err
	}
	publisher := forwarder.NewPublisher(rows, forwarder.PublisherConfig{ForwarderTopic: outbox})
	for _, msg := range emitted {
		err = errors.Join(err, publisher.Publish(s.exchange(msg.Type), wm.NewMessage(msg.ID, wm.Payload(msg.Body))))
	}
	return err
}

// exchange names the fanout exchange that the preset makes for each topic.
func (s *shop) exchange(eventType string) string { return s.Topology.Exchange + "." + eventType }

func (s *shop) subscribe(
	ctx context.Context, router *wm.Router, svc service.Service, config amqp.Config, consumers int,
) error {
	subscriber, err := amqp.NewSubscriber(config, watermill.NopLogger{})
	if err != nil {
		return err
	}
	consume := func(msg *wm.Message) error {
		_, err := s.handle(ctx, svc, msg.Payload)
		return err
	}
	for _, handler := range svc.Handlers {
		topic := s.exchange(handler.Consumes.Type())
		for i := range consumers {
			router.AddConsumerHandler(fmt.Sprint(svc.Name, handler.Name, i), topic, subscriber, consume)
		}
	}
	return nil
}

func (s *shop) forward(
	router *wm.Router, svc service.Service, outbox string, config amqp.Config, polling watermillsql.SubscriberConfig,
) error {
	if len(svc.Emits()) == 0 {
		return nil
	}
	// The schema's statements come several to a string, which cannot be prepared.
	plain, err := postgres.OpenPlain(s.Parts[svc.Name].DatabaseURL)
	if err != nil {
		return err
	}
	defer plain.Close()
	setup, err := watermillsql.NewSubscriber(plain, polling, nil)
	if err != nil {
		return err
	}
	if err := setup.SubscribeInitialize(outbox); err != nil {
		return err
	}
	rows, rowsErr := watermillsql.NewSubscriber(s.databases[svc.Name], polling, nil)
	publisher, publisherErr := amqp.NewPublisher(config, watermill.NopLogger{})
	if err := errors.Join(rowsErr, publisherErr); err != nil {
		return err
	}
	forwarding := forwarder.Config{ForwarderTopic: outbox, HandlerName: svc.Name + outbox, Router: router}
	_, err = forwarder.NewForwarder(rows, publisher, watermill.NopLogger{}, forwarding)
	return err
}
