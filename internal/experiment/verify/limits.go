package verify

import (
	"fmt"
	"slices"

	"orderflow/kit"
)

// assumptions lists what a verdict rests on.
func assumptions(system *kit.System, layout kit.Layout) []string {
	all := []string{
		"Each message arrives at least once, in any sequence. None is lost, and one that fails is tried again.",
		"The inbox drops every duplicate, but only after the handler's outside call has run again.",
		"A request may be repeated. Once it has changed something twice, it is not tried again.",
		"Rules are pure, each commits as a whole, and the clock stands still.",
		"The tables begin as Given says. No SQL runs, so constraints, defaults and routes are not checked.",
	}
	if system.SurvivesPruning {
		all[1] = "There is no inbox: a duplicate reaches its rule, as it would after its inbox row has been pruned."
		all[2] = "A request may be repeated any number of times."
		all = append(all, "Two events with the same data count as one message and its duplicate, with one id.")
	}
	if hasSureRequest(system) {
		all = append(all, "A request that is marked Sure keeps coming until it has had its effect.")
	}
	for _, fake := range layout.Fakes {
		all = append(all, fmt.Sprintf("The real %s behaves as its fake does.", fake.Name))
	}
	if len(layout.Fakes) > 0 {
		all = append(all, "An outside call's request may arrive late, and its answer may be late or lost. "+
			"A call that gets no answer returns an error.",
			"If one call sends several requests, nothing happens between them, and only the first can be late.")
	}
	return all
}

// hasSureRequest says whether any scenario has a request that is Sure.
func hasSureRequest(system *kit.System) bool {
	return slices.ContainsFunc(system.ScenariosFor(kit.Verify), func(scenario *kit.Scenario) bool {
		requests := scenario.Plan(kit.NumberedIDs()).Requests
		return slices.ContainsFunc(requests, func(r *kit.Request) bool { return r.Sure })
	})
}

// leftOut lists what the searches of one style have not checked.
func leftOut(layout kit.Layout, searches []Searched) (all []string) {
	say := func(applies bool, format string, args ...any) {
		if applies {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	ran := func(s step) bool { return slices.ContainsFunc(searches, func(in Searched) bool { return in.ran[s] }) }
	for _, svc := range layout.Services {
		for _, trigger := range svc.Triggers {
			if trigger.Work(nil).Rule == nil {
				say(true, "%s: the request %q runs plain SQL, so it was not run.", svc.Name, trigger.Name)
			} else {
				say(!ran(step{svc.Name, trigger.Name}), "%s: no scenario makes the request %q.", svc.Name, trigger.Name)
			}
		}
		for _, h := range svc.Handlers {
			own := step{svc.Name, h.Name}
			say(h.Rule == nil, "%s: %s is a plain handler, so neither it nor anything that follows from it was run.",
				svc.Name, h.Name)
			say(h.Rule != nil && !ran(own), "%s: no scenario reaches the rule %s.", svc.Name, h.Name)
			say(h.AfterCommit != nil, "%s: what follows a commit (AfterCommit) was not run.", svc.Name)
			say(slices.ContainsFunc(searches, func(in Searched) bool { return in.retried[own] }),
				"%s: %s fails in some sequences, and needs a retry. If that lasts 8 attempts, it makes a dead letter; "+
					"an error marked with failure.AsLater would not.", svc.Name, h.Name)
		}
		for _, job := range svc.Jobs {
			say(true, "%s: the job %q was not run. Its requests are covered only where a scenario makes them.",
				svc.Name, job.Name)
		}
	}
	for _, searched := range searches {
		say(searched.LeftToPlain > 0, "The scenario %s leaves work to a plain handler or an AfterCommit. "+
			"Whether it ends from there, and its Expect, were not checked.", searched.Scenario)
	}
	return all
}
