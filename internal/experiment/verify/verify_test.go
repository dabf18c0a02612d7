package verify_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

var add500 = service.Rule("add", func(t *tally, e first) service.Outcome { return t.add(e.ID, 500) })

func TestTheInboxIsModelledUnlessTheSystemClaimsToDoWithout(t *testing.T) {
	system := toy(onlyFirst, 500, back(add500))
	_, text := holds(t, system)
	require.Contains(t, text, "The inbox drops every duplicate")
	system.SurvivesPruning = true
	_, steps := breaks(t, system, "back has 1000")
	require.Len(t, steps, 3)
}

func TestTwoEventsWithTheSameDataBothPassTheInbox(t *testing.T) {
	twice := func(a about) []events.Event { return []events.Event{first{a}, first{a}} }
	breaks(t, toy(twice, 500, back(add500)), "back has 1000")
}

// charging returns a system whose handler calls a fake that takes a fee, unless it can tell that the call is a repeat.
func charging(idempotent bool, rule func(*tally, first, bool) service.Outcome) *kit.System {
	fee := service.When("POST /fees").Rule(func(t *tally, a about) (isNew bool, _ service.Outcome) {
		if idempotent && t.of(a.ID) > 0 {
			return false, service.Ignored("a repeat")
		}
		return true, t.add(a.ID, 1)
	})
	system := toy(onlyFirst, 1, func(env kit.Env) []service.Service {
		call := func(ctx context.Context, _ *tally, e first) (bool, error) {
			request := httpapi.Request{Method: http.MethodPost, Path: "/fees", Body: e}
			return httpapi.Call[bool](ctx, env.Client("agency"), request)
		}
		charger := handling("back", service.Call(call).Rule("charge", rule))
		charger.Calls = []string{"agency"}
		return []service.Service{charger}
	})
	system.Fakes = agency(fee)
	system.Always = func(w kit.World, id string) error {
		if numberIn(w, "agency", id) > 1 {
			return errors.New("two fees")
		}
		return nil
	}
	return system
}

func TestTwoEventsWithTheSameDataHaveIDsAndAnswersOfTheirOwn(t *testing.T) {
	type looked struct {
		Empty bool
		id    string
	}
	look := func(ctx context.Context, t *tally, e first) (looked, error) {
		return looked{t.of(e.ID) == 0, events.HeadOf(ctx).ID}, nil
	}
	ids := map[string]bool{}
	trusting := service.Call(look).Rule("trust", func(t *tally, e first, answer looked) service.Outcome {
		if ids[answer.id] = true; answer.Empty {
			return t.add(e.ID, 500)
		}
		return service.Ignored("it is done")
	})
	twice := func(a about) []events.Event { return []events.Event{first{a}, first{a}} }
	breaks(t, toy(twice, 500, back(trusting)), "back has 1000")
	require.Len(t, ids, 2)
}

func TestAMessageThatFailsOnlyAfterTheEndIsFoundWithNoInboxToo(t *testing.T) {
	once := service.Rule("once", func(t *tally, e first) service.Outcome {
		if t.of(e.ID) > 0 {
			return service.Ignored("it is done")
		}
		return t.add(e.ID, 1)
	})
	onlyEarly := service.Rule("early", func(t *tally, e second) service.Outcome {
		if t.of(e.ID) > 0 {
			return service.Refused(failure.AsLater(errors.New("too late"), 0))
		}
		return service.Ignored("in time")
	})
	system := toy(both, 1, back(once, onlyEarly))
	breaks(t, system, "too late")
	system.SurvivesPruning = true
	breaks(t, system, "too late")
}

func TestAJobThatIsSureMayBeNeededManyTimes(t *testing.T) {
	tick := service.When("the job").Rule(func(t *tally, a about) (int, service.Outcome) {
		if t.of(a.ID) == 5 {
			return 0, service.Ignored("it is done")
		}
		return 0, t.add(a.ID, 1)
	})
	system := toy(onlyFirst, 5, func(kit.Env) []service.Service {
		return []service.Service{{Name: "back", Triggers: []service.Trigger{tick.Trigger}}}
	})
	begin := system.Scenarios[0].Run
	system.Scenarios[0].Run = func(r *kit.Run, id string) {
		begin(r, id)
		r.Meanwhile(tick, about{ID: id}).Sure = true
	}
	_, text := holds(t, system)
	require.Contains(t, text, "keeps coming")
}

func TestWhatWaitsForWorkThatCannotRunIsNotCalledStuck(t *testing.T) {
	plain := service.On("by-hand", func(context.Context, *service.Tx, first) error { return nil })
	waiting := service.Rule("wait", func(*tally, second) service.Outcome {
		return service.Refused(failure.AsLater(errors.New("the plain handler has not run"), 0))
	})
	afterwards := add500
	afterwards.AfterCommit = func(context.Context, service.Store, events.Event) error { return nil }
	for _, system := range []*kit.System{toy(both, 1, back(plain, waiting)), toy(onlyFirst, 501, back(afterwards))} {
		_, text := holds(t, system)
		require.Contains(t, text, "is not verified")
	}

	finished := toy(both, 500, back(add500, service.On("log", func(context.Context, *service.Tx, second) error {
		return nil
	})))
	finished.Scenarios[0].Ends = []string{"cancelled"}
	breaks(t, finished, "it ended done")
}

func TestAnOutsideCallRunsBeforeTheInbox(t *testing.T) {
	note := func(t *tally, e first, _ bool) service.Outcome { return t.add(e.ID, 1) }
	holds(t, charging(true, note))
	breaks(t, charging(false, note), "two fees")
}

// The refund finds nothing to refund, and then the charge lands. Only a fake that bars late charges is safe.
func TestAnOutsideRequestMayArriveLate(t *testing.T) {
	const charged, barred = 1, 2
	refunding := func(bars bool) *kit.System {
		card := service.When("POST /card").Rule(func(t *tally, a about) (int, service.Outcome) {
			if t.of(a.ID) == barred {
				return 0, service.Ignored("it is barred")
			}
			if a.N != charged && bars {
				a.N = barred
			}
			t.Numbers.Put(a.ID, a.N)
			return 0, service.Did("it is now %d", a.N)
		})
		system := toy(onlyFirst, 2, func(env kit.Env) []service.Service {
			inState := func(state, sends int) func(context.Context, *tally, about) (int, error) {
				return func(ctx context.Context, t *tally, a about) (int, error) {
					if t.of(a.ID) != state {
						return 0, nil
					}
					request := httpapi.Request{Method: http.MethodPost, Path: "/card", Body: about{a.ID, sends}}
					return httpapi.Call[int](ctx, env.Client("agency"), request)
				}
			}
			charge := func(ctx context.Context, t *tally, e first) (int, error) {
				return inState(0, charged)(ctx, t, e.about)
			}
			refund := func(ctx context.Context, t *tally, e second) (int, error) {
				return inState(1, 0)(ctx, t, e.about)
			}
			return []service.Service{handling("back",
				service.Call(charge).Rule("charge", func(t *tally, e first, _ int) service.Outcome {
					return t.add(e.ID, 1).Emit(second(e))
				}, second{}),
				service.Call(refund).Rule("refund", func(t *tally, e second, _ int) service.Outcome {
					return t.add(e.ID, 1)
				}),
			)}
		})
		system.Fakes = agency(card)
		system.Always = func(w kit.World, id string) error {
			if numberIn(w, "back", id) == 2 && numberIn(w, "agency", id) == charged {
				return errors.New("refunded, and yet charged")
			}
			return nil
		}
		return system
	}
	_, steps := breaks(t, refunding(false), "yet charged")
	require.Contains(t, steps[len(steps)-1].Did, "POST /card, sent after step 1 and given up on")
	holds(t, refunding(true))
}

func TestAnAnswerMayBeLost(t *testing.T) {
	needsTheFirstAnswer := func(t *tally, e first, isNew bool) service.Outcome {
		if !isNew {
			return service.Ignored("someone else will note it")
		}
		return t.add(e.ID, 1)
	}
	kind, _ := breaks(t, charging(true, needsTheFirstAnswer), "never finishes")
	require.Equal(t, kit.Stuck, kind)
}

func TestRowsMayChangeBetweenACallAndItsCommit(t *testing.T) {
	type looked struct{ saw int } // only an unexported field tells the answers apart
	look := func(_ context.Context, t *tally, e second) (looked, error) { return looked{t.of(e.ID)}, nil }
	trusting := service.Call(look).Rule("trust", func(t *tally, e second, answer looked) service.Outcome {
		if answer.saw != t.of(e.ID) {
			return t.add(e.ID, 1)
		}
		return service.Ignored("nothing has changed")
	})
	breaks(t, toy(both, 500, back(add500, trusting)), "back has 501")
}

func TestAnEarlyMessageMayAskToBeTriedLater(t *testing.T) {
	waitsFor := func(n int, refusal error) service.Handler {
		return service.Rule("wait", func(t *tally, e second) service.Outcome {
			if t.of(e.ID) != n {
				return service.Refused(refusal)
			}
			return t.add(e.ID, 1)
		})
	}
	early := errors.New("too early")
	_, text := holds(t, toy(both, 501, back(add500, waitsFor(500, failure.AsLater(early, 0)))))
	require.NotContains(t, text, "dead letter")
	_, text = holds(t, toy(both, 501, back(add500, waitsFor(500, early))))
	require.Contains(t, text, "wait fails in some sequences")
	breaks(t, toy(both, 501, back(add500, waitsFor(500, failure.AsPermanent(early)))), "too early")
	breaks(t, toy(both, 500, back(add500, waitsFor(7, early))), "back can never commit second")
}

func TestWhatCannotRunIsNamed(t *testing.T) {
	plain := service.On("by-hand", func(context.Context, *service.Tx, first) error { return nil }, second{})
	finish := service.Rule("finish", func(t *tally, e second) service.Outcome { return t.add(e.ID, 1) })
	result, text := holds(t, toy(onlyFirst, 1, back(plain, finish)))
	require.Positive(t, result.Scenarios[0].LeftToPlain)
	require.Contains(t, text, "by-hand is a plain handler")
	require.Contains(t, text, "no scenario reaches the rule finish")
	require.NotContains(t, text, "can still end")
}

func TestAPlainHandlerThatNothingWaitsForHidesNoStuckSubject(t *testing.T) {
	plain := service.On("by-hand", func(context.Context, *service.Tx, first) error { return nil }, second{})
	breaks(t, toy(onlyFirst, 501, func(kit.Env) []service.Service {
		return []service.Service{handling("back", add500), handling("listener", plain)}
	}), "never finishes")
}

// countingTo returns a system that takes a state and a message for each number.
func countingTo(last int) *kit.System {
	return toy(onlyFirst, last, back(service.Rule("count", func(t *tally, e first) service.Outcome {
		if e.N++; e.N == last {
			return t.add(e.ID, 1)
		}
		return t.add(e.ID, 1).Emit(e)
	}, first{})))
}

func TestThereIsNoLimitOnServicesOrMessages(t *testing.T) {
	result, _ := holds(t, countingTo(300))
	require.Equal(t, 302, result.States)
	result, _ = holds(t, toy(onlyFirst, 500, func(kit.Env) []service.Service {
		all := []service.Service{handling("back", add500)}
		for i := range 8 {
			all = append(all, handling(fmt.Sprint("other", i), add500))
		}
		return all
	}))
	require.Equal(t, 1+1<<9, result.States)
}

func TestASearchThatIsTooLargeStopsAndSaysSo(t *testing.T) {
	result, text := verified(t, verify.Plan{System: countingTo(300), MaxStates: 100})
	require.ErrorContains(t, result.Err(), "not verified")
	require.Contains(t, text, "stops at 100 states")
	require.NotContains(t, text, "the invariants hold")
}

func TestAScenarioIsHeldToItsEnds(t *testing.T) {
	system := toy(onlyFirst, 500, back(add500))
	system.Scenarios[0].Ends = []string{"cancelled"}
	breaks(t, system, "it ended done")
}

func TestAMistakeInACheckIsNoPass(t *testing.T) {
	system := toy(onlyFirst, 500, back(add500))
	system.Always = func(w kit.World, id string) error { numberIn(w, "bakc", id); return nil }
	kind, _ := breaks(t, system, `no service or fake "bakc"`)
	require.Equal(t, kit.BadCheck, kind)
	system.Always = func(w kit.World, _ string) error { w.Has("bakc"); return nil }
	breaks(t, system, `no service or fake "bakc"`)
}

func TestAnEventWithNoSubscriberIsShownAsSuch(t *testing.T) {
	_, steps := breaks(t, toy(both, 499, back(add500)), "back has 500")
	require.Contains(t, steps[0].Notes, "no service subscribes to second")
}
