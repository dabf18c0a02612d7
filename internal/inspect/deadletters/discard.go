package deadletters

import (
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
	judged := func(tables kit.Tables) bool { return tables.Service == l.Service }
	spec := l.system.Spec
	if spec == nil || !slices.ContainsFunc(l.system.Layout.Tables, judged) {
		return Needed(fmt.Sprintf("%s has not acted on this %s", l.Service, l.Type))
	}
	if spec.ParseID != nil {
		if _, err := spec.ParseID(l.Subject); err != nil {
			return nil //nolint:nilerr // it is about nothing that the system could have
		}
	}
	return l.system.Scan(ctx, []string{l.Subject}, func(id string, rows kit.States) error {
		verdict := spec.Judge(l.system.World(rows), id)
		if verdict.Exists && verdict.Outcome == "" {
			return Needed(fmt.Sprintf("%s %s is unfinished, and may need this message", spec.SubjectNoun(), id))
		}
		return kit.BadChecks(verdict.Violations)
	})
}
