package postgres

import (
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
	var sessions [2]int
	for turn := range 6 {
		var session int
		if err := held[turn%2].QueryRowContext(ctx, `SELECT pg_backend_pid()`).Scan(&session); err != nil {
			return err
		}
		if session == sessions[1-turn%2] || (turn >= 2 && session != sessions[turn%2]) {
			return errors.New("the database is behind a pooler in transaction or statement mode: " +
				"use session mode, or connect directly")
		}
		sessions[turn%2] = session
	}
	return nil
}
