package runner

import (
	"context"
	"database/sql"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/work"
)

// transaction is what the whole project is about: the inbox rows, the business rows and the outbox rows
// commit together, or none does.
//
// For a plain handler the batch is one message, and steps 2 and 4 do nothing, since it runs its own SQL
// in step 3. For rules it is the messages and requests that were waiting: just one, unless the service is busy.
func (s *store) transaction(ctx context.Context, db *sql.DB, batch []job) error {
	return postgres.InTx(ctx, db, func(tx *sql.Tx) error {
		// 1. Claim the messages in the inbox. Watermill's Deduplicator drops the duplicates.
		deduplicated, err := inbox.Claim(ctx, tx, inboxKeys(batch))
		if err != nil {
			return err
		}
		var fresh []*work.Work
		for _, j := range batch {
			j.Outcome, j.Duplicate = work.Outcome{}, true
			admit := func(*message.Message) ([]*message.Message, error) { // never called for a duplicate
				fresh, j.Duplicate = append(fresh, j.Work), false
				return nil, nil
			}
			if j.msg != nil { // a request has no message, and no duplicates
				admit = deduplicated(admit)
			}
			if _, err := admit(j.msg); err != nil {
				return err
			}
		}
		// 2. Lock the rows that they touch.
		state, err := s.tables.Lock(ctx, tx, fresh)
		if err != nil {
			return err
		}
		// 3. Apply each rule, one after another.
		for _, w := range fresh {
			if err := s.apply(ctx, tx, state, w); err != nil {
				return err
			}
		}
		// 4. Save the rows that changed.
		if err := s.tables.Save(ctx, tx, state); err != nil {
			return err
		}
		// 5. Publish their events to the outbox, and note in the journal what each did.
		emitted, entries := s.records(batch)
		if err := outbox.Write(tx, emitted); err != nil {
			return err
		}
		return journal.Write(ctx, tx, entries)
	})
}

func inboxKeys(batch []job) (keys []string) {
	for _, j := range batch {
		if j.msg != nil {
			keys = append(keys, j.msg.UUID)
		}
	}
	return keys
}
