package client

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"orderflow/shared/declaration"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// declared remembers the services' declarations, which change only with a deploy.
type declared struct {
	mu       sync.Mutex
	readAt   time.Time
	last     map[string]declaration.Declaration
	topology service.Topology
}

// Topology returns the services as they have declared themselves in their databases. For one that has
// not, or whose database has never answered, it has our own build's declaration, or else only the name.
func (s *System) Topology() service.Topology {
	d := s.declared
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.readAt) < 2*time.Second {
		return d.topology
	}
	d.readEach(s)

	built := s.Layout.Topology
	d.topology = service.Topology{Exchange: cmp.Or(built.Exchange, s.stack.Namespace)}
	position := map[string]int{}
	for _, name := range s.Services() {
		svc, _ := built.Service(name)
		position[name] = slices.IndexFunc(built.Services, func(b service.Service) bool { return b.Name == name })
		if recorded, ok := d.last[name]; ok {
			svc, position[name], d.topology.Exchange = recorded.Service(), recorded.Position, recorded.Exchange
		}
		svc.Name = name
		d.topology.Services = append(d.topology.Services, svc)
	}
	slices.SortStableFunc(d.topology.Services, func(a, b service.Service) int {
		return cmp.Compare(position[a.Name], position[b.Name])
	})
	d.readAt = time.Now()
	return d.topology
}

func (d *declared) readEach(s *System) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	answers := map[string]func() (declaration.Declaration, error){}
	for _, name := range s.Services() {
		answers[name] = reconnect.Ask(ctx, func(ctx context.Context) (declaration.Declaration, error) {
			return declaration.Read(ctx, s.DB(name))
		})
	}
	if d.last == nil {
		d.last = map[string]declaration.Declaration{}
	}
	for name, answer := range answers {
		if recorded, err := answer(); err == nil {
			d.last[name] = recorded
		}
	}
}
