package deadletters

import "regexp"

const secretName = `[\w-]*(?:token|secret|password)`

var (
	// A pattern, and no parser, because a dead letter need not be JSON. The data may be inside a string.
	token = regexp.MustCompile(
		`(?i)("` + secretName + `"\s*:\s*")(?:[^"\\]|\\.)*|(\\"` + secretName + `\\"\s*:\s*\\")[^"\\]*`)
	encodedBytes = regexp.MustCompile(`(?i)("data_base64"\s*:\s*")[^"]*`)
)

// WithoutSecrets hides, in a message or its data, the text of each field whose name ends in token, secret or password.
// It also hides data in base64, which may hold one.
func WithoutSecrets(text []byte) []byte {
	return encodedBytes.ReplaceAll(token.ReplaceAll(text, []byte("${1}${2}(hidden)")), []byte("${1}(hidden)"))
}
