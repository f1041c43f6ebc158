package codemap

import (
	"math/bits"
	"slices"
)

// A worklist is a set of places that wait to be visited. Dense code can have one
// for every other byte, so it keeps a bit for each, and a stack of the words that have any.
type worklist struct {
	waiting map[*Map]bitset
	words   []place // the first offset of each
}

func (w *worklist) add(p place) {
	set := w.waiting[p.m]
	if set == nil {
		if w.waiting == nil {
			w.waiting = map[*Map]bitset{}
		}
		set = newBitset(len(p.m.Code))
		w.waiting[p.m] = set
	}
	if set[p.at>>6] == 0 {
		w.words = append(w.words, place{p.m, p.at &^ 63})
	}
	set.set(p.at)
}

// take removes a place, which lies near the one that was added last.
func (w *worklist) take() (p place, ok bool) {
	last := len(w.words) - 1
	if last < 0 {
		return p, false
	}
	p = w.words[last]
	set := w.waiting[p.m]
	p.at += bits.TrailingZeros64(set[p.at>>6])
	set.unset(p.at)
	if set[p.at>>6] == 0 {
		w.words = w.words[:last]
	}
	return p, true
}

// reverse makes the places that were added first the next to be taken.
func (w *worklist) reverse() { slices.Reverse(w.words) }
