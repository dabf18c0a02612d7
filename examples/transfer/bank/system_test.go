package bank

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/kit/kittest"
	"orderflow/shared/httpapi"

	"transfer/contract"
	"transfer/payee"
	"transfer/payer"
	"transfer/transfers"
)

var toBob = contract.Transfer{ID: "t1", From: "ada", To: "bob", Cents: 500}

func TestEverySequenceIsSafe(t *testing.T) { kittest.Verify(t, &System) }

func TestACancelThatOvertakesTheRequestStopsTheDebit(t *testing.T) {
	bank := kittest.Start(t, &System)
	bank.Hold("payer", contract.Requested{})
	bank.Do(transfers.Send, toBob)
	bank.Do(transfers.Cancel, toBob.About)
	bank.Settle() // the cancel arrives
	bank.Release()
	bank.Settle() // and then the request

	require.Equal(t, "cancelled", bank.Outcome("t1"))
	require.Empty(t, bank.Emitted[contract.Debited]())
	balance, _ := bank.Tables[payer.Books]("payer").Accounts.Get("ada")
	require.EqualValues(t, opening, balance)
}

func TestDuplicatesCreditAndNotifyOnce(t *testing.T) {
	bank := kittest.StartOnPostgres(t, &System)
	id := bank.Play("transfer")
	bank.Settle()
	bank.Duplicate(contract.Debited{})
	bank.Duplicate(contract.Credited{})
	bank.Settle()

	require.Equal(t, "booked", bank.Outcome(id))
	balance, _ := bank.Tables[payee.Books]("payee").Accounts.Get("bob")
	require.EqualValues(t, 500, balance)
	var notices string
	require.NoError(t, bank.DB("notices").QueryRow(`SELECT string_agg(message, '; ') FROM notices`).Scan(&notices))
	require.Equal(t, "ada sent you $5.00", notices)
}

func TestBadRequestsAreRefused(t *testing.T) {
	bank := kittest.Start(t, &System)
	_, err := bank.Try(transfers.Cancel, toBob.About)
	require.ErrorContains(t, err, "no such transfer")

	bank.Do(transfers.Send, toBob)
	for cents, refusal := range map[int64]string{900: "another transfer has this id", -1: "cents must be from 1"} {
		other := toBob
		other.Cents = cents
		_, err = httpapi.Call[transfers.Record](t.Context(), bank.Client("transfers"),
			httpapi.Request{Method: http.MethodPost, Path: "/transfers", Body: other})
		require.ErrorContains(t, err, refusal)
	}
	require.Len(t, bank.Emitted[contract.Requested](), 1)
}
