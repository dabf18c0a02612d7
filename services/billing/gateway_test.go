package billing

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/failure"
)

func TestOnlyARefusalOfTheOrderSpendsAnAttempt(t *testing.T) {
	for kind, statuses := range map[failure.Kind][]int{
		failure.Outage:   {401, 403, 429, 502, 504},
		failure.Answered: {400, 422, 500, 503},
	} {
		for _, status := range statuses {
			refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
			server := httptest.NewServer(http.HandlerFunc(refuse))
			_, err := HTTPGateway{URL: server.URL}.Charge(t.Context(), "key", Charge{})
			server.Close()
			require.Error(t, err)
			require.Equal(t, kind, failure.KindOf(err), status)
		}
	}
}
