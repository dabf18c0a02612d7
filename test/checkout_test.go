package test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/examples/checkout/warehouse"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/deploy"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

func TestWarehouseAnswersInTimeOrTooLate(t *testing.T) {
	t.Parallel()
	for _, style := range kit.Styles[:2] {
		t.Run(string(style), func(t *testing.T) { waitsForTheWarehouse(t, style) })
	}
}

func waitsForTheWarehouse(t *testing.T, style kit.Style) {
	s := open(t, testbed.Options{
		Saga: saga.Long, Styles: []kit.Style{style}, Settings: quickRetries, WarehouseTimeout: 10 * time.Second,
	})
	waiting := func() events.OrderID {
		request := saga.Ships.Request
		request.ShippingAddress = warehouse.SlowLane
		order, err := s.Place(t.Context(), request, "")
		require.NoError(t, err)
		s.traceWhen(order.ID, func(t *trace.Trace) bool { return t.AwaitsOutside })
		return order.ID
	}
	forgotten, answered := waiting(), waiting()
	require.NoError(t, s.Nudge(t.Context(), answered))
	s.ends(answered, orders.Shipped, "")

	for _, name := range s.Services() { // the wait is a row, which outlives every process
		s.fault(manifest.Kill, name)
	}
	s.ends(forgotten, orders.Cancelled, events.ReasonWarehouseTimeout)
	s.fault(manifest.Start, "warehouse")
	require.True(t, httpapi.HasStatus(s.Nudge(t.Context(), forgotten), http.StatusConflict))
	s.passesAudit()
}

func TestCostOfChangeFollowsFromTheDeclarations(t *testing.T) {
	plans := deploy.Plans()
	obvious, safe, coordinated := plans[0].Cost, plans[1].Cost, plans[2].Cost
	require.Equal(t, []string{"inventory", "payments"}, obvious.Changed)
	require.Equal(t, []string{"fraud"}, obvious.Added)
	require.Equal(t, []string{"fraud.cleared", "fraud.rejected"}, obvious.Contracts)
	require.Equal(t, []string{"stock.reserved from payments to fraud"}, obvious.Handovers)
	require.Empty(t, safe.Handovers)
	require.Equal(t, []string{"fraud and payments before inventory"}, safe.Order)
	require.Equal(t, []string{"orchestrator"}, coordinated.Changed)
	require.Equal(t, []string{"fraud before orchestrator"}, coordinated.Order)
	require.Len(t, coordinated.Contracts, 3)
}
