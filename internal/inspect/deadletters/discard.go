package deadletters

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// Needed is the refusal to discard a message without force. It says what may be lost.
type Needed string

func (n Needed) Error() string { return string(n) + ": replay it, or discard it with --force" }

// Discard deletes the message, and notes that in the journal. If anything may still need it, that takes force.
func (l Letter) Discard(ctx context.Context, force bool) error {
	if !force && !l.DeadAt.IsZero() {
		if err := l.checkUnneeded(ctx); err != nil {
			return err
		}
	}
	return postgres.InTx(ctx, l.system.DB(l.Service), func(tx *sql.Tx) error {
		if deleted, err := outbox.Discard(ctx, tx, l.seq); err != nil {
			return err
		} else if !deleted {
			return httpapi.Refuse(http.StatusConflict, "%s has been replayed, and is a dead letter no more", l.ID)
		}
		l.head.Subject = l.Subject
		return journal.Write(ctx, tx, []journal.Entry{{Cause: l.head, Step: l.Side, Effect: journal.Discarded}})
	})
}

func (l Letter) checkUnneeded(ctx context.Context) error {
	if l.Side == Publish {
		return Needed(fmt.Sprintf("this is the only copy of %s, and its subscribers may not have had it", l.Type))
	}
	if l.system.Saga == nil {
		if l.Subject != "" && l.system.Topology().Subscribers(l.Type) != nil {
			return Needed(fmt.Sprintf("%s has not acted on this %s", l.Service, l.Type))
		}
		return nil
	}
	id := events.OrderID(l.Subject)
	if (events.About{OrderID: id}).Validate() != nil {
		return nil //nolint:nilerr // it is about no order
	}
	facts, err := l.system.FactsOf(ctx, id)
	if err == nil && facts.Order.Status != "" && (!facts.Finished() || !l.system.Saga.Judges(l.Service)) {
		return Needed(fmt.Sprintf("order %s (%s) may need this message to finish or to get its e-mail",
			id, facts.Order.Status))
	}
	return err
}
