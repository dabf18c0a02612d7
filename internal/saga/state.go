package saga

import (
	"cmp"
	"context"

	"orderflow/internal/gateway"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// Tables returns the tables that a process's rules work on, or nil if it has no rules.
func (s *Saga) Tables(style Style, part string) *table.Declaration {
	if part == Gateway {
		return gateway.Tables()
	}
	svc, _ := s.Declarations(style).Service(part)
	if all := svc.Tables(); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Holds says what a process's database has about an order.
func (s *Saga) Holds(ctx context.Context, style Style, part string, db service.Querier, id string) (string, error) {
	tables := s.Tables(style, part)
	if tables == nil {
		if style == Temporal && part == Coordinator {
			return "nothing of its own: the saga's state is the workflow's history, in Temporal", nil
		}
		return "not known: it has no rules whose rows can be read", nil
	}
	state, err := tables.Read(ctx, db, id)
	if err != nil {
		return "", err
	}
	return Describe(state, id), nil
}

// Describe says what some tables have about an order.
func Describe(state *table.State, id string) string {
	if _, isLedger := state.Value.(*gateway.Ledger); isLedger {
		return cmp.Or(state.Describe(id), gateway.Account{}.String())
	}
	return cmp.Or(state.Describe(id), "no row")
}
