package outbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDelayDoublesWithJitterUpToItsLimit(t *testing.T) {
	for tries, full := range map[int]time.Duration{
		1: time.Second, 2: 2 * time.Second, 7: 64 * time.Second, 10: maxDelay, 1 << 30: maxDelay,
	} {
		seen := map[time.Duration]bool{}
		for range 100 {
			delay := Retry{time.Second}.delay(tries, maxDelay)
			require.LessOrEqual(t, delay, full)
			require.GreaterOrEqual(t, delay, full*3/4)
			seen[delay] = true
		}
		require.Greater(t, len(seen), 50)
	}
}
