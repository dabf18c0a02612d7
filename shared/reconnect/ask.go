package reconnect

import (
	"context"

	"orderflow/shared/failure"
)

// Ask starts a question, and returns the wait for its answer. The wait ends with ctx even if the
// question does not: neither lib/pq nor the AMQP client interrupts a call to a silent server.
func Ask[T any](ctx context.Context, question func(context.Context) (T, error)) (wait func() (T, error)) {
	var answer T
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		answer, err = question(ctx)
	}()
	return func() (T, error) {
		select {
		case <-answered:
		case <-ctx.Done():
		}
		select {
		case <-answered: // an answer counts, however late the wait began
			return answer, err
		default:
			return *new(T), failure.AsOutage(ctx.Err())
		}
	}
}
