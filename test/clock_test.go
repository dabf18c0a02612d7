package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
)

func TestOneClockSetsAndChecksADeadline(t *testing.T) {
	shipsWithASkewedClock(t, kit.Choreography, 20*time.Minute)
}

// shipsWithASkewedClock moves the clock of the orders database by more than an order's deadline.
func shipsWithASkewedClock(t *testing.T, style kit.Style, skew time.Duration) {
	s := open(t, testbed.Options{Styles: []kit.Style{style}})
	db := s.DB(saga.Front)
	for _, clock := range []string{"now", "clock_timestamp"} {
		testbed.Exec(t, db, fmt.Sprintf(`CREATE FUNCTION public.%s() RETURNS timestamptz LANGUAGE sql
			RETURN pg_catalog.%[1]s() + interval '%f seconds'`, clock, skew.Seconds()))
	}
	name := testbed.Value[string](t, db, `SELECT current_database()`)
	testbed.Exec(t, db, `ALTER DATABASE `+name+` SET search_path = public, pg_catalog`)
	s.fault(manifest.Kill, saga.Front) // its new connections get the new search path

	order := s.ends(s.place(gateway.TokenSlow, "book"), orders.Shipped, "") // it is unfinished during two sweeps
	require.WithinDuration(t, time.Now().Add(skew), order.CreatedAt, 5*time.Minute, "the clock was moved")
	require.WithinDuration(t, order.CreatedAt, *order.FinishedAt, 5*time.Minute)
}
