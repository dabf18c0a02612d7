package deadletters

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"slices"

	"orderflow/kit"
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
	if l.Subject == "" || l.system.Topology().Subscribers(l.Type) == nil {
		return nil
	}
	closed, err := l.isClosed(ctx)
	if err == nil && !closed {
		return Needed(fmt.Sprintf("%s has not acted on this %s, and %s %s may need it",
			l.Service, l.Type, l.system.Noun(), l.Subject))
	}
	return err
}

// isClosed asks the System whether the subject is past needing any message. Its word does not cover a service whose
// tables it cannot read.
func (l Letter) isClosed(ctx context.Context) (bool, error) {
	spec, layout := l.system.Spec, l.system.Layout
	if spec != nil && spec.ParseID != nil {
		if _, err := spec.ParseID(l.Subject); err != nil {
			return true, nil //nolint:nilerr // it is about nothing that the system could have
		}
	}
	if !slices.ContainsFunc(layout.Tables, func(tables kit.Tables) bool { return tables.Service == l.Service }) {
		return false, nil
	}
	rows, failures := l.system.Rows(ctx, l.Subject)
	if err := cmp.Or(failures...); err != nil {
		return false, err
	}
	return spec.Description(l.system.World(rows), l.Subject).Closed, nil
}
