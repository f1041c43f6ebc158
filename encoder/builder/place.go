package builder

import (
	"fmt"
	"math"

	"github.com/nopdiff/nopdiff/encoder"
)

type kind uint8

// The kinds up to markItem are instructions, and those up to addressItem refer to a label.
const (
	jumpItem kind = iota
	jumpIfItem
	callItem
	addressItem
	opItem
	patchItem
	markItem
	dataItem
	nopItem
	fillItem
	trapItem
	labelItem
	lockItem
	unlockItem
)

func (k kind) relaxes() bool       { return k <= jumpIfItem }
func (k kind) refers() bool        { return k <= addressItem }
func (k kind) isInstruction() bool { return k <= markItem }

const (
	none = -1

	shortJumpLen = 2
	// Padding repeats within two steps of a bundle and 32 of a byte, so more tries than this go round in a circle.
	maxTries = 128
	// A jump that grows is placed again from its site. Past this many with one site, jumps start long, to keep the time linear.
	maxShortJumps = 64
)

type item struct {
	kind            kind
	traits          traits
	operand         byte // a condition, a register or a fill
	n               int  // an index of labels, an offset into bytes, or the offset of an alignment
	boundary, limit int  // of an alignment

	long     bool
	prefixes uint8  // added
	tries    uint8  // at finding pad
	pad      int    // bytes of the builder's own, before the item
	at, size int    // offset and length, without pad
	site     int    // the last item, up to this one, that may have pad
	before   cursor // to go back to
}

func (it *item) end() int { return it.at + it.size }

func (it *item) isShort() bool { return it.kind.relaxes() && !it.long }

// A cursor is all that placing an item needs to know of those before it.
type cursor struct {
	offset  int
	site    int
	jumps   int // since site
	last    int // the last item that has bytes
	lock    int // the open one
	waiting int // no short jump before this item has its label still to come
}

// place gives each item its offset and size, and returns their sum. It walks
// forward once, and goes back when a jump must grow or padding must be added.
// A jump grows once, as soon as the walk is 128 bytes past it. At most 64 jumps
// are that near to an item, which bounds how often the item is placed.
func (b *Builder) place() (int, error) {
	c := cursor{last: none, lock: none}
	for i, retry := 0, false; i < len(b.items); {
		if it := &b.items[i]; !retry {
			it.before, it.pad, it.tries = c, 0, 0
		}
		if c, retry = b.advance(i), false; c.offset > MaxSize {
			return 0, itemError(i, fmt.Errorf("the code %w in %d bytes", ErrNoFit, MaxSize))
		}
		if jump := b.outOfReach(i, &c); jump != nil {
			jump.long, i = true, jump.site
			c = b.items[i].before
		} else if site, shift := b.misplaced(i, &c); shift == 0 {
			i++
		} else if it := &b.items[site]; it.tries < maxTries {
			it.pad, it.tries = it.pad+shift, it.tries+1
			i, retry = site, true
		} else {
			return 0, itemError(i, fmt.Errorf("it %w between boundaries, however item %d is padded, and no later one may be", ErrNoFit, site+1))
		}
	}
	if last := uint64(1)<<b.e.Mode() - 1; b.options.Base > last || c.offset > 0 && uint64(c.offset-1) > last-b.options.Base {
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
	it.site, it.at = c.site, c.offset+it.pad
	switch {
	case it.kind.refers():
		c.jumps++
		it.long = it.long || c.jumps > maxShortJumps
		it.size = b.referenceLen(it)
	case it.boundary != 0:
		if it.size = b.gap(it.at+it.n&(it.boundary-1), it.boundary); it.size > it.limit {
			it.size = 0
		}
	case it.kind == lockItem:
		c.lock = i
	case it.kind == unlockItem:
		c.lock = none
	}
	if c.offset = it.end(); it.size > 0 {
		c.last = i
	}
	return c
}

// outOfReach returns a short jump that cannot reach its label, now that item i is placed.
func (b *Builder) outOfReach(i int, c *cursor) *item {
	if it := &b.items[i]; it.isShort() && b.labels[it.n] < i && b.target(it)-it.end() < math.MinInt8 {
		return it
	}
	for ; c.waiting <= i; c.waiting++ {
		if first := &b.items[c.waiting]; !first.isShort() || b.labels[first.n] <= i {
			continue
		} else if c.offset-first.end() > math.MaxInt8 {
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

// target returns the offset of the label that an item refers to.
func (b *Builder) target(it *item) int { return b.items[b.labels[it.n]].at }

// gap returns the distance from an offset up to the next address that is a multiple of boundary.
func (b *Builder) gap(offset, boundary int) int { return int(-b.address(offset) & uint64(boundary-1)) }

func (b *Builder) crosses(start, end, boundary int) bool {
	return end-start > b.gap(start+1, boundary)+1
}
