package events_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

const id = "0198a5d2-7c1e-7a3b-9f10-4c2d8e6b5a01"

var refund = events.PaymentRefunded{Cancellation: events.Cancel(id, events.ReasonDeadline), AmountCents: 900}

func reads(t *testing.T, body []byte) {
	t.Helper()
	envelope, err := events.Open(body)
	require.NoError(t, err, "%s", body)
	got, err := events.DataOf[events.PaymentRefunded](envelope)
	require.NoError(t, err, "%s", body)
	require.Equal(t, refund, got)
}

func TestWeReadWhatTheGoSDKWrites(t *testing.T) {
	text, _ := json.Marshal(refund)
	for _, set := range []func(*cloudevents.Event) error{
		func(e *cloudevents.Event) error { return e.SetData(cloudevents.ApplicationJSON, refund) },
		func(e *cloudevents.Event) error { return e.SetData(cloudevents.ApplicationJSON, text) }, // as data_base64
		func(e *cloudevents.Event) error { return e.SetData(cloudevents.TextPlain, string(text)) },
	} {
		event := cloudevents.New()
		event.SetID("1")
		event.SetSource("https://example.com/billing")
		event.SetType(refund.Type())
		event.SetExtension("causationid", 7)
		require.NoError(t, set(&event))
		body, err := json.Marshal(event)
		require.NoError(t, err)
		reads(t, body)
	}
}

func TestTheGoSDKReadsWhatWeWrite(t *testing.T) {
	envelope := events.Wrap("1", "billing", refund)
	envelope.CausationID, envelope.TraceState = "0", "a=b"
	body, _ := json.Marshal(envelope)
	var event cloudevents.Event
	require.NoError(t, json.Unmarshal(body, &event))
	require.NoError(t, event.Validate())
	var got events.PaymentRefunded
	require.NoError(t, event.DataAs(&got))
	require.Equal(t, refund, got)
	require.Equal(t, "0", event.Extensions()["causationid"])
}

func TestOtherFormsThatTheJSONFormatAllows(t *testing.T) {
	const usual = `{"specversion":"1.0","id":"1","source":"/a","type":"payment.refunded",` +
		`"data":{"order_id":"` + id + `","reason":"deadline","amount_cents":900}}`
	for _, attributes := range []string{
		`"subject":null,"time":null,"dataschema":null,"traceparent":null`, `"time":"2016-12-31t23:59:60.5z"`,
		`"datacontenttype":"application/vnd.x+json; charset=utf-8"`, `"flag":true,"count":-5`,
	} {
		reads(t, []byte("{"+attributes+","+usual[1:]))
	}
	for _, number := range []string{"900.0", "9e2", "9.00E+2"} {
		reads(t, []byte(strings.Replace(usual, "900", number, 1)))
	}
	for _, number := range []string{`"900.0"`, "900.5", "1e99", "1e999999999", "0900.0"} {
		envelope, err := events.Open([]byte(strings.Replace(usual, "900", number, 1)))
		if err == nil {
			_, err = events.DataOf[events.PaymentRefunded](envelope)
		}
		require.Error(t, err, number)
	}
}
