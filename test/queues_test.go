//go:build all

package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/status"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
)

func TestQueueWhoseBrokerDiedAsItWasDeclaredIsRepaired(t *testing.T) {
	t.Parallel()
	s := shop{testbed.StartAlone(t, testbed.Options{Stopped: saga.Short.Declared(kit.Choreography).Names()}), t}
	queues := filepath.Join(s.Local.Dir, "rabbitmq/data/*/quorum/*/2F_*")
	for _, part := range s.Local.Parts("", kit.Choreography) {
		part.Launch()
	}
	for declared := []string(nil); declared == nil; time.Sleep(2 * time.Millisecond) {
		declared, _ = filepath.Glob(queues)
	}
	time.Sleep(50 * time.Millisecond) // the queue is recorded, and its member is not yet
	s.fault(manifest.Kill, "broker")
	s.shipsWithAnyRemedyThatStatusNames()

	// A moment earlier, the queue's files are missing too.
	s.passesAudit()
	s.fault(manifest.Stop, "broker")
	configs, _ := filepath.Glob(filepath.Join(queues, "config"))
	for _, config := range configs {
		if text, _ := os.ReadFile(config); strings.Contains(string(text), "orderflow.billing") {
			require.NoError(t, os.Remove(config))
		}
	}
	s.fault(manifest.Start, "broker")
	require.Equal(t, []string{"orderflow.billing"}, s.shipsWithAnyRemedyThatStatusNames())
	s.passesAudit()
}

func (s shop) shipsWithAnyRemedyThatStatusNames() (deleted []string) {
	id := s.place("tok_ok", "book")
	testbed.Eventually(s.t, "it ships, and every queue is consumed", func() bool {
		connected := true
		for _, svc := range status.ReadSystem(s.t.Context(), s.System).Services {
			connected = connected && svc.State() == "up"
			named := regexp.MustCompile("delete_queue ([^`]+)").FindStringSubmatch(svc.Trouble)
			if named != nil && !slices.Contains(deleted, named[1]) {
				_, err := s.Local.RabbitMQ.Control(s.t.Context(), "delete_queue", named[1])
				require.NoError(s.t, err)
				succeeds(s.t, s.on("republish", "--since", "1h")...)
				deleted = append(deleted, named[1])
			}
		}
		order, _ := s.Order(s.t.Context(), id)
		return connected && order.Status == orders.Shipped
	})
	return deleted
}
