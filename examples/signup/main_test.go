package main

import (
	"context"
	"database/sql"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/signup/contract"
	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestRepeatsAndCopiesCreditOnce(t *testing.T) {
	start := func(name string) (httpapi.Client, *sql.DB) {
		url, db := testbed.Database(t)
		settings := map[string]string{
			"AMQP_URL": testbed.Servers(t).Settings.AMQPURL[0], "DATABASE_URL": url, "LISTEN": testbed.Address(t),
		}
		getenv := func(variable string) string { return settings[variable] }
		testbed.Background(t, func(ctx context.Context) error { return run(ctx, name, getenv) })
		return httpapi.Client{URL: "http://" + settings["LISTEN"]}, db
	}
	accounts, users := start("accounts")
	_, balances := start("credits")
	for range 3 {
		testbed.Eventually(t, "accounts takes it", func() bool {
			_, err := httpapi.Call[contract.SignedUp](t.Context(), accounts,
				httpapi.Request{Method: http.MethodPut, Path: "/users/ada"})
			return err == nil
		})
	}
	testbed.Until(t, users, `SELECT count(*) = 1 AND count(published_at) = 1 FROM outbox`)
	testbed.Until(t, balances, `SELECT count(*) = 1 FROM inbox`)
	testbed.Exec(t, users, `UPDATE outbox SET published_at = NULL`)
	testbed.Until(t, balances, `SELECT sum(duplicates) > 0 FROM inbox`)
	require.Equal(t, 500, testbed.Value[int](t, balances, `SELECT cents FROM balances`))
}
