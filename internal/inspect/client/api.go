package client

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"time"

	"orderflow/internal/customer"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
)

const callTimeout = 10 * time.Second

// Call sends a request to a part, trying its replicas in turn until one answers.
func Call[T any](ctx context.Context, s *System, part string, request httpapi.Request) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	urls, first := s.Parts[part].URLs, int(s.nextReplica.Add(1))
	if len(urls) == 0 {
		return answer, fmt.Errorf("the stack has no %q", part)
	}
	for i := range urls {
		replica := httpapi.Client{URL: urls[(first+i)%len(urls)], Token: s.stack.AdminToken}
		answer, err = httpapi.Call[T](ctx, replica, request)
		if !Unreachable(err) {
			return answer, err
		}
	}
	return answer, fmt.Errorf("%s is down: %w", part, err)
}

// Call is the function Call as a kit.Caller. An answer with no body is no error.
func (s *System) Call(ctx context.Context, part string, request httpapi.Request) (jsontext.Value, error) {
	return Call[jsontext.Value](ctx, s, part, request)
}

// PersistFor is how long Persist goes on.
const PersistFor = time.Minute

// Persist repeats a call while it gets no answer or a 503, as a careful client would.
func Persist(ctx context.Context, call func() error) error {
	giveUp := time.Now().Add(PersistFor)
	for {
		err := call()
		unanswered := Unreachable(err) || httpapi.HasStatus(err, http.StatusServiceUnavailable)
		if !unanswered || time.Now().After(giveUp) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

// Customer returns one who sends each request once.
func (s *System) Customer() customer.Customer {
	return customer.Customer{Layout: s.Layout, Call: s.Call}
}

// PersistentCustomer returns one who repeats a request until it has an answer.
func (s *System) PersistentCustomer() customer.Customer {
	persist := func(ctx context.Context, part string, request httpapi.Request) (answer jsontext.Value, err error) {
		err = Persist(ctx, func() (err error) {
			answer, err = s.Call(ctx, part, request)
			return err
		})
		return answer, err
	}
	return customer.Customer{Layout: s.Layout, Call: persist}
}
