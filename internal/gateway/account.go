package gateway

import (
	"net/http"
	"slices"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// The payment tokens that the sandbox knows. Any other is declined.
const (
	TokenOK              = "tok_ok"
	TokenDeclined        = "tok_declined"
	TokenSlow            = "tok_slow"
	TokenFlaky           = "tok_flaky"
	TokenLostReply       = "tok_lost_reply"
	TokenLostRefundReply = "tok_lost_refund_reply"
	TokenRefundFails     = "tok_refund_fails"
)

// Approved lists the tokens whose charges go through in the end.
var Approved = []string{TokenOK, TokenSlow, TokenFlaky, TokenLostReply, TokenLostRefundReply, TokenRefundFails}

// account is one order's row of the ledger.
type account struct {
	OrderID       events.OrderID `json:"order_id"`
	Token         string         `json:"token"`
	ChargeKeys    []string       `json:"charge_keys"`
	AmountCents   int64          `json:"amount_cents"`
	RefundedCents int64          `json:"refunded_cents"`
	Reversed      bool           `json:"reversed"`
	ChargeCalls   int            `json:"charge_calls"`
	RefundCalls   int            `json:"refund_calls"`
}

// reply is an answer, a refusal, or a dropped connection.
type reply struct {
	billing.Answer
	refusal error
	lost    bool
}

// charge takes the money once for each key: a caller that forgets its key pays twice, as at a real processor.
func (a *account) charge(key string, charge billing.Charge) reply {
	confirmed := billing.Answer{Status: billing.Confirmed, AmountCents: charge.AmountCents}
	a.ChargeCalls++
	switch {
	case slices.Contains(a.ChargeKeys, key):
		return reply{Answer: confirmed}
	case !slices.Contains(Approved, charge.PaymentToken):
		return reply{Answer: billing.Answer{Status: billing.Declined}}
	case a.Reversed:
		return reply{Answer: billing.Answer{Status: billing.Voided}}
	case charge.PaymentToken == TokenFlaky && a.ChargeCalls <= 2:
		return reply{refusal: httpapi.Refuse(http.StatusServiceUnavailable, "the card network is busy")}
	}
	a.Token = charge.PaymentToken
	a.ChargeKeys = append(a.ChargeKeys, key)
	a.AmountCents += charge.AmountCents
	return reply{Answer: confirmed, lost: a.Token == TokenLostReply}
}

func (a *account) reverse() reply {
	if a.Token == TokenRefundFails {
		refusal := httpapi.Refuse(http.StatusInternalServerError,
			"refunds are failing until POST /refunds/repair at the gateway")
		return reply{refusal: refusal}
	}
	a.RefundCalls++
	a.Reversed, a.RefundedCents = true, a.AmountCents
	if len(a.ChargeKeys) == 0 {
		return reply{Answer: billing.Answer{Status: billing.Voided}}
	}
	return reply{
		Answer: billing.Answer{Status: billing.Refunded, AmountCents: a.RefundedCents},
		lost:   a.Token == TokenLostRefundReply && a.RefundCalls == 1,
	}
}
