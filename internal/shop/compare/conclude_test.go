package compare

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/kit"
)

func TestDifferencesFollowFromTheNumbers(t *testing.T) {
	style := func(name string, rounds ...float64) *Style {
		s := &Style{Latency: load.SpreadOf(rounds), Throughput: load.SpreadOf(rounds)}
		s.Name = kit.Style(name)
		return s
	}
	low, high, wide := style("a", 9, 10, 11), style("b", 19, 20, 21), style("c", 11, 20, 30)
	latency, throughput := figures[0], figures[2]
	require.Equal(t, "10 ms (50%) lower under a", latency.gap(low, high))
	require.Equal(t, "10 ms (50%) lower under a", latency.gap(high, low))
	require.Equal(t, "10 orders/s (100%) higher under b", throughput.gap(low, high))
	require.Equal(t, "noise", latency.gap(low, wide))
}

func TestOnlyTheDevelopmentServerIsSparedTheLoad(t *testing.T) {
	system := shop.Shop{System: &client.System{Style: kit.Temporal}, Saga: saga.Short}
	require.Contains(t, Plan{}.newStyle(system).Caveat, "SQLite")
	require.Empty(t, Plan{TemporalAddress: "127.0.0.1:7233"}.newStyle(system).Caveat)
}
