package test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/testbed"
)

// sink keeps the bodies that are posted to it.
func sink(t *testing.T) (url string, bodies func() [][]byte) {
	var mu sync.Mutex
	var received [][]byte
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		mu.Lock()
		defer mu.Unlock()
		received = append(received, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() [][]byte {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(received)
	}
}

func TestRefundedOrderIsOneConnectedTrace(t *testing.T) {
	const traceID, caller = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	url, exports := sink(t)
	s := open(t, testbed.Options{Settings: quickRetries, Environment: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + url}})
	request, err := http.NewRequest(http.MethodPost, s.Parts["orders"].URLs[0]+"/orders",
		strings.NewReader(strings.NewReplacer("book", "poster", "tok_ok", "tok_flaky").Replace(cleanOrder)))
	require.NoError(t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"},
		"Tracestate":   {"vendor=kept"},
		"Traceparent":  {"00-" + traceID + "-" + caller + "-01"},
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, 1, s.passesAudit().Outcomes["cancelled"])
	s.Local.Stop() // flushes

	parents, names := map[string]string{}, map[string]int{}
	for _, body := range exports() {
		var export collector.ExportTraceServiceRequest
		require.NoError(t, proto.Unmarshal(body, &export))
		for _, resource := range export.GetResourceSpans() {
			service := resource.GetResource().GetAttributes()[0].GetValue().GetStringValue()
			for _, span := range resource.GetScopeSpans()[0].GetSpans() {
				require.Equal(t, traceID, hex.EncodeToString(span.GetTraceId()), span.GetName())
				require.Equal(t, "vendor=kept", span.GetTraceState(), span.GetName())
				parents[hex.EncodeToString(span.GetSpanId())] = hex.EncodeToString(span.GetParentSpanId())
				names[service+": "+span.GetName()]++
			}
		}
	}
	for span, parent := range parents {
		require.True(t, parent == caller || parents[parent] != "", "the parent of %s is missing", span)
	}
	for _, name := range []string{
		"orders: POST /orders", "orders: send order.created", "billing: POST /charges", "gateway: POST /reversals",
		"fulfillment: process payment.confirmed", "orders: process payment.refunded",
		"notifications: process order.cancelled",
	} {
		require.Positive(t, names[name], "%s in %v", name, names)
	}
	require.Equal(t, 3, names["billing: process order.created"], "the retries are in it")
}

func TestPropagatorsAreChosenAndARefusalIsNoError(t *testing.T) {
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	url, exports := sink(t)
	s := open(t, testbed.Options{Environment: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + url, "OTEL_PROPAGATORS=b3"}})
	request, err := http.NewRequest(http.MethodGet, s.Parts["orders"].URLs[0]+"/orders/nonsense", nil)
	require.NoError(t, err)
	request.Header.Set("b3", traceID+"-b7ad6b7169203331-1")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	s.Local.Stop() // flushes

	var export collector.ExportTraceServiceRequest
	require.NoError(t, proto.Unmarshal(exports()[0], &export))
	span := export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0]
	require.Equal(t, traceID, hex.EncodeToString(span.GetTraceId()))
	require.Zero(t, span.GetStatus().GetCode())
}

func TestForeignMessagesReachSentryAndAddNoSeries(t *testing.T) {
	url, reports := sink(t)
	s := open(t, testbed.Options{Environment: []string{"SENTRY_DSN=" + strings.Replace(url, "//", "//key@", 1) + "/1"}})
	const id = "0198a5d2-7c1e-7000-8000-000000000001"
	for _, body := range []string{
		`{"specversion": "1.0", "id": "1", "type": "made.up", "subject": "x", "data": {}}`,
		`{"specversion": "1.0", "id": "2", "type": "order.created", "subject": "` + id + `", "data": {
			"order_id": "` + id + `", "customer_email": "a@b.c", "shipping_address": "x",
			"items": [{"sku": "book", "quantity": 1}], "total_cents": -5, "payment_token": "tok_ok"}}`,
	} {
		message := amqp.Publishing{Body: []byte(body)}
		require.NoError(t, s.channel().Publish(s.Topology().Exchange, "order.created", false, false, message))
	}
	testbed.Eventually(t, "both are reported", func() bool { return len(reports()) == 2 })
	require.Contains(t, string(slices.Concat(reports()...)), "data.total_cents must be from 0")
	testbed.Until(t, s.DB("billing"), `SELECT count(dead_at) = 2 FROM outbox`)
	metrics := fetch(t, s.Parts["billing"].URLs[0]+"/metrics")
	require.Contains(t, metrics, `orderflow_dead_letters{service="billing"} 2`)
	require.NotContains(t, metrics, "made.up")

	for _, letter := range reported[[]deadletters.Letter](t, s.on("dlq", "list")...) {
		for _, format := range [][]string{nil, {"--json"}} {
			require.NotContains(t, succeeds(t, append(s.on("dlq", "show", letter.ID), format...)...), "tok_ok")
		}
		require.NotContains(t, string(reported[deadletters.Letter](t, s.on("dlq", "show", letter.ID)...).Raw), "tok_ok")
		succeeds(t, s.on("dlq", "discard", letter.ID)...)
	}
	s.ships()
	s.passesAudit()
}
