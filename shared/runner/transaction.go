package runner

import (
	"context"
	"database/sql"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// transaction is what the whole project is about: the inbox rows, the business rows and the outbox rows
// commit together, or none does.
//
// For a plain handler the group is one message, and steps 2 and 4 do nothing, since it runs its own SQL
// in step 3. For rules it is the messages and requests that were waiting: just one, unless the service is busy.
func (s *store) transaction(ctx context.Context, db *sql.DB, group []job) error {
	return postgres.InTx(ctx, db, func(tx *sql.Tx) error {
		// 1. Claim the messages in the inbox. Watermill's Deduplicator drops the copies.
		deduplicated, err := inbox.Claim(ctx, tx, inboxKeys(group))
		if err != nil {
			return err
		}
		var fresh []*service.Work
		for _, j := range group {
			j.Outcome, j.Duplicate = service.Outcome{}, true
			admit := func(*message.Message) ([]*message.Message, error) { // never called for a copy
				fresh, j.Duplicate = append(fresh, j.Work), false
				return nil, nil
			}
			if j.msg != nil { // a request has no message, and no copies
				admit = deduplicated(admit)
			}
			if _, err := admit(j.msg); err != nil {
				return err
			}
		}
		// 2. Lock the rows that they touch.
		state, err := service.Lock(ctx, tx, fresh)
		if err != nil {
			return err
		}
		// 3. Apply each rule, one after another.
		for _, work := range fresh {
			watched, stop := s.watched(tx, work)
			err := work.Apply(ctx, watched, state)
			if stop(); err != nil {
				return err
			}
		}
		// 4. Save the rows that changed.
		if err := service.Save(ctx, tx, state); err != nil {
			return err
		}
		// 5. Publish their events to the outbox, and note in the journal what each did.
		emitted, entries := s.records(group)
		if err := outbox.Write(tx, emitted); err != nil {
			return err
		}
		return journal.Write(ctx, tx, entries)
	})
}

func inboxKeys(group []job) (keys []string) {
	for _, j := range group {
		if j.msg != nil {
			keys = append(keys, j.msg.UUID)
		}
	}
	return keys
}
