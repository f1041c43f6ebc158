package builder

// This file gives each item its offset and size. The difficulty is that sizes
// depend on addresses, and addresses on sizes.
//
// Jumps and padding are settled in one walk, which goes back a little whenever
// a jump must grow or padding must be added. That stays linear because a short
// jump sees only 128 bytes. A LEB128 number can span any distance, so its length
// is fixed during a walk, and the walk is repeated if one turns out too short.
// Whatever the caller pinned is checked last, when nothing moves any more.

import (
	"fmt"
	"math"

	"github.com/nopdiff/nopdiff/encoder"
)

const (
	none = -1

	// Padding repeats within two steps of a bundle and 32 of a byte, so more tries than this go round in a circle.
	maxTries = 128
	// A jump that grows is placed again from its site. Past this many with one site, jumps start long, to keep the time linear.
	maxShortJumps = 64
	// Each LEB128 number of a chain can make the next one grow. After this many walks all get their longest form, to keep the time linear.
	maxWalks = 16
)

// A cursor is all that placing an item needs to know of those before it.
type cursor struct {
	offset  int
	site    int
	jumps   int // since site
	last    int // the last item that has bytes
	lock    int // the open one
	waiting int // no short jump before this item has its label still to come
}

// settle places the items until each LEB128 number holds its value, and returns the size of the code.
func (b *Builder) settle() (int, error) {
	for i := range b.items {
		if it := &b.items[i]; it.kind.isLEB() {
			it.size = 1
		}
	}
	for walks := 1; ; walks++ {
		size, err := b.place()
		if err != nil || !b.growLEBs(walks >= maxWalks) {
			return size, err
		}
	}
}

// growLEBs reports whether any LEB128 number was too short, and lengthens those that were, or else all.
func (b *Builder) growLEBs(all bool) (grew bool) {
	for i := range b.items {
		it := &b.items[i]
		if !it.kind.isLEB() {
			continue
		}
		size := b.lebLen(it)
		if all {
			size = b.longestLEB(it)
		}
		if size > it.size {
			it.size = size
			grew = true
		}
	}
	return grew
}

// checkRanges returns an error for the first field that cannot hold its value.
func (b *Builder) checkRanges() error {
	for i := range b.items {
		switch it := &b.items[i]; {
		case it.pinned && !b.reaches(it):
			return itemError(it.number, b.reachError(it))
		case it.less != 0 && !b.holds(it):
			return itemError(it.number, b.differenceError(it))
		}
	}
	return nil
}

// place is one walk, and returns the size of the code. A jump grows once, as
// soon as the walk is 128 bytes past it. At most 64 jumps are that near to an
// item, which bounds how often the item is placed.
func (b *Builder) place() (int, error) {
	for i := range b.items {
		it := &b.items[i]
		it.prefixes = 0
		if !it.pinned {
			it.form = leastForm(it.kind)
		}
	}
	c := cursor{last: none, lock: none}
	retry := false
	for i := 0; i < len(b.items); {
		it := &b.items[i]
		if !retry {
			it.before = c
			it.pad, it.tries = 0, 0
		}
		c = b.advance(i)
		retry = false
		if c.offset > MaxSize {
			return 0, itemError(it.number, fmt.Errorf("the code %w in %d bytes", ErrNoFit, MaxSize))
		}
		if jump := b.outOfReach(i, &c); jump != nil {
			jump.form = near
			i = jump.site
			c = b.items[i].before
			continue
		}
		site, shift := b.misplaced(i, &c)
		if shift == 0 {
			i++
			continue
		}
		padded := &b.items[site]
		if padded.tries == maxTries {
			return 0, itemError(it.number, fmt.Errorf("it %w between boundaries, however item %d is padded, and no later one may be", ErrNoFit, padded.number+1))
		}
		padded.pad += shift
		padded.tries++
		i = site
		retry = true
	}
	if last := b.lastAddress(); b.options.Base > last || c.offset > 0 && uint64(c.offset-1) > last-b.options.Base {
		return 0, fmt.Errorf("builder: code of %d bytes at %#x %w in the %d-bit address space", c.offset, b.options.Base, ErrNoFit, b.e.Mode())
	}
	return c.offset, nil
}

// advance places item i, and returns the cursor after it.
func (b *Builder) advance(i int) cursor {
	it := &b.items[i]
	c := it.before
	shadowed := c.last != none && b.items[c.last].traits&shadows != 0
	if c.lock == none && !shadowed || b.options.Bundle == 0 && b.options.JCC == JCCOff {
		c.site, c.jumps = i, 0
	}
	it.site = c.site
	it.at = c.offset + it.pad
	switch {
	case it.kind.isReference():
		c.jumps++
		b.sizeReference(it, c.jumps > maxShortJumps)
	case it.boundary != 0:
		it.size = b.gap(it.at+it.n&(it.boundary-1), it.boundary)
		if it.size > it.limit {
			it.size = 0
		}
	case it.kind == lockItem:
		c.lock = i
	case it.kind == unlockItem:
		c.lock = none
	}
	c.offset = it.end()
	if it.size > 0 {
		c.last = i
	}
	return c
}

// sizeReference gives an instruction that refers to a label the size of its form.
// If the label is outside, the instruction's own address decides the form at once.
func (b *Builder) sizeReference(it *item, crowded bool) {
	switch {
	case it.pinned:
	case b.binding(it.label).outside:
		for it.form = leastForm(it.kind); ; it.form++ {
			it.size = b.referenceLen(it)
			if b.reaches(it) {
				return
			}
		}
	case crowded:
		it.form = near
	}
	it.size = b.referenceLen(it)
}

// mayGrow reports whether an item is a short jump that the walk may yet find too short.
func (b *Builder) mayGrow(it *item) bool {
	return it.isShort() && !it.pinned && !b.binding(it.label).outside
}

// outOfReach returns a short jump that cannot reach its label, now that item i is placed.
func (b *Builder) outOfReach(i int, c *cursor) *item {
	if it := &b.items[i]; b.mayGrow(it) && b.binding(it.label).item < i && !b.reaches(it) {
		return it
	}
	for ; c.waiting <= i; c.waiting++ {
		first := &b.items[c.waiting]
		if !b.mayGrow(first) || b.binding(first.label).item <= i {
			continue
		}
		if c.offset-first.end() > math.MaxInt8 {
			return first
		}
		break
	}
	return nil
}

// misplaced returns the site whose padding must grow for the sake of item i, and by how much: 0 if all is well.
func (b *Builder) misplaced(i int, c *cursor) (site, shift int) {
	it := &b.items[i]
	if b.options.JCC != JCCOff && it.traits&branches != 0 {
		first := it
		if last := it.before.last; it.kind == jumpIfItem && last != none && b.items[last].traits&fuses != 0 && b.items[last].end() == it.at {
			first = &b.items[last]
		}
		if b.crosses(first.at, it.end()+1, encoder.JCCBoundary) { // ending on the boundary counts too
			return first.site, b.shift(first.site, encoder.JCCBoundary, 1) // with alignment in a group, any step may be the right one
		}
	}
	start := it.at
	if c.lock != none {
		start = b.items[c.lock].at
	}
	if bundle := b.options.Bundle; bundle != 0 && (it.kind.isInstruction() || c.lock != none) && b.crosses(start, it.end(), bundle) {
		return it.site, b.shift(it.site, bundle, max(b.gap(start, bundle), 1))
	}
	return 0, 0
}

// shift first takes all that hangs on a site to the next boundary. If that is not enough, it goes on by step.
func (b *Builder) shift(site, boundary, step int) int {
	if gap := b.gap(b.items[site].at, boundary); gap > 0 && b.items[site].tries == 0 {
		return gap
	}
	return step
}

func (b *Builder) address(offset int) uint64 { return b.options.Base + uint64(offset) }

// gap returns the distance from an offset up to the next address that is a multiple of boundary.
func (b *Builder) gap(offset, boundary int) int { return int(-b.address(offset) & uint64(boundary-1)) }

func (b *Builder) crosses(start, end, boundary int) bool {
	return end-start > b.gap(start+1, boundary)+1
}
