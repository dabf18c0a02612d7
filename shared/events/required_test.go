package events_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

type posting struct {
	Cents int64 `json:"cents"`
	Memo  *struct {
		Text string `json:"text"`
	} `json:"memo"`
}

type audited struct {
	By string `json:"by"`
}

type booked struct {
	audited
	Account  string             `json:"account"`
	Postings []posting          `json:"postings"`
	ByTax    map[string]posting `json:"by_tax"`
	At       time.Time          `json:"at"`
	Took     time.Duration
	Fee      int64  `json:"fee,omitempty"`
	Rounding int64  `json:"rounding,omitzero"`
	Local    string `json:"-"`
}

func (booked) Type() string      { return "booked" }
func (b booked) Subject() string { return b.Account }
func (booked) Validate() error   { return nil }

const whole = `{"by":"ada","account":"a","postings":[{"cents":0},{"cents":5,"memo":{"text":""}}],` +
	`"by_tax":{"vat":{"cents":1}},"at":"2027-01-02T10:00:00Z","Took":7}`

func decodeChanged(old, changed string) (booked, error) {
	return events.DataOf[booked](events.Received{Data: []byte(strings.Replace(whole, old, changed, 1))})
}

func TestAFieldThatTheMessageLacksIsNamed(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{`"by"`, `"author"`, "data.by is missing"},
		{`"cents":5`, `"amount":5`, "data.postings[1].cents is missing"},
		{`"cents":5`, `"cents":null`, "data.postings[1].cents must not be null"},
		{`{"cents":0}`, `null`, "data.postings[0] must not be null"},
		{`"text"`, `"note"`, "data.postings[1].memo.text is missing"},
		{`{"cents":1}`, `{}`, "data.by_tax.vat.cents is missing"},
		{`"by_tax"`, `"bytax"`, "data.by_tax is missing"},
		{`"postings"`, `"lines"`, "data.postings is missing"},
		{`"2027-01-02T10:00:00Z"`, `null`, "data.at must not be null"},
		{`"Took"`, `"Lasted"`, "data.Took is missing"},
		{`"cents":5`, `"cents":"5"`, "data.postings[1].cents must be a whole number that fits int64, not a string"},
		{`"cents":5`, `"cents":5,"CENTS":6`, "data.postings[1].CENTS is given twice"},
		{whole, `null`, "data.by is missing"},
	} {
		_, err := decodeChanged(c.old, c.changed)
		require.EqualError(t, err, c.want)
	}
}

func TestOptionalFieldsOtherLetterCaseAndNewFieldsAreAccepted(t *testing.T) {
	want, err := decodeChanged("", "")
	require.NoError(t, err)
	require.EqualValues(t, 5, want.Postings[1].Cents)
	for old, changed := range map[string]string{
		`"cents":5`: `"Cents":5.0`, `"by"`: `"added":{"cents":null},"BY"`, `"at"`: `"fee":null,"at"`,
		`{"cents":0}`: `{"cents":0,"memo":null}`,
	} {
		got, err := decodeChanged(old, changed)
		require.NoError(t, err, changed)
		require.Equal(t, want, got)
	}
}

// These values are stored, so they are the ones that the first release wrote.
func TestStoredFormsStayAsReleased(t *testing.T) {
	text, err := json.Marshal(booked{Account: "a&b <\u2028>", Took: time.Second}, events.Format)
	require.NoError(t, err)
	require.Equal(t, `{"by":"","account":"a\u0026b \u003c\u2028\u003e","postings":null,"by_tax":null,`+
		`"at":"0001-01-01T00:00:00Z","Took":1000000000}`, string(text))
	_, err = events.DataOf[booked](events.Received{Data: text})
	require.NoError(t, err)
	require.Equal(t, "68542efc-57ed-5824-b5ee-f8f75e59138d", events.DerivedID(id))
}

type (
	tick  struct{}
	price struct{ Cents int64 }
	sale  struct {
		tick
		Amount price
	}
)

func (tick) Type() string    { return "tick" }
func (tick) Subject() string { return "clock" }
func (tick) Validate() error { return nil }

func (p price) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `{"Cents":%d}`, p.Cents), nil }

func TestNoDataIsNoFieldsAndAMarshalerIsStillChecked(t *testing.T) {
	_, err := events.DataOf[tick](events.Received{Data: []byte("null")})
	require.NoError(t, err)
	_, err = events.DataOf[sale](events.Received{Data: []byte(`{"Amount":{"value":500}}`)})
	require.EqualError(t, err, "data.Amount.Cents is missing")
}
