package term

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestColumnsStayAlignedPastAShortRow(t *testing.T) {
	var out strings.Builder
	Table(&out, []string{"name", "queued", "url"}, []string{"broker"}, []string{"gateway", "", "here"})
	require.Equal(t, "name     queued  url\nbroker\ngateway          here\n", out.String())
}
