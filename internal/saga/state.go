package saga

import (
	"cmp"
	"context"

	"orderflow/internal/gateway"
	"orderflow/shared/service"
)

// NewState returns an empty State of a part, or nil if it has no rules.
func (s *Saga) NewState(style Style, part string) service.State {
	if part == Gateway {
		return &gateway.Ledger{}
	}
	svc, _ := s.Declarations(style).Service(part)
	for _, rules := range svc.AllRules() {
		return rules.NewState()
	}
	return nil
}

// Holds says what a part's database has about an order, through the part's own store.
func (s *Saga) Holds(ctx context.Context, style Style, part string, db service.Querier, id string) (string, error) {
	state := s.NewState(style, part)
	if state == nil {
		if style == Temporal && part == Coordinator {
			return "nothing of its own: the saga's state is the workflow's history, in Temporal", nil
		}
		return "not known: it has no rules whose rows can be read", nil
	}
	if err := service.Peek(ctx, db, state, service.Subject(id)); err != nil {
		return "", err
	}
	return Describe(state, id), nil
}

// Describe says what a State has about an order.
func Describe(state service.State, id string) string {
	if describer, ok := state.(service.Describer); ok {
		return cmp.Or(describer.Describe(id), "no row")
	}
	return "not known: its State has no Describe"
}
