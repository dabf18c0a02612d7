package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/work"
)

// Play is one path, and the world at its end.
type Play struct {
	*Machine
	world world
	past  []Choice
	// since has the number of the step after which each fact first held.
	since map[fact]int
}

// Choice is a move as a person, or a test that replays it, sees it.
type Choice struct {
	// Name is the move in a path.
	Name, Label string
	Verb        Verb
	// Sure says that it is bound to happen, and Duplicate that its message has been committed before.
	Sure, Duplicate bool
	Service         string
	// Event is the message, unless it is a Request, which has Work. Answer is what the handler's call returns.
	Event  events.Event
	Work   *work.Work
	Answer work.Answer
	// Fakes names those that gave the Answer.
	Fakes []string

	move
	result
	changes bool
}

// Begin returns the Play in which nothing has happened yet.
func (m *Machine) Begin() *Play {
	p := &Play{Machine: m, since: map[fact]int{}}
	p.world.become(&m.empty)
	return p
}

func (p *Play) advance(mv move) {
	p.past = append(p.past, p.choice(mv))
	p.make(&p.world, mv)
	p.noteCalls(&p.world)
	for _, f := range p.world.facts {
		p.since[f] = cmp.Or(p.since[f], len(p.past))
	}
}

// Choices lists what can happen next.
func (p *Play) Choices() (all []Choice) {
	for _, mv := range p.moves(&p.world, nil) {
		all = append(all, p.choice(mv))
	}
	return all
}

// Past lists what has happened.
func (p *Play) Past() []Choice { return p.past }

func (p *Play) choice(mv move) Choice {
	a := p.actions[mv.action]
	c := Choice{Name: string(mv.verb) + ":" + a.name, Verb: mv.verb, Service: a.service, Event: a.event, move: mv}
	c.result, c.changes = p.try(&p.world, mv)
	c.Sure = p.sure(&p.world, mv)
	answer := a
	if c.call != nil && c.call.trouble == nil && mv.verb != Arrive {
		answer = p.actions[c.call.answer]
	}
	if answer.prepared != nil {
		c.Answer, c.Fakes = answer.prepared.Answer, answer.fakes
	}
	switch mv.verb {
	case Request:
		c.Work, c.Label = a.request.Trigger.Work(a.request.Input), a.request.Title
		c.Sure = c.Sure && c.changes // a repeat of it only may happen
		c.Duplicate = p.world.has(made.of(mv.action))
	case Commit:
		c.Label = fmt.Sprintf("%s commits %s late, with the answer that its call had: %s",
			a.service, a.event.Type(), answer.said())
	case Arrive:
		c.Label = fmt.Sprintf("%s reaches %s late; %s sent it earlier", a.late, a.late.Fake, a.service)
	default:
		c.Duplicate = !p.world.has(owed.of(mv.action))
		c.Label = fmt.Sprintf("%s%s to %s", a.event.Type(), reasonOf(a.event), a.service)
		if mv.verb == Call {
			c.Label += fmt.Sprintf(", but the answer of %s is late or lost", strings.Join(c.Fakes, " and "))
		}
	}
	if whose := p.whose(a); whose != "" {
		c.Label += " [" + whose + "]"
	}
	return c
}

// reasonOf tells apart the events of one type that say why they happened.
func reasonOf(event events.Event) string {
	if cancellation, ok := event.(interface{ Why() events.Reason }); ok {
		return " (" + string(cancellation.Why()) + ")"
	}
	return ""
}

func (p *Play) whose(a *action) string {
	if number := p.number(a.subject); number != "" {
		return p.System.SubjectNoun() + number
	}
	return ""
}

// Choose makes the named move.
func (p *Play) Choose(name string) error {
	for _, c := range p.Choices() {
		if c.Name == name {
			p.advance(c.move)
			return nil
		}
	}
	return fmt.Errorf("the move %q cannot be made at step %d", name, len(p.past)+1)
}

// Path names the moves so far.
func (p *Play) Path() (names []string) {
	for _, c := range p.past {
		names = append(names, c.Name)
	}
	return names
}

// maxFollowed ends a cue whose messages never stop.
const maxFollowed = 100

// Follow plays a lesson's cues.
func (p *Play) Follow(cues []kit.Cue) {
	for _, cue := range cues {
		held := func(c Choice) bool {
			return slices.ContainsFunc(cue.Held, func(name string) bool {
				return strings.HasPrefix(p.actions[c.action].name, name)
			})
		}
		for range maxFollowed {
			choices := p.Choices()
			next := slices.IndexFunc(choices, func(c Choice) bool { return strings.HasPrefix(c.Name, cue.Move+":") })
			cued := next >= 0
			if !cued {
				next = slices.IndexFunc(choices, func(c Choice) bool { return c.Sure && c.changes && !held(c) })
			}
			if next >= 0 {
				p.advance(choices[next].move)
			}
			if cued || next < 0 {
				break
			}
		}
	}
}

// World is that of System.Always, now.
func (p *Play) World(subject string) kit.World { return p.about(&p.world, subject) }

// Violations lists what is broken now.
func (p *Play) Violations() (all []kit.Violation) {
	for _, c := range p.past {
		if t := c.trouble(); t != nil && t.final {
			all = append(all, kit.Unfulfilled(kit.Unexpected, "a step of %s fails: %v", c.Service, t))
		}
	}
	if all = append(all, p.violations(&p.world)...); all == nil && p.halted() {
		return []kit.Violation{p.stuck(&p.world)}
	}
	return all
}

// halted says that the path has not come to rest, and that nothing which is sure to happen would move it on.
func (p *Play) halted() bool { return p.rest(&p.world) == underWay && !p.goesOn(&p.world) }

// Finished says that every subject has finished, and that no message is left.
func (p *Play) Finished() bool { return p.rest(&p.world) == ended }

// WaitsForPlain names the messages that only a plain handler could take.
func (p *Play) WaitsForPlain() (all []string) {
	for _, f := range p.world.facts {
		if a := p.actions[f.action()]; f.mark() == skipped && a.handler.Rule == nil {
			all = append(all, a.event.Type()+" to "+a.service)
		}
	}
	return all
}
