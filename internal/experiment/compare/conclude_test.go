package compare

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
)

func TestConclusionsFollowFromTheNumbers(t *testing.T) {
	a, b := &Style{Name: "a"}, &Style{Name: "b"}
	low := load.SpreadOf([]float64{9, 10, 11})
	high := load.SpreadOf([]float64{19, 20, 21})
	wide := load.SpreadOf([]float64{11, 20, 30})
	require.Equal(t, "Latency is 50% lower under a: 10.0 ms against 20.0 under b.",
		contrast("Latency", "ms", "lower", a, b, low, high))
	require.Equal(t, "Latency is 50% lower under b: 10.0 ms against 20.0 under a.",
		contrast("Latency", "ms", "lower", a, b, high, low))
	require.Equal(t, "Rate is 100% higher under b: 20.0 /s against 10.0 under a.",
		contrast("Rate", "/s", "higher", a, b, low, high))
	require.Contains(t, contrast("Latency", "ms", "lower", a, b, low, wide), "within the spread")
}
