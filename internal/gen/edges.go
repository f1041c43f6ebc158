package gen

// This file writes the edges of each range: the last value that fits a field, and the first that
// does not, in both directions. Beyond an edge an assembler must choose a longer form, or refuse.

import (
	"math"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// signedEdges gives the values up to spread away from both ends of a signed field, on either side of each end.
func signedEdges(bits, spread int) (values []int64) {
	for beyond := 1 - spread; beyond <= spread; beyond++ {
		most := int64(1)<<(bits-1) - 1 + int64(beyond)
		values = append(values, most, -most-1)
	}
	return values
}

// shortEdges has each branch that has a short form at the end of that form's reach.
func (l *list) shortEdges() {
	for _, kind := range those(l.kinds, hasShortForm) {
		for _, distance := range signedEdges(8, 1) {
			l.write(func(d *draft) { d.branchOver(kind, int(distance), d.fill) })
		}
	}
	for _, kind := range those(l.distinct(), hasShortForm) {
		// An assembler may measure from the start of the branch or the end of its long form, or in an unsigned byte.
		for _, distance := range slices.Concat(signedEdges(8, 7), signedEdges(9, 2)) {
			l.write(func(d *draft) { d.branchOver(kind, int(distance), oneOf(d, d.fill, d.gap)) })
		}
	}
}

// shortEdgesOverEachKind has each kind of item between such a branch and its label.
func (l *list) shortEdgesOverEachKind() {
	for _, kind := range those(l.distinct(), hasShortForm) {
		places := []int{anyPlace}
		if grows(kind) {
			places = []int{firstPlace, lastPlace}
		}
		for _, between := range l.neighbours() {
			for _, distance := range signedEdges(8, 1) {
				for _, place := range places {
					l.write(func(d *draft) { d.branchOver(d.variant(kind), int(distance), d.spanWith(between, place)) })
				}
			}
		}
	}
}

// windowEdges has each kind of item just before a jump that crosses or ends on a multiple of 32, with
// and without the item jcc. An assembler may forget to pad a jump that follows something other than an instruction.
func (l *list) windowEdges() {
	for _, kind := range those(l.distinct(), standsAnywhere) {
		for turn := range 6 {
			l.write(func(d *draft) {
				if turn >= 2 {
					d.put(layout.JCCItem, 0)
				}
				d.beforeWindow(kind, 1+turn%2)
			})
		}
	}
}

// beforeWindow adds an item, and then a jump with so many of its bytes before a multiple of 32.
func (d *draft) beforeWindow(kind *layout.Kind, inside int) {
	it, label := d.drawFields(kind), d.newLabel()
	if kind.UsesLabel() || kind.Binds {
		it.N = label
	}
	length := usualLength(it, d.Mode, 0, false)
	if aligns(kind) { // only the smallest boundary leaves the jump so near the window
		it.Boundary = d.nearestSize(kind, 2)
		length = 1
	}
	d.reach(layout.JCCWindow, length+inside)
	d.add(it)
	d.put(d.jump(), label)
	if !kind.Binds {
		d.bind(label)
	}
}

// branchOver adds a branch whose short form would have a displacement. Span adds the bytes between it and its label.
func (d *draft) branchOver(kind *layout.Kind, displacement int, span func(n int)) {
	label := d.newLabel()
	if displacement >= 0 {
		d.put(kind, label)
		span(displacement)
		d.bind(label)
	} else {
		d.bind(label)
		span(-displacement - shortJump)
		d.put(kind, label)
	}
}

// The places of an item in a span.
const (
	firstPlace = iota
	lastPlace
	anyPlace
)

// spanWith returns a function that adds n bytes, which hold one item of a kind.
func (d *draft) spanWith(kind *layout.Kind, place int) func(n int) {
	return func(n int) {
		it := d.drawFields(kind)
		length := usualLength(it, d.Mode, d.at, false)
		if aligns(kind) && place == lastPlace && d.shift(it.Boundary, n) {
			length = d.IntN(it.Boundary)
		}
		end, section := d.at+uint64(n), d.section
		d.fill([]int{firstPlace: 0, lastPlace: n - length, anyPlace: d.IntN(n / 2)}[place])
		switch {
		case aligns(kind):
			d.alignAs(kind, it.Boundary)
		case kind.UsesLabel(): // to the label of the span, or to itself
			it.N = oneOf(d, len(d.places)-1, len(d.places))
			if it.N == len(d.places) || isDifference(kind) {
				d.here()
			}
			if isDifference(kind) {
				it.Minus = len(d.places) - 1
			}
			d.add(it)
		case kind.Binds, kind == layout.LockItem:
			d.item(kind)
		default:
			d.add(it)
		}
		if d.section != section { // what goes to another section does not count
			d.fill(1 + d.IntN(8))
			d.put(layout.SectionItem, section)
		}
		d.fill(int(end - d.at))
	}
}

// differences lists an item for each kind and width of difference that the target takes.
func (r *Repertoire) differences() (all []layout.Item) {
	for _, kind := range those(r.kinds, isDifference) {
		for _, it := range r.samples(kind) {
			if r.hasItem(&it) {
				all = append(all, it)
			}
		}
	}
	return all
}

// A stance is where a difference stands. An assembler knows neither label yet, or one, or both.
type stance uint8

const (
	beforeLabels stance = iota
	betweenLabels
	afterLabels
	stances
)

// differenceOver adds some differences of two labels that lie distance bytes apart. Each item
// has 0 and 1 for its labels, the first and the second. Span adds the other bytes between them.
func (d *draft) differenceOver(items []layout.Item, where stance, distance int, span func(n int)) {
	labels := []int{d.newLabel(), d.newLabel()}
	addIf := func(here stance) {
		for _, it := range items {
			if where == here {
				it.N = labels[it.N]
				it.Minus = labels[it.Minus]
				d.add(it)
			}
		}
	}
	addIf(beforeLabels)
	d.bind(labels[0])
	start := d.at
	addIf(betweenLabels)
	span(distance - int(d.at-start))
	d.bind(labels[1])
	addIf(afterLabels)
}

// bothSigns gives a difference of the second label less the first, and the negative one if its kind has such.
func bothSigns(it layout.Item) []layout.Item {
	positive, negative := it, it
	positive.N, positive.Minus = 1, 0
	negative.N, negative.Minus = 0, 1
	if it.Kind == layout.ULEBItem {
		return []layout.Item{positive}
	}
	return []layout.Item{positive, negative}
}

// byteDifferences has each difference at the edges of one byte, signed and unsigned, and of one byte of LEB128.
func (l *list) byteDifferences() {
	for _, sample := range l.differences() {
		for _, it := range bothSigns(sample) {
			for where := range stances {
				for _, distance := range []int{0, 3, 63, 64, 65, 127, 128, 129, 255, 256, 257, 300} {
					l.write(func(d *draft) { d.differenceOver([]layout.Item{it}, where, distance, d.fill) })
				}
			}
		}
	}
}

// byteDifferencesOverEachKind has each kind of item between the labels. With an alignment there,
// a LEB128 that grows can make its own value smaller, so that relaxation need not come to rest.
func (l *list) byteDifferencesOverEachKind() {
	for _, sample := range l.differences() {
		distances := []int{63, 64, 127, 128}
		if sample.Width == 1 {
			distances = []int{127, 128, 255, 256}
		} else if sample.Width > 1 {
			continue
		}
		for _, between := range l.neighbours() {
			for _, distance := range distances {
				for where := range stances {
					l.write(func(d *draft) {
						it := oneOf(d, bothSigns(sample)...)
						d.differenceOver([]layout.Item{it}, where, distance, d.spanWith(between, oneOf(d, lastPlace, lastPlace, anyPlace)))
					})
				}
			}
		}
	}
}

// wordDifferences has the edges of two bytes. These layouts are long, so all the differences that
// fit share one. Each that may be refused stands alone, or it would hide the others.
func (l *list) wordDifferences() {
	if !l.has(layout.NopItem) && !l.has(layout.DataItem) {
		return
	}
	for _, distance := range []int{1<<13 - 1, 1 << 13, 1<<13 + 1, 1<<14 - 1, 1 << 14, 1<<15 - 1, 1 << 15, 1<<15 + 1, 1<<16 - 1, 1 << 16} {
		var fitting []layout.Item
		for _, sample := range l.differences() {
			for _, it := range bothSigns(sample) {
				if it.Width == 2 && distance > math.MaxInt16 {
					l.write(func(d *draft) { d.differenceOver([]layout.Item{it}, beforeLabels, distance, d.fill) })
					l.write(func(d *draft) { d.differenceOver([]layout.Item{it}, afterLabels, distance, d.fill) })
				} else if it.Width != 1 {
					fitting = append(fitting, it)
				}
			}
		}
		if fitting != nil {
			l.write(func(d *draft) { d.differenceOver(fitting, oneOf(d, beforeLabels, afterLabels), distance, d.fill) })
		}
	}
}

// farDifferences has the edges of the wider fields, which only an extern label reaches.
func (l *list) farDifferences() {
	if !l.has(layout.ExternItem) {
		return
	}
	for _, it := range l.differences() {
		edges := []int{8*it.Width - 1, 8 * it.Width}
		if it.Width == 0 {
			edges = []int{20, 21, 27, 28, 31, 32, 34, 35, 48, 49, 55, 56, 62}
		}
		for _, bit := range edges {
			for _, distance := range signedEdges(bit+1, 1) {
				if bit >= int(l.Mode) {
					continue
				}
				l.write(func(d *draft) {
					if distance < 0 {
						d.moveTo(uint64(-distance)&^(page-1) + page) // so that the address does not wrap
					}
					it.N = d.extern(d.at + uint64(distance))
					it.Minus = d.here()
					d.add(it)
				})
			}
		}
	}
}

// nearBits is the width of a near displacement.
func nearBits(mode oracle.Mode) int { return min(int(mode), 32) }

// farEdges has each reference to an extern label at the edges of a byte, a word and 2 GiB.
func (l *list) farEdges() {
	near := nearBits(l.Mode)
	for _, kind := range those(l.kinds, refersToOne) {
		distances := slices.Concat(signedEdges(8, 1), signedEdges(near, 1), []int64{page, -page, 1 << 40})
		if slices.Contains(l.distinct(), kind) && goesAnywhere(kind) {
			// At 4 GiB, a distance that is cut to 32 bits looks short.
			distances = slices.Concat(distances, signedEdges(8, 4), signedEdges(16, 1), signedEdges(near+1, 2), []int64{math.MinInt64})
			if l.Mode == oracle.Mode64 {
				distances = append(distances, signedEdges(near, 18)...)
			}
		}
		for _, distance := range distances {
			l.write(func(d *draft) { d.referOutside(kind, distance, func() {}) })
		}
	}
}

// farEdgesAfterEachKind has each kind of item before a reference at the edge of 2 GiB. An assembler
// that decides on the form by an estimate of the address must allow for what shrinks before it.
func (l *list) farEdgesAfterEachKind() {
	if l.Mode != oracle.Mode64 {
		return
	}
	for _, kind := range those(l.distinct(), goesAnywhere) {
		for _, before := range l.neighbours() {
			for _, distance := range signedEdges(32, 1) {
				l.write(func(d *draft) { d.referOutside(d.variant(kind), distance, func() { d.item(before) }) })
			}
		}
	}
}

// referOutside adds an extern label, then what lead adds, and then a reference that lies at a distance from the label.
func (d *draft) referOutside(kind *layout.Kind, distance int64, lead func()) {
	if d.Mode == oracle.Mode64 && len(d.items) == 0 && !d.oneIn(4) { // with room below, so that the address does not wrap
		d.moveTo(oneOf[uint64](d, 1<<32, 1<<33, 1<<46) + d.base)
	}
	extern, label := len(d.items), d.extern(d.at+uint64(distance))
	lead()
	// The distance counts from the end of the form that the reference should take.
	long := distance < -2*shortReach || distance > 2*shortReach
	end := d.at + uint64(usualLength(layout.Item{Kind: kind}, d.Mode, d.at, long))
	d.refer(kind, label)
	if d.has(layout.ExternItem) {
		d.items[extern].Value = (end + uint64(distance)) & layout.LastAddress(d.Mode)
	}
}

// addressEdges has each reference to an address at which a signed or unsigned immediate is full,
// and at both ends of the address space. The label is extern, or in code that lies there.
func (l *list) addressEdges() {
	for _, kind := range those(l.distinct(), goesAnywhere) {
		for _, landmark := range landmarks(l.Mode) {
			for _, address := range []uint64{landmark - 1, landmark} {
				address &= layout.LastAddress(l.Mode)
				l.write(func(d *draft) {
					d.moveTo(oneOf[uint64](d, page, 1<<20, 1<<30, 1<<45))
					d.refer(kind, d.extern(address))
				})
				l.write(func(d *draft) {
					d.moveTo((address - 2*page) &^ (page - 1) & layout.LastAddress(d.Mode))
					d.refer(kind, d.extern(address))
				})
				l.write(func(d *draft) {
					label := d.newLabel()
					d.refer(kind, label)
					d.fill(d.IntN(3))
					d.moveTo(d.base + address - d.at)
					d.bind(label)
					d.refer(kind, label)
				})
			}
		}
	}
}

// endOfAddressSpace has each kind of item as high as a layout may lie, with a label at its very end.
func (l *list) endOfAddressSpace() {
	for _, kind := range l.neighbours() {
		d := l.newDraft(l.random)
		top, end := d.here(), d.newLabel()
		d.use(end)
		d.item(kind)
		d.use(top)
		d.bind(end)
		request, ok := d.finish()
		request.Pos = layout.LastAddress(l.Mode) - uint64(new(request.Case()).MostBytes())
		if ok && l.Takes(&request) && layout.CheckItems(l.Mode, request.Pos, request.Items) == nil {
			l.requests = append(l.requests, request)
		}
	}
}
