//go:build all

package verify_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStatesOfTablesAreToldApartBeyondSixteenBits(t *testing.T) {
	result, _ := holds(t, countingTo(66_000))
	require.Equal(t, 66_002, result.States)
}
