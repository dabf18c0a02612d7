package test

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	signup "orderflow/examples/signup/contract"
	"orderflow/examples/signup/credits"
	"orderflow/internal/testbed"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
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

func TestGeneratedSQLInTheDocsIsWhatIsSent(t *testing.T) {
	_, db := testbed.Database(t, runner.Schemas(credits.Service())...)
	sent := &recording{Querier: db}
	for range 2 { // the first inserts the row, and the second updates it
		welcome := credits.WelcomeRule.Work(signup.SignedUp{User: "ada"}, nil)
		require.NoError(t, new(work.Tables).Run(t.Context(), sent, welcome))
	}
	require.Equal(t, 1000, testbed.Value[int](t, db, `SELECT cents FROM balances`))
	isCurrent(t, "docs/tables.md", "sql", "```sql\n"+strings.Join(sent.statements, ";\n\n")+";\n```\n")
}
