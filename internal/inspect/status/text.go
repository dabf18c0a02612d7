package status

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"orderflow/internal/cli/term"
)

// Write prints the state for a person. It holds no passwords.
func (s Stack) Write(out io.Writer) {
	for _, style := range slices.Sorted(maps.Keys(s.Styles)) {
		system := s.Styles[style]
		rows := [][]string{{system.heading, "state", "outbox", "oldest", "queued", "retrying", "dead", "url"}}
		for _, name := range system.Order {
			rows = append(rows, system.row(name))
		}
		for _, name := range slices.Sorted(maps.Keys(system.Servers)) {
			state := "DOWN"
			if system.Servers[name] {
				state = "up"
			}
			row := []string{"  " + name, state}
			if url, isFake := system.Fakes[name]; isFake {
				row = append(row, "", "", "", "", "", url)
			}
			rows = append(rows, row)
		}
		term.Table(out, rows...)
		for _, line := range system.Notes() {
			fmt.Fprintln(out, term.Warn(term.Clean(line)))
		}
		fmt.Fprintln(out)
	}
	if s.ConsoleURL != "" {
		fmt.Fprintln(out, "console:", s.ConsoleURL)
	}
}

// Notes say why work is waiting, and what to do.
func (s *System) Notes() (notes []string) {
	for _, name := range s.Order {
		svc := s.Services[name]
		if svc.Trouble != "" {
			notes = append(notes, fmt.Sprintf("%s: %s.", name, svc.Trouble))
		}
		for _, job := range svc.FailedJobs {
			notes = append(notes, fmt.Sprintf("%s: the job %q failed on its last run: %s.",
				name, job.Name, cmp.Or(job.Error, "the service's log has the error")))
		}
		if svc.Retrying > 0 {
			notes = append(notes, fmt.Sprintf("%s will retry %s. One failed with: %s.",
				name, term.Count(svc.Retrying, "message"), svc.RetryCause))
		}
		if svc.DeadLetters > 0 {
			notes = append(notes, fmt.Sprintf("%s has %s. An operator must act: "+
				"see %s, fix the cause, then %s.",
				name, term.Count(svc.DeadLetters, "dead letter"), term.Command("dlq list"), term.Command("dlq replay")))
		}
	}
	if u := s.Unfinished; u != nil && u.Count > 0 && u.OldestSeconds > 1 {
		note := fmt.Sprintf("%s, the oldest for %s.", term.Count(u.Count, "unfinished "+s.noun),
			seconds(u.OldestSeconds))
		if s.Idle() && s.UnderWay() == 0 {
			note += " No message is under way: " + term.Command("audit") + " says whether any is stuck, and what to do."
		}
		notes = append(notes, note)
	}
	return notes
}

func seconds(n float64) string { return term.Duration(time.Duration(n * float64(time.Second))) }

// row shows what cannot be read as a question mark, not as zero.
func (s *System) row(name string) []string {
	svc := s.Services[name]
	pending, oldest, queued, retrying, dead := "?", "?", "?", "?", "?"
	if svc.BacklogKnown {
		pending, oldest = fmt.Sprint(svc.Pending), "-"
		retrying, dead = fmt.Sprint(svc.Retrying), fmt.Sprint(svc.DeadLetters)
	}
	if svc.Pending > 0 {
		oldest = seconds(svc.OldestPendingSeconds)
	}
	if svc.QueueKnown {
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
