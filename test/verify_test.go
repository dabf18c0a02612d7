package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/saga"
	"orderflow/shared/events"
)

func TestEveryOrderOfDeliveryIsSafe(t *testing.T) {
	t.Parallel()
	for _, each := range saga.All {
		result := reported[verify.Result](t, "verify", "--saga", each.Name)
		require.Empty(t, result.Violations)
		require.Greater(t, result.States, 10_000)
		for _, safeguard := range each.Model.Safeguards {
			fails(t, 1, "The shortest way there", "verify", "--saga", each.Name, "--without", safeguard.Name)
		}
	}
}

func TestEachLessonEndsWellAndShowsHarmWithoutItsSafeguard(t *testing.T) {
	t.Parallel()
	for _, each := range saga.All {
		for _, style := range saga.Styles[:2] {
			for _, lesson := range each.Model.Lessons {
				// A rule's safeguard shows in the end, or on the way there.
				play := func(without string) (finished, harmed bool) {
					setup := verify.Setup{Saga: each, Style: style, Scenario: each.Model.Scenarios[0], Without: without}
					_, path, _ := strings.Cut(setup.Lesson(lesson, without), "&path=")
					p := verify.New(setup).Begin()
					for name := range strings.SplitSeq(path, ",") {
						require.NoError(t, p.Choose(name))
					}
					idle := !slices.ContainsFunc(p.Choices(), func(c verify.Choice) bool { return c.Sure })
					return p.Finished(), len(p.Findings()) > 0 || (idle && !p.Finished())
				}
				finished, harmed := play("")
				require.True(t, finished && !harmed, "%s, %s, %s", each.Name, style, lesson.Name)
				_, harmed = play(lesson.Safeguard)
				if !harmed {
					t.Errorf("%s, %s, %s: no harm without %s", each.Name, style, lesson.Name, lesson.Safeguard)
				}
			}
		}
	}
}

func TestVerifyFindsAnUndeclaredKey(t *testing.T) {
	t.Parallel()
	m := verify.New(verify.Setup{Saga: saga.Short, Style: saga.Choreography, Scenario: saga.Short.Model.Scenarios[0]})
	warehouse, _ := m.Topology.Service("fulfillment")
	ship, _ := warehouse.HandlerFor(events.PaymentConfirmed{}.Type())
	ship.Rule.Locks = nil
	_, violation, err := m.Search(t.Context())
	require.NoError(t, err)
	require.Equal(t,
		`a rule fails: ship: used the key "book" of stock without declaring it; add it to the rule's Locks[Shelf]`,
		violation.Detail)
}
