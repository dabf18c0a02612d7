// Package compose derives the files that list the services for Docker Compose from their declarations.
package compose

import (
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed compose.yaml.tmpl
var composeFile string

// File is a generated file. Its Path begins at the project's root.
type File struct{ Path, Text string }

// part is one of our containers. An Optional one runs only in the styles that have a coordinator.
type part struct {
	service.Service
	Port     int
	Optional bool
}

func (p part) CallsGateway() bool { return slices.Contains(p.Calls, saga.Gateway) }
func (p part) SendsMail() bool    { return p.Name == saga.Mailer }

func (p part) DatabaseAt(host string) string {
	return fmt.Sprintf("postgres://orderflow:orderflow@%s/%s?sslmode=disable", host, p.Name)
}

func parts() (all []part) {
	names := append(saga.Short.Declared(kit.Choreography).Names(), kit.Coordinator)
	declared := saga.Short.Declared(kit.Choreography).Topology
	for i, name := range names {
		svc, _ := declared.Service(name)
		svc.Name = name
		all = append(all, part{svc, 8081 + i, name == kit.Coordinator})
	}
	return all
}

// Files returns them all.
func Files() []File {
	const published = "127.0.0.1:8432"
	fromHost := manifest.Manifest{
		Namespace: "orderflow", AdminToken: "local-token", ConsoleURL: "http://127.0.0.1:8080",
		PostgresURL: part{Name: "postgres"}.DatabaseAt(published),
		AMQPURLs:    []string{"amqp://orderflow:orderflow@127.0.0.1:8672/"},
		Styles:      map[kit.Style]map[string]manifest.Part{kit.Choreography: {}},
	}
	var compose, databases, targets strings.Builder
	for _, p := range parts() {
		fmt.Fprintf(&databases, "CREATE DATABASE %s;\n", p.Name)
		if p.Optional {
			fmt.Fprintf(&targets, "# - %s:8080, in the styles that have it\n", p.Name)
			continue
		}
		fromHost.Styles[kit.Choreography][p.Name] = manifest.Part{
			URLs: []string{fmt.Sprint("http://127.0.0.1:", p.Port)}, DatabaseURL: p.DatabaseAt(published),
		}
		if p.Name != saga.Gateway {
			fmt.Fprintf(&targets, "- %s:8080\n", p.Name)
		}
	}
	_ = template.Must(template.New("").Parse(composeFile)).Execute(&compose, parts()) // into memory
	stack, _ := json.Marshal(fromHost, events.Format, jsontext.WithIndent("  "))
	return []File{
		{"compose.yaml", compose.String()},
		{"deploy/compose/databases.sql", databases.String()},
		{"deploy/compose/stack.json", string(stack) + "\n"},
		{"deploy/prometheus/prometheus.yml", prometheus + strings.ReplaceAll("\n"+strings.TrimSpace(targets.String()),
			"\n", "\n          ") + "\n"},
	}
}

const prometheus = `# Generated from the services' declarations, by internal/shop/compose.
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: orderflow
    static_configs:
      - targets:`
