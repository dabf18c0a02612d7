package test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/shop/saga"
)

func TestEveryOrderOfDeliveryIsSafe(t *testing.T) {
	t.Parallel()
	for _, each := range saga.All {
		result := reported[verify.Result](t, "verify", "--saga", each.Name)
		require.Empty(t, result.Violations)
		require.True(t, result.Complete)
		require.Greater(t, result.States, 10_000)
		for _, safeguard := range each.System(nil).Safeguards {
			fails(t, 1, "The shortest way there", "verify", "--saga", each.Name, "--without", safeguard.Name)
		}
	}
}
