package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/styles"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

const (
	tick = time.Second
	// Rows are counted this long after their batch began, by when it has committed.
	settling = 200 * time.Millisecond
)

// snapshot is one style's state, and what it published since the last one. It holds no secrets.
type snapshot struct {
	Parts     map[string]partState `json:"parts"`
	Published []published          `json:"published"`
	Seconds   float64              `json:"seconds"`
}

type partState struct {
	State  string `json:"state"`
	Queued int64  `json:"queued"`
	outbox.Backlog
}

type published struct {
	From  string `json:"from"`
	Type  string `json:"type"`
	Count int    `json:"count"`
}

// live looks at the stack once a tick, however many browsers watch, and not at all when none does.
type live struct {
	stack   *client.Stack
	running context.Context

	mu      sync.Mutex
	takenAt time.Time
	latest  []byte
}

func newLive(running context.Context, stack *client.Stack) *live {
	return &live{stack: stack, running: running}
}

// stream sends server-sent events. A browser that stops reading holds up only its own stream, until that times out.
func (l *live) stream(e echo.Context) error {
	ctx, cancel := context.WithCancel(e.Request().Context())
	defer cancel()
	defer context.AfterFunc(l.running, cancel)()
	e.Response().Header().Set(echo.HeaderContentType, "text/event-stream")
	socket := http.NewResponseController(e.Response().Writer)
	_ = socket.SetReadDeadline(time.Time{}) // or the server's own limit would end the stream

	for {
		state, takenAt := l.look()
		_ = socket.SetWriteDeadline(time.Now().Add(5 * time.Second))
		_, err := fmt.Fprintf(e.Response(), "retry: 1000\ndata: %s\n\n", state)
		if err != nil || socket.Flush() != nil || !reconnect.Pause(ctx, time.Until(takenAt.Add(tick))) {
			return nil // the browser has left
		}
	}
}

func (l *live) look() ([]byte, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	window := min(now.Sub(l.takenAt), 2*tick)
	if window < tick {
		return l.latest, l.takenAt
	}
	state := status.Read(l.running, l.stack, l.stack.Systems)
	all := map[styles.Style]snapshot{}
	for _, system := range l.stack.Systems {
		s := snapshot{Parts: map[string]partState{}, Published: []published{}, Seconds: window.Seconds()}
		for name, up := range state.Styles[system.Style].Servers {
			s.Parts[name] = partState{State: (&status.Service{Up: up, Ready: up}).State()}
		}
		for name, svc := range state.Styles[system.Style].Services {
			s.Parts[name] = partState{State: svc.State(), Queued: svc.Queued + svc.InFlight, Backlog: svc.Backlog}
			rows := l.publishedBy(system, name, now.Add(-window-settling), now.Add(-settling))
			s.Published = append(s.Published, rows...)
		}
		all[system.Style] = s
	}
	l.latest, _ = json.Marshal(all) // cannot fail
	l.takenAt = now
	return l.latest, now
}

// publishedBy counts what left a service's outbox in a span of time.
func (l *live) publishedBy(system *client.System, name string, from, to time.Time) []published {
	fields := func(p *published) []any { return []any{&p.From, &p.Type, &p.Count} }
	// An error is dropped: the snapshot's Parts says if the database is down.
	rows, _ := postgres.All(l.running, system.DB(name), fields, `
		SELECT $1::text, type, count(*) FROM outbox
		WHERE published_at >= $2 AND published_at < $3 AND received IS NULL
		GROUP BY type`, name, from, to)
	return rows
}
