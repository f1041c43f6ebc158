package layout

import "math"

// This file decides whether an assembler may refuse a layout. It may if a value could be too
// large for its field, such as the distance of a short jump. Distances depend on the forms that
// the assembler chooses, so we take each item at its shortest and at its longest, and ask
// whether the value fits at both extremes.

// SurelyFits reports whether every value of a valid case fits its field, whichever right forms
// an assembler chooses. If so, a refusal is a fault.
func (c *Case) SurelyFits(policy Policy) bool {
	if c.handWritten() { // A linker may refuse what no compiler emits.
		return false
	}
	if !c.hasNarrowField() {
		return true
	}
	e := extremesOf(c, policy)
	for i := range e.items {
		if it := &e.items[i]; it.Kind.Reach != nil && !e.fits(i, it.Kind.Reach(it, c.Mode)) {
			return false
		}
	}
	return true
}

// hasNarrowField reports whether the case has a field of under 32 bits or an outside address. Every distance within a layout fits in 32.
func (c *Case) hasNarrowField() bool {
	for i := range c.Items {
		it := &c.Items[i]
		if it.Kind == ExternItem {
			return true
		}
		if it.Kind.Reach != nil {
			if bits := it.Kind.Reach(it, c.Mode); bits != 0 && bits < 32 {
				return true
			}
		}
	}
	return false
}

// extremes bound where each item of a case starts. Each slice has one more entry, for the end of the code.
type extremes struct {
	*Case
	binders
	items       []Item // in the order of their code
	first, last []int  // the offset if all before it are at their shortest, and at their longest
}

// ownRoom is what we allow before each item for the padding of an assembler that is known to add its own.
const ownRoom = 64

func extremesOf(c *Case, policy Policy) *extremes {
	e := &extremes{Case: c, items: c.InCodeOrder()}
	e.find(e.items)
	own := 0
	if policy.OwnPadding || policy.JCC || c.JCC || c.Bundle != 0 {
		own = ownRoom
	}
	n := len(e.items) + 1
	e.first, e.last = make([]int, n), make([]int, n)
	e.last[0] = own
	for i := range e.items {
		it := &e.items[i]
		least, _, most := it.Sizes(c.Mode)
		switch addressIsKnown := e.first[i] == e.last[i] && own == 0; {
		case it.Kind == SectionItem:
			most = it.Boundary - 1
		case it.Kind.Pads() && addressIsKnown:
			least = it.PaddingAt(c.Base + uint64(e.first[i]))
			most = least
		}
		e.first[i+1] = e.first[i] + least
		e.last[i+1] = e.last[i] + most + own
	}
	return e
}

// fits reports whether the value of item i always fits in so many signed bits.
func (e *extremes) fits(i, bits int) bool {
	if bits == 0 {
		return true
	}
	it, limit := &e.items[i], int64(1)<<(bits-1)-1
	within := func(least, most int64) bool { return -limit-1 <= least && least <= most && most <= limit }
	if it.Kind.Refers == Difference {
		from, to := e.pointOf(it.Minus), e.pointOf(it.N)
		return within(e.between(from, to)) && !e.signMayFlip(from, to)
	}
	if bits == 32 {
		limit -= 16 // An assembler may measure from either end of an instruction, before it knows its length.
	}
	least, most := e.displacement(i, bits)
	return within(e.wrapped(least), e.wrapped(most))
}

// displacement bounds the distance from the end of item i to its label, if the item is one instruction with so many bits for that.
func (e *extremes) displacement(i, bits int) (least, most int64) {
	label := e.pointOf(e.items[i].N)
	if !label.outside && label.item > i {
		return e.between(point{item: i + 1}, label)
	}
	shortest, longest, _ := e.items[i].Sizes(e.Mode)
	if bits == 8 {
		longest = shortest
	}
	least, most = e.between(point{item: i}, label)
	return least - int64(longest), most - int64(shortest)
}

// signMayFlip reports whether two points may be so far apart that their difference has the wrong sign in 64 bits.
func (e *extremes) signMayFlip(from, to point) bool {
	fromLeast, fromMost := e.addresses(from)
	toLeast, toMost := e.addresses(to)
	return max(fromMost, toMost)-min(fromLeast, toLeast) > math.MaxInt64
}

// A point is the start of an item, or an address outside the code.
type point struct {
	item    int
	outside bool
	address uint64
}

func (e *extremes) pointOf(label int) point {
	i := e.of(label)
	return point{item: i, outside: e.items[i].Kind == ExternItem, address: e.items[i].Value}
}

// between bounds the address of one point less that of another.
func (e *extremes) between(from, to point) (least, most int64) {
	if from.outside || to.outside {
		fromLeast, fromMost := e.addresses(from)
		toLeast, toMost := e.addresses(to)
		return int64(toLeast - fromMost), int64(toMost - fromLeast)
	}
	shortest := int64(e.first[to.item] - e.first[from.item])
	longest := int64(e.last[to.item] - e.last[from.item])
	return min(shortest, longest), max(shortest, longest)
}

func (e *extremes) addresses(p point) (least, most uint64) {
	if p.outside {
		return p.address, p.address
	}
	return e.Base + uint64(e.first[p.item]), e.Base + uint64(e.last[p.item])
}

// wrapped is the shortest distance that ends at the same address, since addresses wrap at the mode's width.
func (e *extremes) wrapped(distance int64) int64 {
	return int64(signExtend(uint64(distance), int(e.Mode)))
}
