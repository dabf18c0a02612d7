package credits

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/signup/contract"
)

// guide: ruletest

func TestTheRuleCreditsTheUser(t *testing.T) {
	var balances Balances
	outcome, err := WelcomeRule.Try(t.Context(), &balances, contract.SignedUp{User: "ada"})
	require.NoError(t, err)
	require.Equal(t, "credited $5.00", outcome.String())
	cents, _ := balances.Cents.Get("ada")
	require.EqualValues(t, 500, cents)
}
