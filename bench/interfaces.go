package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/shared/reconnect"
)

func median(tries int, do func() error) (milliseconds float64, _ error) {
	times := make([]float64, tries)
	for i := range times {
		began := time.Now()
		if err := do(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began).Seconds() * 1000
	}
	return load.Percentile(times, 50), nil
}

func (s *scaling) timeInterfaces(ctx context.Context) error {
	var id string
	const nth = `SELECT id FROM orders ORDER BY id DESC OFFSET $1 LIMIT 1`
	if err := s.system.DB("orders").QueryRowContext(ctx, nth, min(s.stored/2, 1000)).Scan(&id); err != nil {
		return err
	}
	if err := s.timeCommands(ctx, id); err != nil {
		return err
	}
	return s.timePages(ctx, id)
}

func (s *scaling) timeCommands(ctx context.Context, id string) error {
	for _, command := range []string{
		"order show ID", "order list", "order list --status cancelled", "trace ID", "status", "dlq list", "audit",
	} {
		tries := 9
		if command == "audit" {
			tries = 1
		}
		var peak float64
		took, err := median(tries, func() error {
			args := append([]string{"--dir", s.local.Dir}, strings.Fields(strings.Replace(command, "ID", id, 1))...)
			cmd := exec.CommandContext(ctx, s.local.Executable, args...)
			if err := cmd.Start(); err != nil {
				return err
			}
			// Sampled, because the kernel's own figure for a child starts from its parent's size.
			for command == "audit" && reconnect.Pause(ctx, 5*time.Millisecond) {
				sample := peakMegabytes(cmd.Process.Pid)
				peak = max(peak, sample)
				if sample == 0 {
					break
				}
			}
			return cmd.Wait()
		})
		if err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
		s.record(took, "%d stored: %s, ms", s.stored, command)
		if command == "audit" {
			s.record(peak, "%d stored: audit, MB resident", s.stored)
		}
	}
	return nil
}

func (s *scaling) timePages(ctx context.Context, id string) error {
	console, orders := s.local.Manifest.ConsoleURL, s.system.Parts["orders"].URLs[0]
	for _, page := range []struct{ part, url, path string }{
		{"console", console, "/"},
		{"console", console, "/orders"},
		{"console", console, "/orders?status=cancelled"},
		{"console", console, "/orders/ID"},
		{"console", console, "/dead-letters"},
		{"orders", orders, "/orders/ID"},
		{"orders", orders, "/orders"},
		{"orders", orders, "/metrics"},
	} {
		took, err := median(9, func() error { return fetch(ctx, page.url+strings.Replace(page.path, "ID", id, 1)) })
		if err != nil {
			return err
		}
		s.record(took, "%d stored: %s %s, ms", s.stored, page.part, page.path)
	}
	return nil
}

func fetch(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(url + " answered " + response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
