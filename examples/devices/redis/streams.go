package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"

	"orderflow/shared/outbox"
	"orderflow/shared/service"
)

// streams is a runner.Transport made of Watermill's stock Redis Pub/Sub. Each service's queue is a stream.
// Redis must run with `appendonly yes` and `appendfsync always`, or a crash loses what it has confirmed.
type streams struct {
	client     *redis.Client
	topology   service.Topology
	publisher  message.Publisher
	subscriber message.Subscriber
}

func newStreams(options redis.Options, topology service.Topology) (*streams, error) {
	connect := func() *redis.Client { return redis.NewClient(new(options)) } // each closes its own
	publisher, noPublisher := redisstream.NewPublisher(redisstream.PublisherConfig{Client: connect()}, nil)
	subscriber, noSubscriber := redisstream.NewSubscriber(redisstream.SubscriberConfig{
		Client: connect(), ConsumerGroup: "replicas",
		// What a replica took, and died with, goes to another after this long.
		MaxIdleTime: 5 * time.Second, ClaimInterval: time.Second,
		// The runner then subscribes again, which makes the consumer group anew if Redis has lost it.
		ShouldStopOnReadErrors: func(error) bool { return true },
		Unmarshaller:           anyEntry{},
	}, watermill.NopLogger{})
	return &streams{connect(), topology, publisher, subscriber}, errors.Join(noPublisher, noSubscriber)
}

// anyEntry passes on an entry that it cannot read, which then becomes a dead letter. The stock unmarshaller would
// end the subscription each time that the entry comes back.
type anyEntry struct{}

func (anyEntry) Unmarshal(fields map[string]any) (*message.Message, error) {
	if payload, ok := fields["payload"].(string); ok {
		return message.NewMessage("", []byte(payload)), nil
	}
	return message.NewMessage("", fmt.Append(nil, fields)), nil
}

func (s *streams) Subscriber() message.Subscriber { return s.subscriber }
func (s *streams) Publisher() message.Publisher   { return outbox.Patient{Publisher: s} }
func (s *streams) Close() error                   { return s.publisher.Close() }
func (s *streams) Connected() bool                { return s.client.Ping(context.Background()).Err() == nil }

// Publish does an exchange's work. If it fails halfway, the retry sends some a duplicate, which their inbox drops.
func (s *streams) Publish(topic string, messages ...*message.Message) error {
	for _, svc := range s.topology.Subscribers(topic) {
		if err := s.publisher.Publish(s.topology.Queue(svc.Name), messages...); err != nil {
			return err
		}
	}
	return nil
}

func (s *streams) Depths(ctx context.Context) (map[string]int64, error) {
	depths := map[string]int64{}
	for _, svc := range s.topology.Services {
		if len(svc.Handlers) == 0 {
			continue
		}
		groups, err := s.client.XInfoGroups(ctx, s.topology.Queue(svc.Name)).Result()
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			depths[svc.Name] += group.Lag + group.Pending
		}
	}
	return depths, nil
}
