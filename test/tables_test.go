package test

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/outboxonly"
	"orderflow/internal/testbed"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// recording notes the statements that are sent about the table balances.
type recording struct {
	postgres.Querier
	statements []string
}

func (r *recording) note(statement string) {
	if strings.Contains(statement, `"balances"`) && !slices.Contains(r.statements, statement) {
		r.statements = append(r.statements, statement)
	}
}

func (r *recording) QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	r.note(statement)
	return r.Querier.QueryContext(ctx, statement, args...)
}

func (r *recording) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	r.note(statement)
	return r.Querier.ExecContext(ctx, statement, args...)
}

type balances struct {
	Cents service.Rows[string, int64] `table:"balances" subject:"name" column:"cents"`
}

func (b *balances) welcome(e outboxonly.SignedUp) service.Outcome {
	cents, _ := b.Cents.Get(e.User)
	b.Cents.Put(e.User, cents+500)
	return service.Did("credited $5.00")
}

func TestGeneratedSQLInTheDocsIsWhatIsSent(t *testing.T) {
	_, db := testbed.Database(t)
	testbed.Exec(t, db, `CREATE TABLE balances (name text PRIMARY KEY, cents bigint NOT NULL)`)
	sent := &recording{Querier: db}
	for range 2 { // the first inserts the row, and the second updates it
		welcome := service.Rule("welcome", (*balances).welcome).Work(outboxonly.SignedUp{User: "ada"}, nil)
		require.NoError(t, new(work.Tables).Run(t.Context(), sent, welcome))
	}
	require.Equal(t, 1000, testbed.Value[int](t, db, `SELECT cents FROM balances`))
	isCurrent(t, "docs/tables.md", "sql", "```sql\n"+strings.Join(sent.statements, ";\n\n")+";\n```\n")
}
