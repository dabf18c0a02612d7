// Package reconnect keeps work going across outages of whatever it depends on.
package reconnect

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/time/rate"
)

// Until calls try until it returns nil, or else returns an error when ctx ends. Its pauses stay
// short, because they add to the time that recovery takes.
func Until(ctx context.Context, what string, try func() error) error {
	first := try()
	if first == nil { // most work never needs the rest
		return nil
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		Multiplier:          2,
		RandomizationFactor: 0.3,
		MaxInterval:         500 * time.Millisecond,
	}
	warn := rate.Sometimes{Interval: 30 * time.Second}
	again := func() (_ struct{}, err error) {
		if err, first = first, nil; err == nil {
			err = try()
		}
		return struct{}{}, err
	}
	_, err := backoff.Retry(ctx, again,
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			warn.Do(func() { slog.Warn("cannot "+what+"; will keep trying", "error", err) })
		}))
	return err
}

// Keep is Until for work that is simply dropped when ctx ends.
func Keep(ctx context.Context, what string, try func() error) { _ = Until(ctx, what, try) }

// Pause waits for d, or less if ctx ends, and says whether ctx is still alive.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
