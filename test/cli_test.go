package test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/demo"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
)

func TestDemoTellsItsStories(t *testing.T) {
	t.Parallel()
	result := reported[demo.Result](t, "demo")
	require.Len(t, result.Stories, demo.Stories)
	require.Equal(t, []int{3, 3, 0}, []int{result.Outcomes["shipped"], result.Outcomes["cancelled"], result.Unfinished})
	require.Positive(t, result.Stories[4].Trace.Duplicates())
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `^orderflow \S+\n$`, succeeds(t, "--version"))
	script := succeeds(t, "completion",
		"bash") + `COMP_LINE='orderflow dlq re' COMP_POINT=16; _orderflow "$0"; echo "${COMPREPLY[@]}"`
	require.Equal(t, "replay\n", run(t, ".", "bash", "-c", script, testbed.Binary(t)))
}

func TestMistakesGetAMessageThatSaysWhatToDo(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", testbed.Address(t))
	require.NoError(t, err)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	dir := "--dir=" + t.TempDir()
	fails(t, 1, "port "+port+" is taken", dir, "up", "--port", port)
	fails(t, 1, "`orderflow --dir '"+strings.TrimPrefix(dir, "--dir=")+"' up`", dir, "status")
	fails(t, 2, `did you mean "status"`, "staus")
	fails(t, 2, "choose from", "flow", "--style", "ballet")
	fails(t, 2, "UUID", dir, "order", "show", "42")
	fails(t, 2, "from 1 to 6", "demo", "--story", "7")
	fails(t, 2, "book:2", dir, "order", "place", "--item", "book:two")
	fails(t, 2, "--database-url", "serve", "orders")
	fails(t, 2, "such as http://", "serve", "billing",
		"--database-url", "postgres://localhost/x", "--amqp-url", "amqp://localhost", "--gateway-url", "localhost:1")
	fails(t, 2, "no service", "serve", "orchestrator")
	fails(t, 2, "--amqp-url", "serve", "orders")
	fails(t, 2, "HOST:PORT", "serve", "orders", "--listen", "8090")
	fails(t, 2, "must look like postgres://", dir, "up", "--postgres-url", "localhost:5432")
	fails(t, 2, "future", dir, "republish", "--since", "2999-01-01")
	for _, flag := range []string{"--item", "--email", "--address", "--token"} {
		fails(t, 2, "can't be used together", dir, "order", "place", "--file", "order.json", flag, "x")
	}
	fails(t, 2, "--all", dir, "dlq", "replay")
	fails(t, 2, "2h", dir, "republish", "--since", "01/02/2027")
	fails(t, 2, "longer than zero", dir, "up", "--retry-base", "0s")
	fails(t, 2, "orderflow lab", "lab", "magic")
	_, stderr, _ := command(t, "serve", "orders",
		"--database-url", "postgres://u:secret%zz@host/db", "--amqp-url", "amqp://localhost")
	require.Contains(t, stderr, "must look like postgres://")
	require.NotContains(t, stderr, "secret")
}

func TestCommandsOnARunningStack(t *testing.T) {
	s := open(t, testbed.Options{Console: true})
	file := filepath.Join(t.TempDir(), "order.json")
	untidy := "\ufeff" + strings.Replace(cleanOrder, "Café", "\u202e<b>", 1) + "\r\n"
	require.NoError(t, os.WriteFile(file, []byte(untidy), 0o600))
	order := reported[orders.Order](t, s.on("order", "place", "--file", file, "--wait")...)
	id := string(order.ID)
	require.Equal(t, orders.Shipped, order.Status)
	require.Contains(t, succeeds(t, s.on("order", "show", id)...), `1 \u202e<b> St\nSpringfield`)
	require.Contains(t, succeeds(t, s.on("order", "list", "--status", "Shipped")...), "2 x book")
	fails(t, 2, "UUID", s.on("trace", "42")...)
	fails(t, 1, `"unicorn" is not a product`, s.on("order", "place", "--item", "unicorn")...)
	fails(t, 1, "does not run the temporal style", s.on("status", "--style", "temporal")...)
	fails(t, 2, "choose from", s.on("fault", "stop", "everything")...)

	s.traceWhen(order.ID, (*trace.Trace).Settled)
	traced := reported[trace.Trace](t, s.on("trace", id)...)
	require.Len(t, traced.Steps, 7)
	fails(t, 1, "has shipped", s.on("order", "cancel", id)...)
	require.Contains(t, succeeds(t, s.on("trace", id)...), "ignored: the cancel came too late")
	mermaid := succeeds(t, s.on("trace", id, "--format", "mermaid")...)
	require.Contains(t, mermaid, "billing->>fulfillment: payment.confirmed")
	require.Contains(t, fetch(t, s.Local.Manifest.ConsoleURL+"/orders/"+id), "&lt;b&gt; St")

	withTLS, _, _ := strings.Cut(s.Parts["gateway"].DatabaseURL, "?")
	fails(t, 1, "add ?sslmode=disable", "serve", "gateway", "--admin-token", "x", "--database-url", withTLS)

	// An order that is stuck beside a load is not the load's to wait for.
	testbed.Exec(t, s.DB("orders"), `
		INSERT INTO orders (id, request_digest, customer_email, shipping_address, items,
			total_cents, created_at, sweep_at)
		VALUES (gen_random_uuid(), '', '', '', '[]', 0, '3000-01-01', '3000-01-01')`)
	succeeds(t, s.on("fault", "stop", "console")...)
	fails(t, 1, "nothing to kill", s.on("fault", "kill", "console")...)
	require.Equal(t, 50, reported[load.Result](t, s.on("load", "--orders", "50", "--rate", "100")...).Subjects)
	fails(t, 1, "needs --admin-token", s.on("serve", "console", "--listen", "0.0.0.0:0")...)
	fails(t, 1, "only under `orderflow lab`", s.on("lab-process", "fire-and-forget", "127.0.0.1:0", "0")...)
}
