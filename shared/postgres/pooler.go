package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
)

// RefusePooler fails if db's connections share or change their sessions, as they do behind a pooler in
// transaction mode. Settings, prepared statements and LISTEN would all go astray there.
func RefusePooler(ctx context.Context, db *sql.DB) error {
	var held [2]*sql.Conn
	for i := range held {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		held[i] = conn
	}
	// A pooler that reuses its latest session gives both connections the same one. A pooler that takes its sessions
	// in turn changes a connection's session between two questions in a row.
	var sessions [2]int
	for _, asking := range []int{0, 0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1} {
		var session int
		if err := held[asking].QueryRowContext(ctx, `SELECT pg_backend_pid()`).Scan(&session); err != nil {
			return err
		}
		if session == sessions[1-asking] || session != cmp.Or(sessions[asking], session) {
			return errors.New("the database is behind a pooler in transaction or statement mode: " +
				"use session mode, or connect directly")
		}
		sessions[asking] = session
	}
	return nil
}
