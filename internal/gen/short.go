package gen

// This file writes every short layout. A fault that depends on what stands beside what, such as
// a label just after an address load, needs only a few items, but just the right ones. So we list
// each sequence of kinds, and for each sequence every way to place its labels. The longer the
// sequence, the fewer kinds the budget has room for, and the commonest come first.

import (
	"cmp"
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A shortSet is all layouts of one length, over as many kinds as its budget allows.
type shortSet struct {
	length int  // in items, not counting labels
	shared bool // all references go to one label
	budget int  // in layouts
}

var shortSets = []shortSet{
	{length: 1, budget: 200},
	{length: 2, budget: 6000},
	{length: 3, budget: 2800},
	{length: 3, budget: 3000, shared: true},
	{length: 4, budget: 1300, shared: true},
}

// A slot is one item of a short layout. Its labels are named by their places: place i is just before item i.
type slot struct {
	kind     *layout.Kind
	to, from int // the places of label N and label Minus
}

// commonest orders the kinds that short layouts are made of.
func (r *Repertoire) commonest() []*layout.Kind {
	// These differ most in how an assembler handles them. The rest follow by weight.
	first := []*layout.Kind{layout.JmpItem, layout.OpItem, layout.AlignItem, layout.AddrItem, layout.JneItem, layout.CallItem}
	rank := func(kind *layout.Kind) int {
		if i := slices.Index(first, kind); i >= 0 {
			return i
		}
		return len(first)
	}
	kinds := those(r.neighbours(), func(kind *layout.Kind) bool { return !kind.Binds })
	slices.SortStableFunc(kinds, func(a, b *layout.Kind) int { return cmp.Or(rank(a)-rank(b), b.Weight-a.Weight) })
	return kinds
}

// slotsOf lists the ways in which a kind can fill one slot of a set.
func (s shortSet) slotsOf(kind *layout.Kind) (slots []slot) {
	if s.shared || !kind.UsesLabel() {
		return []slot{{kind: kind}}
	}
	for to := range s.length + 1 {
		if refersToOne(kind) {
			slots = append(slots, slot{kind: kind, to: to})
			continue
		}
		for from := range s.length + 1 {
			if from != to && (from < to || kind != layout.ULEBItem) {
				slots = append(slots, slot{kind, to, from})
			}
		}
	}
	return slots
}

// count is the number of layouts of the set, if each slot can be filled in so many ways.
func (s shortSet) count(ways int) int {
	n := 1
	if s.shared {
		n = s.length + 1
	}
	for range s.length {
		n *= ways
	}
	return n
}

// sequences yields every sequence of a length over some choices. It reuses its slice.
func sequences[T any](choices []T, length int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		sequence := make([]T, length)
		total := shortSet{length: length}.count(len(choices))
		for number := range total {
			for i := range sequence {
				sequence[i] = choices[number%len(choices)]
				number /= len(choices)
			}
			if !yield(sequence) {
				return
			}
		}
	}
}

func (l *list) shortLayouts(s shortSet) {
	var choices []slot
	for _, kind := range l.commonest() {
		if more := s.slotsOf(kind); s.count(len(choices)+len(more)) <= s.budget {
			choices = append(choices, more...)
		}
	}
	for slots := range sequences(choices, s.length) {
		places := 1
		if s.shared && slices.ContainsFunc(slots, func(s slot) bool { return s.kind.UsesLabel() }) {
			places = s.length + 1
		}
		for place := range places {
			for i := 0; i < len(slots) && s.shared; i++ {
				slots[i].to = place
			}
			l.write(func(d *draft) { d.slots(slots) })
		}
	}
}

// slots adds the items of a short layout, and a label at each place that one of them refers to.
func (d *draft) slots(slots []slot) {
	d.items = slices.Grow(d.items, 2*len(slots))
	labels := map[int]int{} // by place
	needLabel := func(place int) {
		if _, have := labels[place]; !have {
			labels[place] = d.newLabel()
		}
	}
	for _, s := range slots {
		if s.kind.UsesLabel() {
			needLabel(s.to)
		}
		if isDifference(s.kind) {
			needLabel(s.from)
		}
	}
	for place := range len(slots) + 1 {
		if label, have := labels[place]; have {
			d.bind(label)
		}
		if place == len(slots) {
			break
		}
		s := slots[place]
		if !s.kind.UsesLabel() {
			d.item(s.kind)
			continue
		}
		it := d.drawFields(d.variant(s.kind))
		it.N = labels[s.to]
		if isDifference(s.kind) {
			it.Minus = labels[s.from]
		}
		d.add(it)
	}
}
