// Package poison finds a message that kills its process, as a stack overflow or exhausted memory does. No middleware
// can catch that, and the message would come back after every restart, ahead of all the others.
//
// A first delivery costs nothing. A redelivered message is recorded before it is handled, so a crash counts against
// every such message in progress. Those with two crashes are then handled one at a time, which clears the innocent
// ones. A message that is alone in three more crashes becomes a dead letter.
package poison

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"golang.org/x/sync/singleflight"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the table of suspects.
var Schema = postgres.Schema{Owner: "poison", Files: migrations}

const (
	crashesBeforeIsolation = 2
	crashesAlone           = 3
	// headStart lets the suspects with fewer crashes go first. So an operator's repeated kills are spread over all of
	// them, and do not add up against whichever is first in the queue.
	headStart = 500 * time.Millisecond

	firstDeliveryKey = "first_delivery"
)

// MarkFirstDelivery is for a transport that knows that no consumer has had the message before. Any other message
// costs three small statements.
func MarkFirstDelivery(msg *message.Message) { msg.Metadata[firstDeliveryKey] = "true" }

type guard struct {
	running context.Context
	db      *sql.DB
	// turn is held for writing by a message that is handled alone, and for reading by all others.
	turn sync.RWMutex
	// duplicates lets the duplicates of a message share one run. Otherwise each would count the other's record
	// as a crash.
	duplicates singleflight.Group
}

// Middleware guards a handler until running ends. It fails a poison message with a Permanent error.
func Middleware(running context.Context, db *sql.DB) message.HandlerMiddleware {
	g := &guard{running: running, db: db}
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			if msg.Metadata[firstDeliveryKey] != "" {
				g.turn.RLock()
				defer g.turn.RUnlock()
				return next(msg)
			}
			digest := sha256.Sum256(msg.Payload)
			_, err, _ := g.duplicates.Do(string(digest[:]), func() (any, error) {
				return nil, g.handleRecorded(msg, digest[:], next)
			})
			return nil, err
		}
	}
}

func (g *guard) handleRecorded(msg *message.Message, digest []byte, next message.HandlerFunc) error {
	crashes, err := g.crashes(digest)
	if err == nil && crashes >= crashesBeforeIsolation {
		reconnect.Pause(g.running, time.Duration(crashes-crashesBeforeIsolation)*headStart)
		slog.Warn("handling a message alone, because it was in progress when the process died", "crashes", crashes)
		g.turn.Lock()
		defer g.turn.Unlock()
		crashes, err = g.crashes(digest) // another replica may have handled a duplicate meanwhile
	} else {
		g.turn.RLock()
		defer g.turn.RUnlock()
	}
	if err != nil || g.running.Err() != nil {
		return failure.AsOutage(cmp.Or(err, g.running.Err()))
	}

	if crashes >= crashesBeforeIsolation+crashesAlone {
		const why = "the process died %d times while it handled this message and no other; its log may say why"
		err = failure.AsPermanent(fmt.Errorf(why, crashesAlone))
	} else {
		err = g.atRiskOfCrash(digest, crashes, func() error { _, err := next(msg); return err })
	}
	_ = g.exec(`DELETE FROM poison_suspects WHERE digest = $1`, digest) // a row left by a shutdown is pruned later
	return err
}

// atRiskOfCrash counts a crash in advance, since afterwards nobody could. A shutdown takes it back: the process may
// exit before the handler has finished, and that is not the message's fault.
func (g *guard) atRiskOfCrash(digest []byte, crashes int, handle func() error) error {
	if err := g.exec(`
		INSERT INTO poison_suspects (digest, crashes) VALUES ($1, $2)
		ON CONFLICT (digest) DO UPDATE SET crashes = $2, noted_at = now()`, digest, crashes+1); err != nil {
		return failure.AsOutage(err)
	}
	defer context.AfterFunc(g.running, func() {
		_, _ = g.db.Exec(`UPDATE poison_suspects SET crashes = $2 WHERE digest = $1`, digest, crashes)
	})()
	return handle()
}

func (g *guard) crashes(digest []byte) (count int, _ error) {
	err := reconnect.Until(g.running, "look up a redelivered message", func() error {
		return g.db.QueryRow(`SELECT coalesce(max(crashes), 0) FROM poison_suspects WHERE digest = $1`, digest).
			Scan(&count)
	})
	return count, err
}

func (g *guard) exec(statement string, args ...any) error {
	return reconnect.Until(g.running, "record a redelivered message", func() error {
		_, err := g.db.Exec(statement, args...)
		return err
	})
}

// Prune deletes up to limit suspects that have not come back within retention, and returns how many.
func Prune(ctx context.Context, db postgres.Querier, retention time.Duration, limit int) (int64, error) {
	return postgres.Prune(ctx, db, "poison_suspects", "noted_at", retention, limit)
}
