package gateway

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// The payment tokens that the sandbox knows. Any other is declined.
const (
	TokenOK              = "tok_ok"
	TokenDeclined        = "tok_declined"
	TokenSlow            = "tok_slow"
	TokenFlaky           = "tok_flaky"
	TokenLostReply       = "tok_lost_reply"
	TokenLostRefundReply = "tok_lost_refund_reply"
	TokenRefundPending   = "tok_refund_pending"
	TokenRefundFails     = "tok_refund_fails"
	TokenCaptureFails    = "tok_capture_fails"
)

// Approved lists the tokens whose charges go through in the end.
var Approved = []string{
	TokenOK, TokenSlow, TokenFlaky, TokenLostReply,
	TokenLostRefundReply, TokenRefundPending, TokenRefundFails, TokenCaptureFails,
}

// Authorized is the status of money that is held, and not yet taken.
const Authorized billing.Status = "authorized"

// keyLifetime is how long an idempotency key is honoured, as at real processors.
const keyLifetime = 24 * time.Hour

// The operations.
var (
	Charging    = service.When("charge").Rule(onAccount((*Account).charge))
	Authorizing = service.When("authorize").Rule(onAccount((*Account).authorize))
	Capturing   = service.When("capture").Rule(onAccount((*Account).capture))
	Reversing   = service.When("reverse").Rule(onAccount((*Account).reverse))
)

// Operation is one of them.
type Operation = service.Request[Call, Reply]

// Ledger is the table that the rules work on.
type Ledger struct {
	Accounts service.Rows[events.OrderID, Account] `table:"ledger" subject:"order_id"`
}

// Account is one order's money.
type Account struct {
	Token string `db:"token,secret"`
	// ChargeKeys has the key of each charge or authorization that went through.
	ChargeKeys    []string  `db:"charge_keys,array"`
	KeysExpireAt  time.Time `db:"keys_expire_at"`
	AmountCents   int64     `db:"amount_cents"`
	RefundedCents int64     `db:"refunded_cents"`
	HeldCents     int64     `db:"held_cents"`
	Declined      bool      `db:"declined"`
	Uncaptured    bool      `db:"uncaptured"`
	Reversed      bool      `db:"reversed"`
	// These count only as far as a misbehaving token needs.
	ChargeCalls int `db:"charge_calls"`
	RefundCalls int `db:"refund_calls"`
}

// Call is a request to the gateway.
type Call struct {
	billing.Charge
	Key string
	Now time.Time
}

// Subject implements service.Input.
func (c Call) Subject() string { return string(c.OrderID) }

// Reply is an answer, an HTTP status with its text, or a dropped connection.
type Reply struct {
	billing.Answer
	FailsWith int
	Because   string
	Lost      bool
}

func onAccount(change func(*Account, Call) Reply) func(*Ledger, Call) (Reply, service.Outcome) {
	return func(l *Ledger, call Call) (Reply, service.Outcome) {
		was, _ := l.Accounts.Get(call.OrderID)
		account := was
		reply := change(&account, call)
		if reflect.DeepEqual(account, was) {
			return reply, service.Ignored("the ledger stays at: %s", account)
		}
		l.Accounts.Put(call.OrderID, account)
		return reply, service.Did("ledger: %s", account)
	}
}

// state is the payment as it stands. Its Status is empty if there is none.
func (a *Account) state() Reply {
	var answer billing.Answer
	switch taken := len(a.ChargeKeys) > 0 && !a.Uncaptured; {
	case a.Reversed && taken:
		answer = billing.Answer{Status: billing.Refunded, AmountCents: a.RefundedCents}
	case a.Reversed:
		answer.Status = billing.Voided
	case a.Declined:
		answer.Status = billing.Declined
	case a.Uncaptured:
		answer = billing.Answer{Status: Authorized, AmountCents: a.HeldCents}
	case taken:
		answer = billing.Answer{Status: billing.Confirmed, AmountCents: a.AmountCents}
	}
	return Reply{Answer: answer}
}

func (a *Account) charge(call Call) Reply { return a.open(call, &a.AmountCents, false) }

func (a *Account) authorize(call Call) Reply { return a.open(call, &a.HeldCents, true) }

// open takes or holds the money once. While a payment is young only its key identifies it, so a caller
// that forgets its key pays twice. Once its keys have expired it is found by its order.
func (a *Account) open(call Call, cents *int64, hold bool) Reply {
	repeated := slices.Contains(a.ChargeKeys, call.Key)
	if len(a.ChargeKeys) > 0 && call.Now.After(a.KeysExpireAt) {
		repeated = true
	}
	switch {
	case repeated || a.Reversed || a.Declined:
		return a.state()
	case !slices.Contains(Approved, call.PaymentToken):
		a.Declined = true
		return a.state()
	case call.PaymentToken == TokenFlaky && a.ChargeCalls < 2:
		a.ChargeCalls++
		return Reply{FailsWith: http.StatusServiceUnavailable, Because: "the card network is busy"}
	}
	a.Token, a.Uncaptured, a.KeysExpireAt = call.PaymentToken, hold, call.Now.Add(keyLifetime)
	a.ChargeKeys = append(slices.Clone(a.ChargeKeys), call.Key)
	*cents += call.AmountCents
	return Reply{Answer: a.state().Answer, Lost: a.Token == TokenLostReply}
}

func (a *Account) capture(Call) Reply {
	if a.Token == TokenCaptureFails {
		return failing("captures")
	}
	if a.Uncaptured && !a.Reversed {
		a.AmountCents, a.HeldCents, a.Uncaptured = a.AmountCents+a.HeldCents, 0, false
	}
	return a.state()
}

// reverse refunds a charge, releases a hold, and bars any that are still to come.
func (a *Account) reverse(Call) Reply {
	first := a.RefundCalls == 0
	switch {
	case a.Token == TokenRefundFails:
		return failing("refunds")
	case a.Token == TokenRefundPending && first:
		a.RefundCalls = 1
		return Reply{Status: billing.RefundPending}
	}
	a.RefundCalls, a.Reversed, a.RefundedCents, a.HeldCents = 1, true, a.AmountCents, 0
	return Reply{Answer: a.state().Answer, Lost: a.Token == TokenLostRefundReply && first}
}

func failing(what string) Reply {
	return Reply{
		FailsWith: http.StatusInternalServerError,
		Because:   what + " are failing until POST /refunds/repair at the gateway",
	}
}

// String sums the money up.
func (a Account) String() string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	taken := len(a.ChargeKeys) > 0 && !a.Uncaptured
	add(a.Declined, "card declined")
	add(a.Uncaptured && !a.Reversed, events.Money(a.HeldCents)+" held")
	add(a.Uncaptured && a.Reversed, "hold released")
	add(taken, events.Money(a.AmountCents)+" charged")
	add(len(a.ChargeKeys) > 1, "in more than one payment")
	add(taken && a.RefundedCents > 0, events.Money(a.RefundedCents)+" refunded")
	add(len(a.ChargeKeys) == 0 && a.Reversed, "no charge, and any later one is barred")
	return cmp.Or(strings.Join(parts, ", "), "no charge")
}
