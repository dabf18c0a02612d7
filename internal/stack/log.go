package stack

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/kit"
	"orderflow/shared/events"
)

// mergedLog turns the services' JSON lines into one readable account of the event flow.
type mergedLog struct {
	out       io.Writer
	showStyle bool
	stopping  atomic.Bool
	mu        sync.Mutex
}

type logLine struct {
	Level, Msg, Type, Emitted, Error, Err, In, Subject string
	OrderID                                            string `json:"order_id"`
}

func (l *mergedLog) output(style kit.Style, name string) func(string) {
	return func(text string) {
		var line logLine
		if json.Unmarshal([]byte(text), &line, events.Format) != nil {
			line.Msg = text
		}
		l.note(style, name, line.render())
	}
}

func (line logLine) render() string {
	text := strings.TrimSpace(line.Msg + " " + line.Type)
	if line.Emitted != "" {
		text += " → " + line.Emitted
	}
	if line.In != "" {
		text += " in " + line.In
	}
	if cause := line.Error + line.Err; cause != "" {
		text += ": " + cause
	}
	text = fmt.Sprintf("%-52s", term.Clean(text))
	if line.Level == "WARN" || line.Level == "ERROR" {
		text = term.Warn(text)
	}
	return strings.TrimRight(text+" "+term.Faint(term.Clean(line.OrderID+line.Subject)), " ")
}

func (l *mergedLog) died(style kit.Style, name string) func(error) {
	return func(err error) { l.note(style, name, term.Warn(fmt.Sprintf("exited (%v); restarting", err))) }
}

func (l *mergedLog) note(style kit.Style, name, text string) {
	if l.stopping.Load() {
		return
	}
	label := fmt.Sprintf("%-13s", name)
	if l.showStyle {
		label = fmt.Sprintf("%-13s %s", style, label)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(l.out, term.Faint(time.Now().Format("15:04:05.000")), term.Name(label), text)
}
