package deadletters

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFieldsThatAreNamedLikeSecretsAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		`{"payment_token": "a\"b", "tokens_left": "3"}`: `{"payment_token": "(hidden)", "tokens_left": "3"}`,
		`{"cardToken":"x","Password":"y"}`:              `{"cardToken":"(hidden)","Password":"(hidden)"}`,
		`{"data":"{\"client_secret\":\"x\"}"}`:          `{"data":"{\"client_secret\":\"(hidden)\"}"}`,
	} {
		require.Equal(t, want, string(WithoutSecrets([]byte(text))))
	}
}
