package saga

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/kit"
	"orderflow/kit/kittest"
	"orderflow/services/billing"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

func TestEachLessonEndsWellAndShowsHarmWithoutItsSafeguard(t *testing.T) {
	for _, each := range All {
		system := each.System(nil)
		for _, style := range verify.Styles(system) {
			for _, lesson := range system.Lessons {
				setup := verify.Setup{System: system, Style: style}
				play, err := setup.Lesson(lesson)
				require.NoError(t, err)
				require.True(t, play.Finished(), "%s, %s, %s", each.Name, style, lesson.Name)
				require.Empty(t, play.Violations())

				setup.Without, _ = system.Safeguard(lesson.Safeguard)
				play, err = setup.Lesson(lesson)
				require.NoError(t, err)
				require.NotEmpty(t, play.Violations(), "%s, %s, %s", each.Name, style, lesson.Name)
			}
		}
	}
}

func TestVerifyFindsAnUndeclaredKey(t *testing.T) {
	system := Short.System(nil)
	whole := system.Services
	system.Services = func(env kit.Env) []service.Service {
		all := whole(env)
		warehouse, _ := service.Topology{Services: all}.Service("fulfillment")
		if ship, choreographed := warehouse.HandlerFor(events.PaymentConfirmed{}.Type()); choreographed {
			ship.Rule.Locks = nil
		}
		return all
	}
	result, err := verify.Run(t.Context(), verify.Plan{System: system})
	require.NoError(t, err)
	require.Equal(t, `a step of fulfillment fails: `+
		`ship: used the key "book" of stock without declaring it; add it to the rule's Locks[Shelf]`,
		result.Violations[0].Detail)
}

func TestARefundThatOvertakesTheChargeLeavesTheCardAlone(t *testing.T) {
	system := Short.System(nil)
	system.Given = system.ScenariosFor(kit.Verify)[0].Given
	shop := kittest.Start(t, system)
	shop.Hold("billing", events.OrderCreated{})
	id := shop.Play(Ships.Name)
	shop.Do(orders.Cancel, about(id))
	shop.Settle()
	shop.Release()
	shop.Settle()
	require.Equal(t, cancelled, shop.Outcome(id))
	payment, _ := shop.Tables[billing.Books]("billing").Payments.Get(events.OrderID(id))
	require.Equal(t, billing.Voided, payment.Status)
	require.Empty(t, shop.Emitted[events.PaymentConfirmed]())
}
