package warehouse

import (
	"context"
	"net/http"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// SlowLane is an address whose parcels the sandbox leaves to a person, or to their timeout.
const SlowLane = "1 Slow Lane, Springfield"

// playSandbox stands in for the people who pack, and who would call back from a system of their own.
func (c Config) playSandbox(ctx context.Context, db service.Store) error {
	err := c.callBackWhenDue(ctx, db)
	if err != nil { // the job paces itself
		reconnect.Pause(ctx, 250*time.Millisecond)
	}
	return err
}

func (c Config) callBackWhenDue(ctx context.Context, db service.Store) error {
	const attended = `FROM parcels WHERE status = 'awaited' AND NOT unattended`
	var waited float64
	if err := db.QueryRowContext(ctx,
		`SELECT coalesce(extract(epoch FROM now() - min(asked_at)), -1) `+attended).Scan(&waited); err != nil {
		return err
	}
	if due := c.Delay - time.Duration(waited*float64(time.Second)); waited < 0 || due > 0 {
		if waited < 0 { // the next parcel is due a whole Delay from now, at the soonest
			due = max(c.Delay, 100*time.Millisecond)
		}
		reconnect.Pause(ctx, min(due, time.Second))
		return nil
	}
	callBack := func(id events.OrderID) error {
		request := httpapi.Request{Method: http.MethodPost, Path: "/parcels/" + string(id) + "/packed"}
		if _, err := httpapi.Call[events.About](ctx, c.Callback, request); !httpapi.HasStatus(err,
			http.StatusConflict) {
			return err
		}
		return nil
	}
	return forEach(ctx, db, callBack,
		`SELECT order_id `+attended+` AND asked_at <= now() - make_interval(secs => $2) LIMIT $1`, c.Delay.Seconds())
}
