package transfers

import (
	"net/http"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"

	"transfer/contract"
)

// Book is the table that the rules work on.
type Book struct {
	Transfers service.Rows[string, Record] `table:"transfers" subject:"id"`
}

// Record is a transfer as it was requested, and how far it has come.
type Record struct {
	From   string `db:"payer" json:"from"`
	To     string `db:"payee" json:"to"`
	Cents  int64  `db:"cents" json:"cents"`
	Status Status `db:"status" json:"status"`
}

// Status is Pending, and then one of the others for good.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Booked    Status = "booked"
	Declined  Status = "declined"
	Cancelled Status = "cancelled"
	Returned  Status = "returned"
)

// send is safe to repeat, because the sender chooses the id.
func (b *Book) send(t contract.Transfer) (Record, service.Outcome) {
	earlier, exists := b.Transfers.Get(t.ID)
	if exists && earlier != (Record{t.From, t.To, t.Cents, earlier.Status}) {
		return Record{}, service.Refused(httpapi.Refuse(http.StatusConflict, "another transfer has this id"))
	}
	if exists {
		return earlier, service.Ignored("the transfer is already stored")
	}
	record := Record{t.From, t.To, t.Cents, Pending}
	b.Transfers.Put(t.ID, record)
	return record, service.Did("stored the transfer of %s", events.Money(t.Cents)).Emit(contract.Requested{Transfer: t})
}

// cancel only asks. The payer's bank decides whether that is in time.
func (b *Book) cancel(about contract.About) (Record, service.Outcome) {
	record, exists := b.Transfers.Get(about.ID)
	if !exists {
		return Record{}, service.Refused(httpapi.Refuse(http.StatusNotFound, "there is no such transfer"))
	}
	return record, service.Ignored("only the payer's bank can stop it").Emit(contract.CancelRequested{About: about})
}

// end returns the rule by which an event gives a transfer its final status.
func end[E events.Event](status Status) func(*Book, E) service.Outcome {
	return func(b *Book, e E) service.Outcome {
		record, _ := b.Transfers.Get(e.Subject())
		record.Status = status
		b.Transfers.Put(e.Subject(), record)
		return service.Did("the transfer is %s", status)
	}
}
