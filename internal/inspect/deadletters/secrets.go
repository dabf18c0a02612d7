package deadletters

import "regexp"

var (
	// A pattern, and no parser, because a dead letter need not be JSON. The data may be inside a string.
	token = regexp.MustCompile(
		`(?i)("payment_token"\s*:\s*")(?:[^"\\]|\\.)*|(\\"payment_token\\"\s*:\s*\\")[^"\\]*`)
	encodedBytes = regexp.MustCompile(`(?i)("data_base64"\s*:\s*")[^"]*`)
)

// WithoutSecrets hides payment tokens in a message or its data, and data in base64, which may hold one.
func WithoutSecrets(text []byte) []byte {
	return encodedBytes.ReplaceAll(token.ReplaceAll(text, []byte("${1}${2}(hidden)")), []byte("${1}(hidden)"))
}
