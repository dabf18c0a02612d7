package verify

import (
	"fmt"
	"strings"

	"orderflow/internal/inspect/trace"
	"orderflow/kit"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Steps tells the path as a trace does.
func (p *Play) Steps() (steps []*trace.Step) {
	senders := map[string]string{}
	for i, c := range p.past {
		a := p.actions[c.action]
		step := &trace.Step{
			Number: i + 1, Key: fmt.Sprint(i + 1), Service: c.Service, Handler: a.step().name, State: trace.Done,
			Emits: []string{}, Notes: []string{},
		}
		if a.event != nil {
			step.Heard, step.From = a.event.Type(), senders[a.event.Type()]
			step.Command = step.From == kit.Coordinator
		}
		p.tell(step, c)
		for _, emitted := range step.Emits {
			senders[emitted] = c.Service
		}
		step.NoteUnsubscribed(p.Topology)
		if whose := p.whose(a); whose != "" {
			step.Notes = append(step.Notes, whose)
		}
		steps = append(steps, step)
	}
	return steps
}

// tell fills in what the step did.
func (p *Play) tell(step *trace.Step, c Choice) {
	a := p.actions[c.action]
	if c.Duplicate {
		step.Notes = append(step.Notes, "a duplicate")
	}
	called := p.called(c)
	switch t := c.trouble(); {
	case t != nil:
		step.Did = "fails: " + t.Error()
	case c.Verb == Arrive:
		step.Did = fmt.Sprintf("its request %s, sent after step %d and given up on, arrives only now at %s",
			a.late, p.since[inTransit.of(c.action)], strings.TrimPrefix(called, "calls "))
		called = ""
	case c.Verb == Call:
		step.Did, called = called+"; the answer is late or lost", ""
	case c.rule == nil:
		step.Did, step.Ignored = "the inbox drops it", true
	case c.rule.outcome.Refusal != nil:
		step.Did, step.Ignored = "it refuses: "+c.rule.outcome.Refusal.Error(), true
	default:
		outcome := c.rule.outcome
		step.Did, step.Ignored = outcome.Words, outcome.Effect == work.Unchanged
		step.Compensates = outcome.Effect == work.Undone
		for _, event := range outcome.Emitted {
			step.Emits = append(step.Emits, event.Type())
		}
	}
	if called != "" {
		step.Notes = append(step.Notes, "it first "+called)
	}
	if c.Verb == Commit {
		step.Notes = append(step.Notes, fmt.Sprintf("its call ran %s, and returned %s", p.whenCalled(c), a.said()))
	}
}

func (p *Play) whenCalled(commit Choice) string {
	if commit.Fakes == nil {
		return fmt.Sprint("just after step ", p.since[held.of(commit.action)])
	}
	return fmt.Sprint("in step ", p.since[held.of(commit.action)])
}

// called says what a move's call did to the fakes, or returns "" if it reached none.
func (p *Play) called(c Choice) string {
	if c.call == nil || c.call.fakes == nil || c.call.trouble != nil && c.call.trouble.final {
		return ""
	}
	var each []string
	for _, fake := range c.call.fakes {
		states := p.statesOf(fake, p.firstFake, c.call.tables)
		each = append(each, fake+", which then has: "+trace.Holds(states, p.actions[c.action].subject))
	}
	return "calls " + strings.Join(each, ", and ")
}

// statesOf picks a process's states from a world's tables, or from those that begin at first.
func (p *Play) statesOf(process string, first int, tables []stateID) (own []*table.State) {
	for i, id := range tables {
		if p.Tables[first+i].Service == process {
			own = append(own, p.states[id])
		}
	}
	return own
}

// State says what each service and fake holds.
func (p *Play) State() (all []trace.Holding) {
	for _, name := range p.Names() {
		var holds []string
		states := p.statesOf(name, 0, p.world.tables)
		for _, id := range p.Subjects {
			holds = append(holds, trace.Holds(states, id))
		}
		for _, state := range states {
			if shared := state.DescribeShared(); shared != "" {
				holds = append(holds, shared)
			}
		}
		all = append(all, trace.Holding{Part: name, Holds: strings.Join(holds, " · ")})
	}
	return all
}

// Lanes names the services, for a diagram of the Steps.
func (p *Play) Lanes() []string { return p.Names()[:len(p.Services)] }
