package httpapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/failure"
)

// Transport keeps enough connections for hundreds of calls at a time.
var Transport http.RoundTripper = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	MaxIdleConnsPerHost: MaxInFlight,
	IdleConnTimeout:     time.Minute,
	DisableCompression:  true,
}

// Client calls a JSON API.
type Client struct {
	URL   string
	Token string
	// Via replaces Transport, if set.
	Via http.RoundTripper
}

// Request is one call. Body, if any, is sent as JSON.
type Request struct {
	Method, Path   string
	IdempotencyKey string
	Body           any
}

// Call returns the answer decoded as a T. A refusal is a *Problem, and no answer is an outage. If T is
// jsontext.Value, it gets the body unchecked, which may be empty.
func Call[T any](ctx context.Context, c Client, r Request) (answer T, _ error) {
	var body io.Reader
	if r.Body != nil {
		text, err := json.Marshal(r.Body, events.Format)
		if err != nil {
			return answer, err
		}
		body = bytes.NewReader(text)
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, body)
	if err != nil {
		return answer, err
	}
	request.GetBody = nil // retrying is the caller's decision, not net/http's
	request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	if c.Token != "" {
		request.Header.Set(echo.HeaderAuthorization, "Bearer "+c.Token)
	}
	if r.IdempotencyKey != "" {
		request.Header.Set("Idempotency-Key", r.IdempotencyKey)
	}
	via := c.Via
	if via == nil {
		via = Transport
	}
	var text []byte
	response, err := via.RoundTrip(request)
	if err == nil {
		text, err = io.ReadAll(response.Body)
		err = errors.Join(err, response.Body.Close())
	}
	if err != nil {
		return answer, failure.AsOutage(fmt.Errorf("no answer from %s: %w", request.URL.Host, err))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		problem := Refuse(response.StatusCode, "%s answered %s", request.URL.Host, response.Status)
		_ = json.Unmarshal(text, problem, events.Format) // otherwise the status must do
		problem.Status, problem.Body = response.StatusCode, text
		problem.RetryAfter = retryAfter(response.Header.Get(echo.HeaderRetryAfter))
		return answer, problem
	}
	if raw, wantsRaw := any(&answer).(*jsontext.Value); wantsRaw {
		*raw = text
		return answer, nil
	}
	return answer, json.Unmarshal(text, &answer, events.Format)
}

// retryAfter reads the header in either of its forms: seconds, or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

// HasStatus says whether err is a refusal with this status.
func HasStatus(err error, status int) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Status == status
}
