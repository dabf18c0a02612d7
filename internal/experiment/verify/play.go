package verify

import (
	"fmt"
	"slices"
	"strings"

	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/work"
)

// Play is one path, and the world at its end.
type Play struct {
	*Machine
	world world
	past  []told
}

// told is a move with the world in which it was made.
type told struct {
	move
	in world
}

// Choice is a move as a person, or a test that replays it, sees it.
type Choice struct {
	// Name is the move in a path.
	Name, Label string
	Verb        Verb
	// Sure says that it is bound to happen, and Calls that it calls the gateway and commits nothing yet.
	Sure, Calls bool
	Service     string
	// Event is a delivery's, and Work a request's.
	Event events.Event
	Work  *work.Work

	move
}

// Begin returns the Play in which the orders have just been placed.
func (m *Machine) Begin() *Play { return &Play{m, m.start, slices.Clone(m.opening)} }

func (p *Play) make(mv move) {
	p.world, p.past = p.after(p.world, mv), append(p.past, told{mv, p.world})
}

// Choices lists what can happen next.
func (p *Play) Choices() (all []Choice) {
	for _, mv := range p.moves(p.world, nil) {
		all = append(all, p.choice(told{mv, p.world}))
	}
	return all
}

// Past lists what has happened, from the placing of the orders on.
func (p *Play) Past() (all []Choice) {
	for _, each := range p.past {
		all = append(all, p.choice(each))
	}
	return all
}

func (p *Play) choice(t told) Choice {
	a := p.actions[t.action]
	c := Choice{
		Name:    string(t.verb) + ":" + a.name,
		Verb:    t.verb,
		Service: p.Parts[a.part],
		Event:   a.event,
		move:    t.move,
	}
	if t.verb == request {
		c.Work = a.work()
		if c.Label = c.Work.Name; a.outside != nil {
			c.Label = a.outside.Title + p.whose(a)
			c.Sure = a.outside.Due && p.after(t.in, t.move) != t.in // a repeat of it only may happen
		}
		return c
	}
	c.Sure, c.Calls = p.sure(t.in, t.move), t.verb == deliver && !p.commits(t.in, t.move)
	switch answer, _ := a.answer.(billing.Answer); t.verb {
	case deliver:
		c.Label = fmt.Sprintf("%s%s to %s", a.event.Type(), reasonOf(a.event), c.Service)
	case commit:
		c.Label = fmt.Sprintf("%s gets the gateway's answer: %s", c.Service, answer.Status)
	default:
		c.Label = fmt.Sprintf("The gateway's answer to %s is lost: %s", c.Service, answer.Status)
	}
	c.Label += p.whose(a)
	return c
}

func reasonOf(event events.Event) string {
	if cancellation, ok := event.(interface{ Why() events.Reason }); ok {
		return " (" + string(cancellation.Why()) + ")"
	}
	return ""
}

func (p *Play) whose(a *action) string {
	if len(p.Orders) == 1 {
		return ""
	}
	return fmt.Sprintf(" [order %d]", a.order+1)
}

// Choose makes the named move.
func (p *Play) Choose(name string) error {
	for _, c := range p.Choices() {
		if c.Name == name {
			p.make(c.move)
			return nil
		}
	}
	return fmt.Errorf("the move %q cannot be made at step %d", name, len(p.past)+1)
}

// Path names the moves since the orders were placed.
func (p *Play) Path() (names []string) {
	for _, c := range p.Past()[len(p.opening):] {
		names = append(names, c.Name)
	}
	return names
}

// Follow plays a lesson's cues.
func (p *Play) Follow(cues []saga.Cue) {
	for _, cue := range cues {
		for done := false; !done; {
			choices := p.Choices()
			next := slices.IndexFunc(choices, func(c Choice) bool { return strings.HasPrefix(c.Name, cue.Move+":") })
			if done = next >= 0; !done {
				next = slices.IndexFunc(choices, func(c Choice) bool {
					held := func(name string) bool { return strings.HasPrefix(p.actions[c.action].name, name) }
					return c.Sure && !slices.ContainsFunc(cue.Held, held)
				})
			}
			if next < 0 {
				break
			}
			p.make(choices[next].move)
		}
	}
}

// Steps tells the path as a trace does.
func (p *Play) Steps() (steps []*trace.Step) {
	senders := map[string]string{}
	for i, t := range p.past {
		a, c := p.actions[t.action], p.choice(t)
		step := &trace.Step{
			Number: i + 1, Key: fmt.Sprint(i + 1), Service: c.Service, Handler: a.work().Name, State: trace.Done,
			Emits: []string{}, Notes: []string{},
		}
		if a.event != nil {
			step.Heard, step.From = a.event.Type(), senders[a.event.Type()]
			step.Command = step.From == saga.Coordinator
		}
		if t.verb == deliver && !c.Sure {
			step.Notes = append(step.Notes, "a copy")
		}
		switch {
		case c.Calls:
			ledger := p.states[p.call(t.in, t.action).ledger]
			step.Did = "calls the gateway, which then has: " + saga.Describe(ledger, a.event.Subject())
		case t.verb == lose:
			step.Heard, step.From, step.Command, step.State = "the answer", saga.Gateway, false, trace.Retrying
		default:
			if t.verb == commit {
				step.Heard, step.From, step.Command = "the answer", saga.Gateway, false
			}
			outcome := p.effect(t.in, t.action).outcome
			step.Did, step.Ignored = outcome.Words, outcome.Effect == work.Unchanged
			step.Compensates = outcome.Effect == work.Undone
			for _, event := range outcome.Emitted {
				step.Emits, senders[event.Type()] = append(step.Emits, event.Type()), c.Service
			}
		}
		if whose := strings.Trim(p.whose(a), " []"); whose != "" {
			step.Notes = append(step.Notes, whose)
		}
		steps = append(steps, step)
	}
	return steps
}

// State says what each part holds about each order.
func (p *Play) State() (all []trace.Holding) {
	for i, part := range p.Parts {
		var holds []string
		for _, id := range p.Orders {
			holds = append(holds, saga.Describe(p.states[p.world.states[i]], string(id)))
		}
		if part == p.Saga.Stockroom {
			holds = append(holds, fmt.Sprint(p.available(p.world), " on the shelf"))
		}
		all = append(all, trace.Holding{Part: part, Holds: strings.Join(holds, " · ")})
	}
	return all
}

// Facts are each order's.
func (p *Play) Facts() []saga.Facts { return p.verdict(p.world).facts }

// Findings lists the invariants that are broken now.
func (p *Play) Findings() []Finding { return p.verdict(p.world).violations }

// Finished says that every order is final and has its e-mails.
func (p *Play) Finished() bool { return p.verdict(p.world).finished }
