//go:build all

package test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/experiment/load"
	"orderflow/internal/serve"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
)

func TestKillingAQueuesLeaderLosesNothing(t *testing.T) {
	t.Parallel()
	ports := testbed.Servers(t).Ports
	epmdPort := ports.Next()
	nodes, processes := map[string]*servers.RabbitMQ{}, map[string]*supervise.Process{}
	var urls []string
	discovery := []string{"cluster_formation.peer_discovery_backend = classic_config"}
	for i := range 3 {
		member := fmt.Sprintf("cluster_formation.classic_config.nodes.%d = node%d@localhost", i+1, i)
		discovery = append(discovery, member)
		node := &servers.RabbitMQ{
			Dir:      t.TempDir(),
			Password: "cluster-under-test",
			Node:     fmt.Sprint("node", i),
			Port:     ports.Next(),
			DistPort: ports.Next(),
			EpmdPort: epmdPort,
			Settings: discovery,
		}
		epmd, spec, err := node.Prepare()
		require.NoError(t, err)
		if i == 0 {
			supervised(t, epmd)
		}
		nodes[node.Node] = node
		processes[node.Node] = supervised(t, spec)
		urls = append(urls, node.URL())
	}
	s := shop{testbed.StartAlone(t, testbed.Options{
		Replicas:    2,
		PostgresURL: testbed.Servers(t).PostgresURL,
		Settings:    serve.Settings{AMQPURL: urls, Namespace: testbed.Name()},
	}), t}
	queues, err := nodes["node0"].Control(t.Context(), "list_queues", "name", "leader", "members")
	require.NoError(t, err)
	billing := regexp.MustCompile(`\.billing\s+(node\d)@localhost\s+\[(.*)\]`).FindStringSubmatch(queues)
	require.NotNil(t, billing, queues)
	require.Len(t, regexp.MustCompile(`node\d`).FindAllString(billing[2], -1), 3, "it is replicated on every node")

	const orders = 1500
	var sent *load.Sent
	var loading errgroup.Group
	loading.Go(func() (err error) {
		sent, err = load.Send(t.Context(), s.System, load.Plan{Runs: orders, Rate: 100})
		return err
	})
	testbed.Until(t, s.DB("orders"), `SELECT count(finished_at) > 200 FROM orders`)
	processes[billing[1]].Kill()
	processes[billing[1]].Stop() // and it stays down
	require.NoError(t, loading.Wait())
	require.Equal(t, orders, s.passesAudit().Outcomes["shipped"])

	finishedAt, err := s.FinishedAt(t.Context(), sent.IDs)
	require.NoError(t, err)
	finished := slices.SortedFunc(maps.Values(finishedAt), time.Time.Compare)
	var stall time.Duration
	for i := range finished[1:] {
		stall = max(stall, finished[i+1].Sub(finished[i]))
	}
	t.Logf("the longest time in which no order finished: %s", stall)
	require.Less(t, stall, 30*time.Second)
}
