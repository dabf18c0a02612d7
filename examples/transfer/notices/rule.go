package notices

import (
	"orderflow/shared/events"
	"orderflow/shared/service"

	"transfer/contract"
)

var NotifyRule = service.Rule("notify", (*Board).notify) // it can take the plain handler's place

type Board struct {
	Notices service.AppendOnly[Notice] `table:"notices"`
}

type Notice struct {
	Account string `db:"account"`
	Message string `db:"message"`
}

func (b *Board) notify(e contract.Credited) service.Outcome {
	b.Notices.Append(Notice{e.To, e.From + " sent you " + events.Money(e.Cents)})
	return service.Did("left a notice for %s", e.To)
}
