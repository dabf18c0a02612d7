package status

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/stack/manifest"
)

// Write prints the state for a person. It holds no passwords.
func (s Stack) Write(out io.Writer) {
	for _, style := range slices.Sorted(maps.Keys(s.Styles)) {
		system := s.Styles[style]
		rows := [][]string{{string(style), "state", "outbox", "oldest", "queued", "retrying", "dead", "url"}}
		var dead []string
		for _, declared := range style.Declarations().Services {
			svc := system.Services[declared.Name]
			rows = append(rows, system.row(declared.Name))
			if svc.DeadLetters > 0 {
				dead = append(dead, fmt.Sprintf("%s has %s. An operator must act: "+
					"see `orderflow dlq list`, mend the cause, then `orderflow dlq replay`.",
					declared.Name, term.Count(svc.DeadLetters, "dead letter")))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(system.Servers)) {
			state := "DOWN"
			if system.Servers[name] {
				state = "up"
			}
			row := []string{"  " + name, state}
			if name == manifest.Gateway {
				row = append(row, "", "", "", "", "", system.GatewayURL)
			}
			rows = append(rows, row)
		}
		term.Table(out, rows...)
		for _, line := range dead {
			fmt.Fprintln(out, term.Warn(line))
		}
		fmt.Fprintln(out)
	}
	if s.ConsoleURL != "" {
		fmt.Fprintln(out, "console:", s.ConsoleURL)
	}
}

// row shows what cannot be read as a question mark, not as zero.
func (s *System) row(name string) []string {
	svc := s.Services[name]
	pending, oldest, queued, retrying, dead := "?", "?", "?", "?", "?"
	if svc.backlogKnown {
		pending, oldest = fmt.Sprint(svc.Pending), "-"
		retrying, dead = fmt.Sprint(svc.Retrying), fmt.Sprint(svc.DeadLetters)
	}
	if svc.Pending > 0 {
		oldest = term.Duration(time.Duration(svc.OldestPendingSeconds * float64(time.Second)))
	}
	if up, exists := s.Servers[manifest.Broker]; up || (!exists && svc.backlogKnown) {
		queued = fmt.Sprint(svc.Queued + svc.InFlight)
	}
	return []string{"  " + name, svc.State(), pending, oldest, queued, retrying, dead, svc.URL}
}

// State is the service's condition in a word.
func (s *Service) State() string {
	switch {
	case !s.Up:
		return "DOWN"
	case !s.Ready:
		return "degraded"
	}
	return "up"
}
