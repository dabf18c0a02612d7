package billing

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/shared/failure"
)

func refusal(t *testing.T, status int, retryAfter string) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	}))
	defer server.Close()
	_, err := HTTPGateway{URL: server.URL}.Charge(t.Context(), "key", Charge{})
	require.Error(t, err)
	return err
}

func TestOnlyARefusalOfTheOrderSpendsAnAttempt(t *testing.T) {
	for kind, statuses := range map[failure.Kind][]int{
		failure.Outage:    {401, 403, 407, 502, 504},
		failure.Later:     {408, 409, 425, 429, 503},
		failure.Retryable: {400, 422, 500},
	} {
		for _, status := range statuses {
			require.Equal(t, kind, failure.KindOf(refusal(t, status, "")), status)
		}
	}
}

func TestRetryAfterIsHonouredInBothForms(t *testing.T) {
	require.Equal(t, 2*time.Minute, failure.Wait(refusal(t, 503, "120")))
	date := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	require.InDelta(t, 3600, failure.Wait(refusal(t, 429, date)).Seconds(), 60)
}
