package gen

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A draft is a layout that is being written. It knows the address that it has reached, provided
// that forward jumps stay short and the assembler adds nothing. That is what lets it aim at an
// edge. Where the guess is wrong, the layout is still valid, and only misses its aim.
type draft struct {
	*rand.Rand
	*Repertoire
	palette []*layout.Kind // the kinds that it draws from
	items   []layout.Item

	base, at uint64
	pinned   bool // the items depend on the base, so that must not move
	section  int
	ends     map[int]uint64 // the address at which each other section was left

	places  []uint64 // of each label, or unbound
	pending []int    // labels that any later place may bind
}

const unbound = ^uint64(0)

// newDraft starts at a low base, and draws from every kind of the repertoire.
func (r *Repertoire) newDraft(random *rand.Rand) *draft {
	d := &draft{Rand: random, Repertoire: r, palette: r.kinds, base: r.plain.Pos, at: r.plain.Pos}
	d.moveTo(oneOf(d, 0, 0, d.Uint64N(64), d.Uint64N(64), d.Uint64N(256), page+d.Uint64N(64)))
	return d
}

// finish binds the labels that still wait. It reports whether the layout is valid, and one that the target takes.
func (d *draft) finish() (layout.Request, bool) {
	for len(d.pending) > 0 {
		d.label()
		d.fill(d.IntN(3))
	}
	request := layout.NewLayout(d.Mode, d.base, slices.Clip(d.items))
	OrderUnsigned(&request)
	return request, len(d.items) <= layout.MaxItems && d.Takes(&request) && layout.CheckItems(d.Mode, d.base, d.items) == nil
}

// OrderUnsigned swaps the labels of each uleb whose value would be negative.
func OrderUnsigned(request *layout.Request) {
	if !layout.Has(request.Items, layout.ULEBItem) {
		return
	}
	ranks := map[int]int{}
	for i, it := range new(request.Case()).InCodeOrder() {
		if it.Kind == layout.LabelItem {
			ranks[it.N] = i
		}
	}
	for i := range request.Items {
		it := &request.Items[i]
		one, oneIsInside := ranks[it.N]
		other, otherIsInside := ranks[it.Minus]
		if it.Kind == layout.ULEBItem && oneIsInside && otherIsInside && one < other {
			it.N, it.Minus = it.Minus, it.N
		}
	}
}

func oneOf[T any](d *draft, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *draft) oneIn(n int) bool { return d.IntN(n) == 0 }

// add appends an item, unless the target lacks its kind.
func (d *draft) add(it layout.Item) {
	if !d.has(it.Kind) {
		return
	}
	long := false
	switch kind := it.Kind; {
	case kind == layout.LabelItem:
		d.places[it.N] = d.at
	case kind == layout.ExternItem:
		d.places[it.N] = it.Value
	case kind == layout.SectionItem:
		d.enter(it.N)
	case kind.Branches() && d.places[it.N] != unbound:
		distance := int64(d.places[it.N] - (d.at + shortJump))
		long = distance < -shortReach-1 || distance > shortReach
	}
	d.pinned = d.pinned || aligns(it.Kind) || it.Kind == layout.ExternItem || it.Kind == layout.SectionItem
	d.items = append(d.items, it)
	d.at += uint64(lengthAt(&d.items[len(d.items)-1], d.Mode, d.at, long))
}

// enter goes on where a section was left. Where a new one will lie is not known yet, so it goes on from here.
func (d *draft) enter(section int) {
	if d.ends == nil {
		d.ends = map[int]uint64{}
	}
	d.ends[d.section] = d.at
	d.section = section
	if end, entered := d.ends[section]; entered {
		d.at = end
	}
}

// put adds an item whose only field is n.
func (d *draft) put(kind *layout.Kind, n int) { d.add(layout.Item{Kind: kind, N: n}) }

// moveTo gives the layout another base, and reports whether that could be done.
func (d *draft) moveTo(base uint64) bool {
	if d.pinned || !d.hasBase(base) {
		return false
	}
	move := base - d.base
	d.base += move
	d.at += move
	for label, place := range d.places {
		if place != unbound {
			d.places[label] += move
		}
	}
	return true
}

// shift moves the base so that a multiple of boundary lies n bytes ahead, and reports whether that could be done.
func (d *draft) shift(boundary, n int) bool {
	return d.moveTo(d.base + uint64(layout.Distance(d.at+uint64(n), boundary)))
}

// reach goes on to an address that is n bytes short of a multiple of boundary. At the start it mostly moves the base.
func (d *draft) reach(boundary, n int) {
	distance := layout.Distance(d.at+uint64(n), boundary)
	near := distance <= 2*layout.JCCWindow
	if len(d.items) == 0 && (!near || !d.oneIn(4)) && d.shift(boundary, n) {
		return
	}
	if near {
		d.fill(distance)
	}
}

// fill adds n bytes that no relaxation changes, in few items. It adds fewer only if the target has no way to make up n, and none if no layout can be so long.
func (d *draft) fill(n int) {
	for n > 0 && n <= layout.MaxLength {
		before := d.at
		switch kind := d.filler(n); kind {
		case layout.NopItem:
			d.put(kind, d.part(kind, n))
		case layout.DataItem:
			d.add(layout.Item{Kind: kind, Code: d.bytes(d.part(kind, n))})
		default:
			length := min(n, oracle.MaxLength-d.IntN(1+d.IntN(oracle.MaxLength)))
			for length > 0 && d.byLength[length] == nil {
				length--
			}
			if length > 0 {
				d.op(oneOf(d, d.byLength[length]...))
			}
		}
		if d.at == before {
			return
		}
		n -= int(d.at - before)
	}
}

// filler draws the kind of the next item of a fill of n bytes. Short fills are instructions, and long ones are not.
func (d *draft) filler(n int) *layout.Kind {
	const short, long = 8, 300
	bulk := layout.NopItem
	if !d.has(bulk) || d.has(layout.DataItem) && n <= page && d.oneIn(2) {
		bulk = layout.DataItem
	}
	switch {
	case !d.has(bulk):
		return layout.OpItem
	case n > long, d.byLength[1] == nil:
		return bulk
	case n > short && slices.Contains(d.palette, bulk) && !d.oneIn(3):
		return bulk
	}
	return layout.OpItem
}

// part is how much of a fill of n bytes one nop or data takes: all or nearly all, if the target has such a length.
func (d *draft) part(kind *layout.Kind, n int) int {
	if n > 8 && d.oneIn(2) {
		n -= d.IntN(8)
	}
	return min(n, d.nearestSize(kind, 1<<bits.Len(uint(n-1))))
}

// gap is fill, but where it can it moves the base so that one alignment takes all n bytes.
// That makes a shorter witness than instructions do, and serves a target that has no nop or data.
func (d *draft) gap(n int) {
	boundary := 1 << bits.Len(uint(n))
	it := layout.Item{Kind: layout.AlignItem, Boundary: boundary}
	if n >= 64 && d.hasItem(&it) && d.shift(boundary, n) {
		d.add(it)
	} else {
		d.fill(n)
	}
}

func (d *draft) newLabel() int {
	d.places = append(d.places, unbound)
	return len(d.places) - 1
}

func (d *draft) bind(label int) { d.put(layout.LabelItem, label) }

// here binds a new label.
func (d *draft) here() int {
	label := d.newLabel()
	d.bind(label)
	return label
}

// later returns a new label, which some later place will bind.
func (d *draft) later() int {
	label := d.newLabel()
	d.pending = append(d.pending, label)
	return label
}

// waiting takes a label that waits for a place, or else a new one.
func (d *draft) waiting() int {
	if len(d.pending) == 0 {
		return d.newLabel()
	}
	i := d.IntN(len(d.pending))
	label := d.pending[i]
	d.pending = slices.Delete(d.pending, i, i+1)
	return label
}

// label binds a label that waits for a place, or a new one.
func (d *draft) label() { d.bind(d.waiting()) }

// anyLabel draws a recent label, or a new one that will be bound later.
func (d *draft) anyLabel() int {
	if n := len(d.places); n > 0 && !d.oneIn(3) {
		return n - 1 - d.IntN(min(n, 6))
	}
	return d.later()
}

// extern binds a new label to an address, which wraps at the mode's width.
func (d *draft) extern(address uint64) int {
	label := d.newLabel()
	d.add(layout.Item{Kind: layout.ExternItem, N: label, Value: address & layout.LastAddress(d.Mode)})
	return label
}
