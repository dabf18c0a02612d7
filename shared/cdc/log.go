package cdc

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"orderflow/shared/outbox"
)

func (r *relay) read(
	ctx context.Context, conn *pgconn.PgConn, log decoder, changes chan<- change, confirmed *atomic.Uint64,
) error {
	for lastReply := time.Now(); time.Since(lastReply) < maxSilence; {
		status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(confirmed.Load()), ReplyRequested: true}
		// The setting can change while we run, and our report would then release the commits that wait for a standby.
		if err := r.refuseSynchronousReplication(ctx); err != nil {
			return err
		}
		if err := pglogrepl.SendStandbyStatusUpdate(ctx, conn, status); err != nil {
			return err
		}
		received, err := log.receiveFor(ctx, conn, changes)
		if err != nil {
			return err
		}
		if received {
			lastReply = time.Now()
		}
	}
	return errors.New("the server fell silent")
}

// decoder turns pgoutput messages into changes.
type decoder struct {
	// table is the OID of our outbox. A publication can hold other tables too.
	table   uint32
	columns []*pglogrepl.RelationMessageColumn
}

// receiveFor passes changes on for one status interval.
func (d *decoder) receiveFor(ctx context.Context, conn *pgconn.PgConn, changes chan<- change) (received bool, _ error) {
	interval, cancel := context.WithTimeout(ctx, statusInterval)
	defer cancel()
	for {
		msg, err := conn.ReceiveMessage(interval)
		if pgconn.Timeout(err) {
			return received, ctx.Err()
		} else if err != nil {
			return received, err
		}
		received = true
		if data, ok := msg.(*pgproto3.CopyData); ok {
			c, err := d.decode(data.Data)
			if err != nil {
				return received, err
			}
			select {
			case changes <- c:
			case <-ctx.Done():
			}
		}
	}
}

func (d *decoder) decode(data []byte) (change, error) {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return change{upTo: keepalive.ServerWALEnd}, err
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return change{}, err
	}
	msg, err := pglogrepl.Parse(record.WALData)
	switch msg := msg.(type) {
	case *pglogrepl.RelationMessage:
		if msg.RelationID == d.table {
			d.columns = msg.Columns
		}
	case *pglogrepl.CommitMessage:
		return change{upTo: msg.TransactionEndLSN}, nil
	case *pglogrepl.InsertMessage:
		if msg.RelationID == d.table {
			return d.insert(msg.Tuple.Columns)
		}
	}
	return change{}, err
}

func (d *decoder) insert(values []*pglogrepl.TupleDataColumn) (_ change, err error) {
	var row outbox.Row
	for i, column := range d.columns {
		switch text := values[i].Data; column.Name {
		case "seq":
			if row.Seq, err = strconv.ParseInt(string(text), 10, 64); err != nil {
				return change{}, fmt.Errorf("an outbox row's seq: %w", err)
			}
		case "event_id":
			row.EventID = string(text)
		case "aggregate":
			row.Subject = string(text)
		case "type":
			row.Type = string(text)
		case "payload":
			row.Body = append(row.Body, text...) // the connection reuses its buffer
		case "queue":
			if text != nil { // a retry is the sweep's
				return change{}, nil
			}
		}
	}
	return change{row: &row}, nil
}
