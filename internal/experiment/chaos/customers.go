package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"orderflow/internal/customer"
	"orderflow/internal/inspect/client"
	"orderflow/kit"
)

// maxRecent bounds the subjects whose events a fault delivers again.
const maxRecent = 50

// turn is one run of a scenario. Its random numbers decide which requests of Run.Maybe are sent; with none, none is.
type turn struct {
	scenario *kit.Scenario
	random   *rand.Rand
}

func drawTurns(random *rand.Rand, from []*kit.Scenario, n int) []turn {
	deck := customer.Deck(from)
	turns := make([]turn, n)
	for i := range turns {
		turns[i] = turn{deck[random.IntN(len(deck))], rand.New(rand.NewPCG(random.Uint64(), 0))}
	}
	return turns
}

// customers keep their own list of the subjects that were accepted.
type customers struct {
	system   *client.System
	mu       sync.Mutex
	accepted map[string]*kit.Scenario
	recent   []string
	// renamed says that a service chooses the ids, so that a repeated request could make a second subject.
	renamed bool
}

// play returns the ids of those that it has begun.
func (c *customers) play(ctx context.Context, t turn) (ids []string, _ error) {
	player := c.system.PersistentCustomer()
	player.Maybe = func() bool { return t.random != nil && t.random.IntN(2) == 0 }
	begun, err := player.Play(ctx, t.scenario)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, subject := range begun {
		if c.renamed = c.renamed || subject.Renamed; !subject.Refused {
			c.accepted[subject.ID], ids = t.scenario, append(ids, subject.ID)
		}
	}
	c.recent = append(c.recent, ids...)
	c.recent = c.recent[max(0, len(c.recent)-maxRecent):]
	return ids, err
}

func (c *customers) latest() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.recent)
}

// expect holds a subject to its scenario.
func (c *customers) expect(w kit.World, id, outcome string) []kit.Violation {
	switch scenario := c.accepted[id]; {
	case scenario == nil && c.renamed:
		return []kit.Violation{kit.Unfulfilled(kit.Unexpected,
			"no customer was given this %s: one was stored twice", c.system.Noun())}
	case scenario != nil && outcome != "":
		return scenario.Judge(w, id, outcome)
	}
	return nil
}
