package verify

import (
	"encoding/binary"
	"slices"
)

// stateID and actionID are places in the Machine's lists.
type (
	stateID  uint32
	actionID uint32
)

// world is one state of the whole system.
type world struct {
	// tables has the state of each struct of tables.
	tables []stateID
	// facts is sorted, and holds a fact as many times as it is true.
	facts []fact
}

// fact is something that is true of an action.
type fact uint32

type mark uint32

const (
	// owed: the broker has yet to get this delivery committed. It is there once for each event with the same data.
	owed mark = iota
	// sent: a duplicate of this delivery may arrive at any time. It is left out where the inbox would drop that
	// unseen.
	sent
	// held: a handler's call has returned this answer, and its commit may still follow.
	held
	// made: this request has been made. It is there once for each time that counts.
	made
	// refused: this request was refused the first time.
	refused
	// skipped: this delivery has left work that cannot run here, in a plain handler or in an AfterCommit.
	skipped
	// inTransit: a handler's call may have sent this request to a fake and given up on it, so it can still arrive.
	inTransit

	markBits = 3
)

func (m mark) of(action actionID) fact { return fact(action)<<markBits | fact(m) }
func (f fact) mark() mark              { return mark(f & (1<<markBits - 1)) }
func (f fact) action() actionID        { return actionID(f >> markBits) }

func (w *world) has(f fact) bool {
	_, found := slices.BinarySearch(w.facts, f)
	return found
}

func (w *world) count(f fact) (n int) {
	for at, _ := slices.BinarySearch(w.facts, f); at < len(w.facts) && w.facts[at] == f; at++ {
		n++
	}
	return n
}

func (w *world) add(f fact) {
	at, _ := slices.BinarySearch(w.facts, f)
	w.facts = slices.Insert(w.facts, at, f)
}

func (w *world) addOnce(f fact) {
	if at, found := slices.BinarySearch(w.facts, f); !found {
		w.facts = slices.Insert(w.facts, at, f)
	}
}

func (w *world) remove(f fact) {
	if at, found := slices.BinarySearch(w.facts, f); found {
		w.facts = slices.Delete(w.facts, at, at+1)
	}
}

// become makes w a copy of other, in w's own memory.
func (w *world) become(other *world) {
	w.tables, w.facts = append(w.tables[:0], other.tables...), append(w.facts[:0], other.facts...)
}

func (w *world) equal(other *world) bool {
	return slices.Equal(w.tables, other.tables) && slices.Equal(w.facts, other.facts)
}

// pack appends the world in few bytes, which is how the search keeps it.
func (w *world) pack(to []byte) []byte { return pack(pack(to, w.tables), w.facts) }

func pack[N ~uint32](to []byte, numbers []N) []byte {
	for _, n := range numbers {
		to = binary.AppendUvarint(to, uint64(n))
	}
	return to
}

// unpack is the reverse of pack, for a world that has as many tables as w has now.
func (w *world) unpack(packed []byte) {
	w.facts = w.facts[:0]
	for i := 0; len(packed) > 0; i++ {
		n, length := binary.Uvarint(packed)
		if packed = packed[length:]; i < len(w.tables) {
			w.tables[i] = stateID(n)
		} else {
			w.facts = append(w.facts, fact(n))
		}
	}
}
