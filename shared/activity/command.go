package activity

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"

	"github.com/ThreeDotsLabs/watermill/message"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"orderflow/shared/events"
	"orderflow/shared/poison"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// commands runs activities by handing them to the service's handlers.
type commands struct {
	db       *sql.DB
	handlers chan<- *message.Message
}

var errWaiting = temporal.NewApplicationErrorWithOptions(
	"the command waits in the service's outbox for a retry or a replay", "Waiting",
	temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})

// run handles a command and returns the event that it led to, if any. A retry returns the first result.
func (c commands) run(ctx context.Context, command events.Received) (*events.Received, error) {
	body, err := json.Marshal(command, events.Format)
	if err != nil {
		return nil, err
	}
	if reply, err := c.result(ctx, command); !errors.Is(err, sql.ErrNoRows) {
		return reply, err
	}
	msg := message.NewMessage(command.ID, body)
	if activity.GetInfo(ctx).Attempt == 1 {
		poison.MarkFirstDelivery(msg)
	}
	select {
	case c.handlers <- msg:
		reconnect.Acked(msg)
	case <-ctx.Done():
	}
	return c.result(ctx, command)
}

// result returns sql.ErrNoRows if the command is neither handled nor waiting.
func (c commands) result(ctx context.Context, command events.Received) (reply *events.Received, _ error) {
	var handled, waiting bool
	err := c.db.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT FROM inbox WHERE event_id = $1),
			EXISTS (SELECT FROM outbox WHERE aggregate = $2 AND event_id = $1 AND received IS NOT NULL
				AND coalesce(published_at, now()) > now() - interval '10 seconds'),
			(SELECT payload FROM outbox WHERE aggregate = $2 AND payload ->> 'causationid' = $1 LIMIT 1)`,
		command.ID, command.Subject).Scan(&handled, &waiting, postgres.AsJSON(&reply))
	switch {
	case err != nil || handled:
		return reply, err
	case waiting:
		return nil, errWaiting
	}
	return nil, sql.ErrNoRows
}
