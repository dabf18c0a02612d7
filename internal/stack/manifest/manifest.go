// Package manifest is stack.json: where a stack's parts are, so that tools can reach them.
package manifest

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"orderflow/internal/cli/term"
	"orderflow/kit"
	"orderflow/shared/events"
)

// The names of the parts that are not services.
const (
	Broker   = "broker"
	Postgres = "postgres"
	Temporal = "temporal"
	Console  = "console"
)

// Manifest describes a stack. It holds passwords.
type Manifest struct {
	Namespace string `json:"namespace"`
	// Saga is the Name of the kit.System. If it is left out, a program takes the stack for its first.
	Saga        string `json:"saga,omitempty"`
	ConsoleURL  string `json:"console_url,omitempty"`
	PostgresURL string `json:"postgres_url,omitempty"`
	// AMQPURLs is empty when PostgreSQL is the transport.
	AMQPURLs        []string `json:"amqp_urls,omitempty"`
	TemporalAddress string   `json:"temporal_address,omitempty"`
	AdminToken      string   `json:"admin_token,omitempty"`
	// Supervisor is set for a local stack, whose parts can be stopped and started.
	Supervisor *Supervisor `json:"supervisor,omitempty"`
	// Styles holds each style's services, and its fakes, by name.
	Styles map[kit.Style]map[string]Part `json:"styles"`
	// Services takes the place of Styles for a system that has none.
	Services map[string]Part `json:"services,omitempty"`
}

// Part is a service or a fake.
type Part struct {
	// URLs has one entry for each replica.
	URLs        []string `json:"urls"`
	DatabaseURL string   `json:"database_url"`
	// Fake tells a program that does not have the System that this is no service.
	Fake bool `json:"fake,omitempty"`
}

// Supervisor is the control API of `orderflow up`.
type Supervisor struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// Action is what a Fault does.
type Action string

// The actions. After Kill the part is restarted.
const (
	Stop  Action = "stop"
	Start Action = "start"
	Kill  Action = "kill"
)

// Fault is the body of the control API's POST /faults. An empty Style means every style.
type Fault struct {
	Action Action `json:"action"`
	Target string `json:"target"`
	Style  string `json:"style,omitempty"`
}

// Done says what the fault did.
func (f Fault) Done() string {
	formats := map[Action]string{Stop: "Stopped %s.", Start: "Started %s.", Kill: "Killed %s. It restarts by itself."}
	return fmt.Sprintf(formats[f.Action], f.Target)
}

// Process is an element of the control API's GET /processes. PID is 0 while it is down.
type Process struct {
	Name  string `json:"name"`
	Style string `json:"style,omitempty"`
	PID   int    `json:"pid"`
	// State is stopped, starting, running or stopping.
	State string `json:"state"`
}

// Path is the manifest's file in a stack's folder.
func Path(dir string) string { return filepath.Join(dir, "stack.json") }

// NotRunning is the error for a folder whose stack is not up.
func NotRunning(dir string) error {
	return fmt.Errorf("no stack is running in %s: "+
		"start one with %s and wait until it is ready, or name another with --dir", dir, term.Command("up"))
}

// Read loads the manifest of the stack in dir.
func Read(dir string) (m Manifest, _ error) {
	text, err := os.ReadFile(Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return m, NotRunning(dir)
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &m, events.Format); err != nil {
		return m, fmt.Errorf("%s: %w", Path(dir), err)
	}
	if m.Styles == nil && m.Services != nil {
		m.Styles = map[kit.Style]map[string]Part{kit.Choreography: m.Services}
	}
	return m, nil
}

// Write stores the manifest in dir.
func (m Manifest) Write(dir string) error {
	text, err := json.Marshal(m, events.Format, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return WritePrivate(Path(dir), text)
}

// WritePrivate writes a file that only its owner can read, whole or not at all.
func WritePrivate(path string, text []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
