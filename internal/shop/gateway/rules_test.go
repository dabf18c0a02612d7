package gateway

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/services/billing"
)

func TestEveryCallAnswersWithThePaymentAsItStands(t *testing.T) {
	type step struct {
		change func(*Account, Call) Reply
		key    string
		day    int
		want   billing.Status
	}
	charge, reverse := (*Account).charge, (*Account).reverse
	authorize, capture := (*Account).authorize, (*Account).capture
	for _, story := range []struct {
		token, ledger string
		steps         []step
	}{
		{TokenOK, "$9.00 charged, $9.00 refunded", []step{
			{charge, "k", 0, "confirmed"}, {charge, "k", 0, "confirmed"}, {reverse, "", 0, "refunded"},
			{charge, "k", 0, "refunded"}, {charge, "k", 9, "refunded"}}},
		{TokenOK, "$9.00 charged", []step{ // replayed when the key has expired
			{charge, "k", 0, "confirmed"}, {charge, "k", 9, "confirmed"}, {charge, "other", 9, "confirmed"}}},
		{TokenOK, "$18.00 charged, in more than one payment", []step{
			{charge, "k", 0, "confirmed"}, {charge, "forgotten", 0, "confirmed"}}},
		{TokenOK, "no charge, and any later one is barred",
			[]step{{reverse, "", 0, "voided"}, {charge, "k", 0, "voided"}}},
		{TokenDeclined, "card declined", []step{{charge, "k", 0, "declined"}, {charge, "k", 9, "declined"}}},
		{TokenRefundPending, "$9.00 charged, $9.00 refunded", []step{
			{charge, "k", 0, "confirmed"}, {reverse, "", 0, "refund_pending"}, {reverse, "", 0, "refunded"}}},
		{TokenOK, "$9.00 charged", []step{
			{authorize, "k", 0, "authorized"}, {capture, "", 0, "confirmed"}, {capture, "", 0, "confirmed"},
			{authorize, "k", 0, "confirmed"}}},
		{TokenOK, "hold released", []step{
			{authorize, "k", 0, "authorized"}, {reverse, "", 0, "voided"}, {capture, "", 0, "voided"}}},
	} {
		var account Account
		for i, s := range story.steps {
			call := Call{
				billing.Charge{AmountCents: 900, PaymentToken: story.token},
				s.key,
				time.Time{}.AddDate(0, 0, s.day),
			}
			require.Equal(t, s.want, s.change(&account, call).Status, "%s, step %d", story.ledger, i)
		}
		require.Equal(t, story.ledger, account.String())
	}
}
