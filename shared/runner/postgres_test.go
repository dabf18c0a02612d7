package runner_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/testbed"
	"orderflow/services/orders"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
)

func TestReplicasMigrateTogether(t *testing.T) {
	t.Parallel()
	url, db := testbed.Database(t)
	var replicas errgroup.Group
	for range 4 {
		replicas.Go(func() error { return postgres.Migrate(t.Context(), url, runner.Schemas(orders.Service(0))...) })
	}
	require.NoError(t, replicas.Wait())
	require.Equal(t, 3, testbed.Value[int](t, db, `SELECT count(*) FROM products`))
}

func TestMergedStatementsGiveEachStepItsOwnRow(t *testing.T) {
	t.Parallel()
	_, db := testbed.Database(t)
	texts := []string{`plain`, `"quoted", {braced}`, `back\slash`, `NULL`, ``, "new\nline 日本語", "skipped"}
	keys := []string{"a", "b", "c", "d", "e", "a", "f"}
	echoed, found, sizes := make([]string, len(texts)), make([]bool, len(texts)), make([]int, len(texts))
	const echo = `
		SELECT key, text, cardinality($1) FROM unnest($1::text[], $2::text[]) t (key, text)
		WHERE text <> 'skipped'`
	var steps []func(postgres.Querier) error
	for i := range texts {
		steps = append(steps, func(q postgres.Querier) (err error) {
			found[i], err = postgres.Merged(q, echo, keys[i], texts[i]).Run(t.Context(), &echoed[i], &sizes[i])
			return err
		})
	}
	runSteps := func(tx *sql.Tx) error { return postgres.InStep(t.Context(), tx, steps) }
	require.NoError(t, postgres.InTx(t.Context(), db, runSteps))
	require.Equal(t, texts[:6], echoed[:6])
	require.Equal(t, []bool{true, true, true, true, true, true, false}, found)
	require.Equal(t, []int{6, 6, 6, 6, 6, 1, 0}, sizes, "one round trip, and another for the repeated key")

	steps = append(steps, func(postgres.Querier) error { return fmt.Errorf("the cause") })
	require.EqualError(t, postgres.InTx(t.Context(), db, runSteps), "the cause")
}

func TestSecondServiceOnOneDatabaseIsRefused(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	transport, err := broker.New([]string{p.amqpURL}, p.topology)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	require.ErrorContains(t, runner.Run(ctx, p.topology.Services[0], runner.Config{
		HTTP: httpapi.Config{Listen: "127.0.0.1:0"}, DatabaseURL: p.urls[1], Topology: p.topology, Transport: transport,
	}), "this database belongs to receiver")
}
