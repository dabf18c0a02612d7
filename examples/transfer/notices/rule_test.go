package notices

import (
	"testing"

	"github.com/stretchr/testify/require"

	"transfer/contract"
)

func TestTheRuleLeavesANotice(t *testing.T) {
	var board Board
	_, err := NotifyRule.Try(t.Context(), &board, contract.Credited{ID: "t1", From: "ada", To: "bob", Cents: 500})
	require.NoError(t, err)
	require.Equal(t, []Notice{{"bob", "ada sent you $5.00"}}, board.Notices.All())
}
