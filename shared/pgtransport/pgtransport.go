// Package pgtransport carries messages with no broker: consumers read the producers' databases.
//
// Publishing adds one row to the table deliveries for each subscriber. A subscriber leases its rows,
// and deletes each once it is handled. There is no cursor for a late commit to slip behind.
package pgtransport

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

const (
	// What a dead consumer held is delivered again after this long. So is what a slow one holds,
	// which the inbox makes harmless.
	lease       = 6 * time.Second
	maxInFlight = 512
	channel     = "deliveries"
)

// Transport implements runner.Transport for one service.
type Transport struct {
	self      string
	topology  service.Topology
	producers map[string]*producer
}

type producer struct {
	url         string
	db          *sql.DB
	unreachable atomic.Bool
}

// New returns the transport of the service self. databaseURLs holds every service's, by name.
func New(self string, databaseURLs map[string]string, topology service.Topology) (*Transport, error) {
	t := &Transport{self: self, topology: topology, producers: map[string]*producer{}}
	for _, svc := range topology.Services {
		db, err := postgres.Open(databaseURLs[svc.Name])
		if err != nil {
			return nil, fmt.Errorf("with no broker, the database of %s must be given: %w", svc.Name, err)
		}
		t.producers[svc.Name] = &producer{url: databaseURLs[svc.Name], db: db}
	}
	return t, nil
}

// Connected implements runner.Transport: it says whether every producer that is being read answers.
func (t *Transport) Connected() bool {
	return !slices.ContainsFunc(t.topology.Services, func(svc service.Service) bool {
		return t.producers[svc.Name].unreachable.Load()
	})
}

// Depths implements runner.Transport.
func (t *Transport) Depths(ctx context.Context) (map[string]int64, error) {
	return Depths(ctx, t.topology, func(service string) *sql.DB { return t.producers[service].db })
}

// Depths returns how many messages wait for each service, given every service's database.
func Depths(ctx context.Context, topology service.Topology, db func(service string) *sql.DB) (map[string]int64, error) {
	type depth struct {
		queue string
		count int64
	}
	depths := map[string]int64{}
	for _, producer := range topology.Services {
		counts, err := postgres.All(ctx, db(producer.Name), func(d *depth) []any { return []any{&d.queue, &d.count} },
			`SELECT queue, count(*) FROM deliveries GROUP BY queue`)
		if err != nil && !postgres.Is(err, "undefined_table") { // or it has never started
			return nil, err
		}
		for _, d := range counts {
			for _, subscriber := range topology.Subscribers(d.queue) {
				depths[subscriber.Name] += d.count
			}
		}
	}
	return depths, nil
}
