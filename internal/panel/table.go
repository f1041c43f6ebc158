package panel

import (
	"math/bits"

	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
)

// A symptomTable tallies the departures of a member. With Go's map this was a
// seventh of a whole diff, so it is a flat table whose slots can be fetched ahead.
type symptomTable struct {
	slots  []slot // a power of two of them, at most half in use
	least  []witness
	warmth uint64 // keeps the loads of warm from being optimised away
}

// A slot is all that most departures touch.
type slot struct {
	key   uint64 // 0 if free
	order uint64 // of the least input
	count int64
	entry int // in least
}

// A departure is one input on which a member is at fault.
type departure struct {
	key   uint64
	input int32
}

func keyOf(f fault, s shape.Key) uint64 { return uint64(s)<<4 | uint64(f) }

func (t *symptomTable) home(key uint64) int {
	return int(key * 0x9e3779b97f4a7c15 >> (64 - bits.TrailingZeros(uint(len(t.slots)))))
}

func (t *symptomTable) find(key uint64) *slot {
	for i := t.home(key); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.key == key || s.key == 0 {
			return s
		}
	}
}

// warm starts to load the slots of some departures, all at once.
func (t *symptomTable) warm(departures []departure) {
	if len(t.slots) == 0 {
		t.slots = make([]slot, 1<<8)
	}
	for _, d := range departures {
		t.warmth += t.slots[t.home(d.key)].key
	}
}

// add counts a departure, after warm.
func (t *symptomTable) add(key uint64, count int64, size uint8, input *oracle.Input) {
	s, order := t.find(key), orderOf(size, input)
	if s.key == 0 {
		*s = slot{key, order, count, len(t.least)}
		if t.least = append(t.least, witness{size, *input}); 2*len(t.least) > len(t.slots) {
			t.grow()
		}
		return
	}
	if s.count += count; order <= s.order {
		t.least[s.entry].lower(witness{size, *input})
		s.order = order
	}
}

func (t *symptomTable) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.key != 0 {
			*t.find(s.key) = s
		}
	}
}

// drain empties the table into a list of symptoms and their groups.
func (t *symptomTable) drain() ([]symptom, []group) {
	symptoms, groups := make([]symptom, len(t.least)), make([]group, len(t.least))
	for _, s := range t.slots {
		if s.key != 0 {
			symptoms[s.entry], groups[s.entry] = symptom{fault(s.key & 0x0f), shape.Key(s.key >> 4).Shape()}, group{s.count, t.least[s.entry]}
		}
	}
	clear(t.slots)
	t.least = t.least[:0]
	return symptoms, groups
}
