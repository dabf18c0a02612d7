package cdc

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConnectionDemandsTLSUnlessTheURLSaysOtherwise(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	config, err := connectionConfig("postgres://user@db.example.com/orders")
	require.NoError(t, err)
	require.NotNil(t, config.TLSConfig)
	require.Empty(t, config.Fallbacks, "a fallback would be plain text")

	config, err = connectionConfig("postgres://user@db.example.com/orders?sslmode=disable")
	require.NoError(t, err)
	require.Nil(t, config.TLSConfig)
}
