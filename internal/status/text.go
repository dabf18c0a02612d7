package status

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"orderflow/internal/term"
)

// Write prints the state for a person. It holds no passwords.
func (s Stack) Write(out io.Writer) {
	for _, style := range slices.Sorted(maps.Keys(s.Styles)) {
		system := s.Styles[style]
		rows := [][]string{{string(style), "state", "outbox", "oldest", "queued", "retrying", "dead", "url"}}
		var dead []string
		for _, declared := range style.Declarations().Services {
			svc := system.Services[declared.Name]
			oldest := "-"
			if svc.Pending > 0 {
				oldest = term.Duration(time.Duration(svc.OldestPendingSeconds * float64(time.Second)))
			}
			rows = append(rows, []string{"  " + declared.Name, svc.State(), fmt.Sprint(svc.Pending), oldest,
				fmt.Sprint(svc.Queued + svc.InFlight), fmt.Sprint(svc.Retrying), fmt.Sprint(svc.DeadLetters), svc.URL})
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
			rows = append(rows, []string{"  " + name, state})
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
