package gen

// This file writes layouts with many items of one kind, since each kind may have a table of its own.
// The series of sizes.go go much further, but they mix the kinds, and have only labels inside the code.

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// ofOneKind overflows a table of 1,024, with a margin for items that happen to change nothing.
const ofOneKind = 1040

// manyOfEachKind has each kind of item alone, many times over.
func (l *list) manyOfEachKind() {
	for _, kind := range l.neighbours() {
		switch {
		case isDifference(kind):
		case mayBeCramped(kind):
			l.write(func(d *draft) { d.manyShortReferences(kind) })
		default:
			l.write(func(d *draft) { d.manyOf(kind) })
		}
	}
	for _, it := range l.differences() {
		l.write(func(d *draft) { d.manyDifferences(it) })
	}
	for _, kind := range l.outsideReferences() {
		// The top bits of a near address must stay, or it would be out of reach or inside the code.
		l.write(func(d *draft) { d.manyOutside(kind, d.nearOutside(), nearBits(d.Mode)-3) })
		if l.Mode == oracle.Mode64 {
			const farAddress, addressBits = 1<<46 | 1<<45, 47 // It has two high bits, so it is still far without either.
			l.write(func(d *draft) { d.manyOutside(kind, farAddress, addressBits) })
		}
	}
}

// manyOf adds items of a kind between two labels. If they refer to a label, they take turns between the two.
func (d *draft) manyOf(kind *layout.Kind) {
	top, end := d.here(), d.newLabel()
	d.use(end)
	count := ofOneKind
	if aligns(kind) {
		count /= 2 // Each one moves all that follow, and some assemblers take seconds over a thousand.
	}
	for i := range count {
		switch {
		case kind.UsesLabel():
			d.refer(kind, inTurn(i, end, top))
		case kind == layout.SectionItem: // A switch shows only in where the next bytes go.
			d.item(kind)
			d.item(layout.OpItem)
		default:
			d.item(kind)
		}
	}
	d.bind(end)
}

// manyShortReferences adds references that reach only a byte's distance, in groups on both sides of a label.
// The first group is as large as can reach its label, and the others are small.
func (d *draft) manyShortReferences(kind *layout.Kind) {
	references := 0
	addGroup := func(eachSide int) {
		label := d.newLabel()
		for range eachSide {
			d.put(kind, label)
		}
		d.bind(label)
		for range eachSide {
			d.put(kind, label)
		}
		references += 2 * eachSide
	}
	addGroup(shortReach / shortJump)
	for references < ofOneKind {
		addGroup(2)
	}
}

// manyDifferences adds copies of a difference. Its labels are two bytes apart, so that it fits any field.
func (d *draft) manyDifferences(it layout.Item) {
	it.N, it.Minus = d.newLabel(), d.newLabel()
	for i := range ofOneKind {
		if i == ofOneKind/2 {
			d.bind(it.Minus)
			d.fill(2)
			d.bind(it.N)
		}
		d.add(it)
	}
}

// manyOutside refers to many outside addresses. For each of the low bits, one address differs from the first in just that bit.
// These are referred to a second time at the end, so a cache that looks at only a part of an address mixes them up.
func (d *draft) manyOutside(kind *layout.Kind, first uint64, bits int) {
	const count = 258 // Each takes two items, and a table of outside addresses is seldom larger.
	labels := []int{d.extern(first)}
	for bit := range bits {
		labels = append(labels, d.extern(first^1<<bit))
	}
	for len(labels) < count {
		labels = append(labels, d.extern(first+3*uint64(len(labels))))
	}
	for _, label := range append(labels, labels[:bits+1]...) {
		d.refer(kind, label)
	}
}

// outsideReferences lists the kinds that go anywhere, and that the target can aim at an outside address.
func (r *Repertoire) outsideReferences() []*layout.Kind {
	return those(r.distinct(), func(kind *layout.Kind) bool {
		return goesAnywhere(kind) && r.answered[pairFeature(kind, layout.ExternItem)]
	})
}

// nearOutside is an address that a near displacement reaches, and that lies past the end of any layout if the mode has room for that.
func (d *draft) nearOutside() uint64 { return d.base + 1<<(nearBits(d.Mode)-2) }
