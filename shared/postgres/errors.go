package postgres

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/lib/pq"

	"orderflow/shared/failure"
)

// ErrOutcomeUnknown is in the error of a transaction that may have committed: COMMIT was sent, and no
// answer came. Any other error means that nothing was committed.
var ErrOutcomeUnknown = errors.New("the transaction may or may not have committed")

var errStaleStatement = errors.New("a table changed under a prepared statement")

// aboutTheServer lists the errors for which no statement is to blame.
var aboutTheServer = []string{
	"connection_exception", "connection_does_not_exist", "connection_failure", "transaction_resolution_unknown",
	"sqlclient_unable_to_establish_sqlconnection", "sqlserver_rejected_establishment_of_sqlconnection",
	"invalid_authorization_specification", "invalid_password", "invalid_catalog_name", "read_only_sql_transaction",
	"serialization_failure", "deadlock_detected", "lock_not_available",
	"insufficient_resources", "disk_full", "out_of_memory", "too_many_connections",
	"admin_shutdown", "crash_shutdown", "cannot_connect_now", "database_dropped", "system_error", "io_error",
	"idle_session_timeout",
}

// marked marks the outages among the driver's errors.
func marked(err error) error {
	if err == nil {
		return nil
	}
	_, network := errors.AsType[net.Error](err)
	broken := errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if network || broken || Is(err, aboutTheServer...) || fromPooler(err) {
		return failure.AsOutage(err)
	}
	return err
}

// fromPooler recognises PgBouncer's own errors, such as "no more connections allowed". They all have the code of a
// protocol violation. PostgreSQL uses that for a malformed statement, but then names the routine that found it.
func fromPooler(err error) bool {
	refusal, ok := errors.AsType[*pq.Error](err)
	return ok && refusal.Code.Name() == "protocol_violation" && refusal.Routine == ""
}

// Is says whether the server answered with one of the named conditions, such as "unique_violation".
func Is(err error, conditions ...string) bool {
	refusal, ok := errors.AsType[*pq.Error](err)
	return ok && slices.Contains(conditions, refusal.Code.Name())
}

// collided says whether a transaction only got in another's way, so that running it again should succeed.
func collided(err error) bool {
	return errors.Is(err, errStaleStatement) ||
		Is(err, "unique_violation", "lock_not_available", "deadlock_detected", "serialization_failure")
}
