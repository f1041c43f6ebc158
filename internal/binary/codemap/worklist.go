package codemap

import (
	"math/bits"
	"slices"
)

// A worklist is a set of places that wait to be visited.
type worklist struct {
	byMap map[*Map]*offsets
	stack []*offsets // those that are not empty
}

// offsets are the places of one map. Dense code can have one for every other
// byte, so each takes a bit, and a stack tells which words have any.
type offsets struct {
	m     *Map
	set   bitset
	words []int32
}

func (w *worklist) add(p place) {
	o := w.byMap[p.m]
	if o == nil {
		if w.byMap == nil {
			w.byMap = map[*Map]*offsets{}
		}
		o = &offsets{m: p.m, set: newBitset(len(p.m.Code))}
		w.byMap[p.m] = o
	}
	if len(o.words) == 0 {
		w.stack = append(w.stack, o)
	}
	if o.set[p.at>>6] == 0 {
		o.words = append(o.words, int32(p.at>>6))
	}
	o.set.set(p.at)
}

// take removes a place, which lies near the one that was last added to its map.
func (w *worklist) take() (p place, ok bool) {
	if len(w.stack) == 0 {
		return p, false
	}
	o := w.stack[len(w.stack)-1]
	word := int(o.words[len(o.words)-1])
	at := 64*word + bits.TrailingZeros64(o.set[word])
	o.set.unset(at)
	if o.set[word] == 0 {
		o.words = o.words[:len(o.words)-1]
	}
	if len(o.words) == 0 {
		w.stack = w.stack[:len(w.stack)-1]
	}
	return place{o.m, at}, true
}

// reverse makes the places that were added first the next to be taken.
func (w *worklist) reverse() {
	slices.Reverse(w.stack)
	for _, o := range w.stack {
		slices.Reverse(o.words)
	}
}
