package test

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

const cleanOrder = `{"customer_email": "ada@example.com", "shipping_address": "1 Café St\nSpringfield", ` +
	`"items": [{"sku": "book", "quantity": 2}], "payment_token": "tok_ok"}`

// contract sends real requests, and holds each exchange against the OpenAPI document.
type contract struct {
	shop
	document *openapi3.T
	router   routers.Router
	used     map[*openapi3.Operation]bool
}

func newContract(t *testing.T) contract {
	s := open(t, testbed.Options{})
	document, err := openapi3.NewLoader().LoadFromFile(filepath.Join(testbed.Root(), "docs/contracts/openapi.yaml"))
	require.NoError(t, err)
	router, err := legacy.NewRouter(document)
	require.NoError(t, err)
	return contract{shop: s, document: document, router: router, used: map[*openapi3.Operation]bool{}}
}

// send also checks the request if documented is set: the API forgives more than the document promises.
func (c contract) send(part, line, body string, documented bool, header ...string) (int, []byte) {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, c.Parts[part].URLs[0]+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	route, params, err := c.router.FindRoute(request)
	require.NoError(c.t, err)
	options := &openapi3filter.Options{
		AuthenticationFunc:    openapi3filter.NoopAuthenticationFunc,
		IncludeResponseStatus: true,
		SkipSettingDefaults:   true,
	}
	input := &openapi3filter.RequestValidationInput{
		Request: request, Route: route, PathParams: params, Options: options,
	}
	if documented {
		c.used[route.Operation] = true
		require.NoError(c.t, openapi3filter.ValidateRequest(c.t.Context(), input))
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input,
		Status:                 response.StatusCode,
		Header:                 response.Header,
		Body:                   io.NopCloser(bytes.NewReader(answer)),
		Options:                options,
	}), "%s: %s", line, answer)
	return response.StatusCode, answer
}

func decoded[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &value, events.Format))
	return value
}

func TestEveryOperationMatchesTheOpenAPIDocument(t *testing.T) {
	c := newContract(t)
	_, answer := c.send("orders", "POST /orders", cleanOrder, true)
	id := string(decoded[orders.Order](t, answer).ID)
	refunded := string(c.place("tok_ok", "poster"))
	c.passesAudit()
	for _, call := range []struct {
		part, line, body string
		status           int
		holds            string
	}{
		{"orders", "GET /orders/" + id, "", 200, `"status":"shipped","reason":null`},
		{"orders", "GET /orders/" + strings.ToUpper(id), "", 200, `"total_cents":3998`},
		{"orders", "GET /orders/nonsense", "", 404, "UUID"},
		{"orders", "GET /orders?limit=1", "", 200, `"next_cursor":"` + refunded},
		{"orders", "GET /orders?limit=1&cursor=" + refunded, "", 200, `{"orders":[{"id":"` + id},
		{"orders", "GET /orders?status=paid", "", 200, `{"orders":[]}`},
		{"orders", "POST /orders/" + id + "/cancel", "", 409, "has shipped"},
		{"orders", "POST /orders/" + refunded + "/cancel", "", 202, `"reason":"out_of_stock"`},
		{"orders", "PUT /products/%20T%C3%89%201", `{"name": "Tea", "price_cents": 5}`, 200, `"sku":"té 1"`},
		{"orders", "GET /products", "", 200, `"sku":"té 1"`},
		{"fulfillment", "PUT /stock/Poster", `{"available": 5}`, 200, `"available":5`},
		{"fulfillment", "GET /stock/poster", "", 200, `"available":5`},
		{"fulfillment", "GET /stock/nothing", "", 404, "never been stocked"},
		{"fulfillment", "GET /shipments?order_id=" + id, "", 200, `"quantity":2`},
		{"fulfillment", "GET /shipments?order_id=" + refunded, "", 200, `[]`},
		{"billing", "GET /payments?order_id=" + refunded, "", 200, `"status":"refunded"`},
		{"notifications", "GET /notifications?order_id=" + id, "", 200, `1 Café St`},
		{"gateway", "GET /charges", "", 200, `"refunded_cents":900`},
		{"gateway", "POST /refunds/repair", "", 200, `"repaired":0`},
		{"billing", "GET /healthz", "", 200, "ok"},
		{"billing", "GET /readyz", "", 200, `"ready":true`},
		{"orders", "GET /metrics", "", 200,
			`orderflow_orders_total{reason="out_of_stock",service="orders",status="cancelled"} 1`},
	} {
		status, answer := c.send(call.part, call.line, call.body, true)
		require.Equal(t, call.status, status, call.line)
		require.Contains(t, string(answer), call.holds)
	}
	for path, item := range c.document.Paths.Map() {
		for method, operation := range item.Operations() {
			require.True(t, c.used[operation], "%s %s is documented and not tried", method, path)
		}
	}
	c.passesAudit()
}

func TestInput(t *testing.T) {
	c := newContract(t)
	with := func(old, new string) string { return strings.Replace(cleanOrder, old, new, 1) }
	for body, want := range map[string]struct {
		status int
		names  string
	}{
		``: {400, "empty"}, `[]`: {400, "the body must be an object, not an array"},
		`{`: {400, "not valid JSON"}, `null`: {422, "customer_email"},
		cleanOrder + `{}`:                                {400, "after top-level value"},
		cleanOrder + strings.Repeat(" ", 70_000):         {413, "65536"},
		with(`"items"`, `"itemz"`):                       {400, "itemz"},
		with(`Café`, "Caf\xe9"):                          {400, "UTF-8"},
		with(`Café`, `\u0000`):                           {422, "shipping_address"},
		with(`Café`, `\u001b[31m`):                       {422, "shipping_address"},
		with(`Café`, strings.Repeat("é", 1000)):          {422, "1000 characters"},
		with(`ada@example.com`, `a@b.c\r\nBcc: d@e.f`):   {422, "customer_email"},
		with(`ada@example.com`, `Ada <a@b.c>`):           {422, "customer_email"},
		with(`book`, `unicorn`):                          {422, `items[0].sku "unicorn" is not a product`},
		with(`2}`, `0}`):                                 {422, "items[0].quantity"},
		with(`2}`, `9223372036854775807}`):               {422, "items[0].quantity"},
		with(`2}`, `1e99}`):                              {400, "whole number"},
		with(`2}`, `2.5}`):                               {400, "whole number"},
		with(`2}`, `"2"}`):                               {400, "items[0].quantity must be a whole number"},
		with(`2}`, `2, "colour": "red"}`):                {400, "items[0].colour is an unknown field"},
		with(`2}`, `2, "Quantity": 3}`):                  {400, "items[0].Quantity is given twice"},
		with(`2}`, `9999}, {"sku":"BOOK","quantity":2}`): {422, "items[1].quantity must be from 1 to 10000"},
		with(`2}`, `1}, {"sku":"book","quantity":1}, {"sku":"x","quantity":1}`): {422, "items[2].sku"},
		with(`{"sku": "book", "quantity": 2}`, ``):                              {422, "items"},
		with(`tok_ok`, ` `): {422, "payment_token"},
	} {
		status, answer := c.send("orders", "POST /orders", body, false)
		require.Equal(t, want.status, status, "%.200s", body)
		require.Contains(t, decoded[httpapi.Problem](t, answer).Detail, want.names)
	}
	status, _ := c.send("orders", "POST /orders", cleanOrder, false,
		"Content-Type", "application/x-www-form-urlencoded")
	require.Equal(t, 415, status)
	for _, line := range []string{
		"GET /orders?limit=0", "GET /orders?status=lost", "GET /orders?cursor=%00",
		"PUT /products/%00", "PUT /products/x",
	} {
		status, _ := c.send("orders", line, `{"name": "no price"}`, false)
		require.Contains(t, []int{400, 422}, status, line)
	}
	require.Zero(t, c.passesAudit().Subjects)

	// With one key, only what counts as the same order is accepted.
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(cleanOrder)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	var racing sync.WaitGroup
	for _, body := range []string{
		cleanOrder,
		"\ufeff" + cleanOrder + "\r\n",
		wide,
		with(`"book"`, `" Book "`),
		with("book", "ｂｏｏｋ"),
		with("2}", "2.0}"),
		with(`\n`, `\r\n`),
		with("é", `e\u0301`),
		with("ada@example.com", " Ada@Example.COM "),
		with(`"items"`, `"Items"`),
		with(`2}`, `1}, {"sku": "book", "quantity": 1}`),
	} {
		racing.Go(func() {
			status, answer := c.send("orders", "POST /orders", body, false,
				"Idempotency-Key", "k", "Content-Type", "Application/JSON; charset=utf-8")
			assert.Equal(t, 201, status, "%s", answer)
		})
	}
	racing.Wait()
	status, _ = c.send("orders", "POST /orders", with("2}", "3}"), false, "Idempotency-Key", "k")
	require.Equal(t, 422, status)
	status, _ = c.send("orders", "POST /orders", cleanOrder, false, "Idempotency-Key", `"k"`)
	require.Equal(t, 201, status)
	require.Equal(t, 1, c.passesAudit().Subjects)
}
