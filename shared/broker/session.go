package broker

import (
	"net"
	"sync/atomic"
	"time"

	watermillamqp "github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/failure"
)

// session is one connection with one channel. After any error it is replaced, never repaired.
type session struct {
	*amqp.Channel
	connection *amqp.Connection
	wrapper    *watermillamqp.ConnectionWrapper
	socket     net.Conn
}

// connect tries each node in turn.
func (b *Broker) connect() (s *session, err error) {
	for range b.urls {
		if s, err = dial(b.urls[int(b.nextNode.Add(1))%len(b.urls)]); err == nil {
			return s, nil
		}
	}
	return nil, failure.AsOutage(err)
}

func dial(url string) (*session, error) {
	s := &session{}
	var dialled atomic.Bool
	// The wrapper's own reconnection races with its readers and knows one node, so it gets one socket only.
	dialOnce := func(network, address string) (socket net.Conn, err error) {
		if dialled.Swap(true) {
			return nil, net.ErrClosed
		}
		s.socket, err = amqp.DefaultDial(timeout)(network, address)
		return s.socket, err
	}
	var err error
	s.wrapper, err = watermillamqp.NewConnection(watermillamqp.ConnectionConfig{
		AmqpURI: url, AmqpConfig: &amqp.Config{Heartbeat: heartbeat, Dial: dialOnce},
	}, nil)
	if err != nil {
		return nil, err
	}
	s.connection = s.wrapper.Connection()
	if err := s.promptly(func() (err error) { s.Channel, err = s.connection.Channel(); return err }); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// promptly cuts the socket if call takes too long: the client's own calls have no time limit.
func (s *session) promptly(call func() error) error {
	defer time.AfterFunc(timeout, s.cut).Stop()
	return call()
}

// aside makes calls on a channel of their own, since a refusal closes the channel that it comes on.
func (s *session) aside(call func(*amqp.Channel) error) error {
	return s.promptly(func() error {
		channel, err := s.connection.Channel()
		if err != nil {
			return err
		}
		defer channel.Close()
		return call(channel)
	})
}

func (s *session) cut() { _ = s.socket.Close() }

func (s *session) close() {
	defer time.AfterFunc(time.Second, s.cut).Stop()
	_ = s.connection.Close() // it may be broken already
	_ = s.wrapper.Close()
}
