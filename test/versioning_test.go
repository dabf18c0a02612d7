//go:build all

package test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/worker"
	sdk "go.temporal.io/sdk/workflow"

	"orderflow/examples/checkout"
	"orderflow/examples/checkout/workflow"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/programs"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/activity"
)

func TestFirstVersionsHistoryReplaysOnlyWithWorkflowVersioning(t *testing.T) {
	testbed.Program(t, programs.Temporal)
	options := testbed.Options{Styles: []kit.Style{kit.Temporal}, Stopped: []string{"fraud"}}
	options.Saga, options.Version = saga.Long, checkout.V1
	s := open(t, options)
	id := s.place("tok_ok", "book")
	s.ends(id, orders.Shipped, "")

	temporal, err := activity.Dial(s.Local.Settings.TemporalAddress)
	require.NoError(t, err)
	defer temporal.Close()
	require.NoError(t, temporal.GetWorkflow(t.Context(), string(id), "").Get(t.Context(), nil))
	var recorded history.History
	all := temporal.GetWorkflowHistory(t.Context(), string(id), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for all.HasNext() {
		event, err := all.Next()
		require.NoError(t, err)
		recorded.Events = append(recorded.Events, event)
	}

	replay := func(checksFraud func(sdk.Context) bool) error {
		second := workflow.Checkout{
			Queues: s.Topology(), Timeout: time.Minute, ChecksFraud: checksFraud,
		}
		replayer := worker.NewWorkflowReplayer()
		replayer.RegisterWorkflowWithOptions(second.Saga, sdk.RegisterOptions{Name: workflow.Name})
		return replayer.ReplayWorkflowHistory(slog.Default(), &recorded)
	}
	require.ErrorContains(t, replay(func(sdk.Context) bool { return true }), "nondeterministic")
	require.NoError(t, replay(workflow.Versioned))
}
