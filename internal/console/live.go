package console

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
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
	Services  []string             `json:"services"`
	Published map[string]int       `json:"published"`
	Seconds   float64              `json:"seconds"`
}

type partState struct {
	State   string `json:"state"`
	Queued  int64  `json:"queued"`
	Trouble string `json:"trouble"`
	// What is not known is shown as such, and not as zero.
	QueueKnown   bool `json:"queue_known"`
	BacklogKnown bool `json:"backlog_known"`
	outbox.Backlog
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
	all := map[kit.Style]snapshot{}
	for _, system := range l.stack.Systems {
		s := snapshot{Parts: map[string]partState{}, Published: map[string]int{}, Seconds: window.Seconds()}
		s.Services = state.Styles[system.Style].Order
		for name, up := range state.Styles[system.Style].Servers {
			s.Parts[name] = partState{State: (&status.Service{Up: up, Ready: up}).State()}
		}
		for name, svc := range state.Styles[system.Style].Services {
			s.Parts[name] = partState{
				State: svc.State(), Queued: svc.Queued + svc.InFlight, Backlog: svc.Backlog,
				Trouble: svc.Trouble, QueueKnown: svc.QueueKnown, BacklogKnown: svc.BacklogKnown,
			}
			if !svc.BacklogKnown {
				continue
			}
			s.Published[name] = l.publishedBy(system, name, now.Add(-window-settling), now.Add(-settling))
		}
		for _, process := range state.Processes {
			part, shown := s.Parts[process.Name]
			if !shown || (process.Style != "" && process.Style != string(system.Style)) {
				continue
			}
			if process.State == string(supervise.Stopping) {
				part.State = process.State
			} else if part.State == "DOWN" && process.State == string(supervise.Starting) {
				part.State = process.State
			}
			s.Parts[process.Name] = part
		}
		all[system.Style] = s
	}
	l.latest, _ = json.Marshal(all, events.Format) // cannot fail
	l.takenAt = now
	return l.latest, now
}

// publishedBy counts what left a service's outbox in a span of time.
func (l *live) publishedBy(system *client.System, name string, from, to time.Time) (count int) {
	// An error is dropped: the snapshot's Parts says if the database is down.
	_ = system.DB(name).QueryRowContext(l.running, `
		SELECT count(*) FROM outbox WHERE published_at >= $1 AND published_at < $2 AND received IS NULL`, from, to).
		Scan(&count)
	return count
}
