package gen

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// This file has the aims that go for outside addresses, tables and sections.

// farTargets has references to extern labels at any distance, between a branch and its label.
// Their forms differ in length, and the branch must allow for that.
func (d *draft) farTargets(n int) {
	top, end := d.here(), d.newLabel()
	start := d.at
	d.use(end)
	for range 1 + d.IntN(4) {
		label := d.extern(d.outside())
		d.noise(d.IntN(3))
		for range oneOf(d, 1, 1, 2) {
			d.use(label)
		}
	}
	if n%2 == 0 { // near the edge of the branch's reach, for some length of those forms
		d.fill(shortReach - int(d.at-start) - d.IntN(32))
	}
	d.bind(end)
	d.use(top)
}

// farEdge has a reference to an extern label near the end of a byte's or a near displacement's reach.
func (d *draft) farEdge(int) {
	distance := oneOf(d, signedEdges(oneOf(d, 8, nearBits(d.Mode), nearBits(d.Mode)), 8)...)
	d.referOutside(d.kind(refersToOne, layout.JmpItem), distance, func() { d.noise(d.IntN(3)) })
}

// differenceEdge has a difference that is small, or near the end of one byte's range.
func (d *draft) differenceEdge(n int) {
	if !slices.ContainsFunc(d.kinds, isDifference) {
		d.edgeOfReach(n)
		return
	}
	it := oneOf(d, bothSigns(d.drawFields(d.drawKind(d.kinds, isDifference)))...)
	distance := oneOf(d, 2, 63, 127, 127, 255) + d.IntN(4) - 1
	d.differenceOver([]layout.Item{it}, stance(n%int(stances)), distance, oneOf(d, d.fill, d.span, d.gap))
}

// anySize is large in one respect, up to twice the sizes that a check asks among its other cases.
func (d *draft) anySize(n int) {
	if dim := inTurn(n, dimensions...); dim.suits(d.Repertoire) {
		dim.write(d, 2+d.IntN(2*dim.ordinary>>d.IntN(4)))
	}
}

// sections visits a few sections in any order, some of them twice, with references between them.
// Now and then it visits them all.
func (d *draft) sections(n int) {
	numbers := []int{0, d.IntN(3), d.IntN(layout.MaxSections)}
	visits := 2 + d.IntN(5)
	if n%16 == 0 {
		numbers = d.Perm(layout.MaxSections)
		visits = 2 * layout.MaxSections
	}
	for visit := range visits {
		section := layout.Item{Kind: layout.SectionItem, N: oneOf(d, inTurn(visit, numbers...), oneOf(d, numbers...))}
		if d.hasItem(&section) {
			d.add(section)
		}
		if d.oneIn(3) {
			d.align(d.smallBoundary())
		}
		d.noise(d.IntN(3))
		d.use(d.anyLabel())
		d.fill(d.IntN(4))
		if d.oneIn(2) { // at the end of the section, unless it is entered again
			d.label()
		}
	}
}

// table has a jump table, before or after its targets. Their places depend on jumps that may grow.
func (d *draft) table(n int) {
	entry := d.drawFields(d.kind(func(kind *layout.Kind) bool { return kind.UsesLabel() && kind.Role == layout.Data }, layout.JmpItem))
	start, end := d.newLabel(), d.newLabel()
	targets := make([]int, 1+d.IntN(6))
	for i := range targets {
		targets[i] = d.newLabel()
	}
	entries := func() {
		d.align(oneOf(d, 1, 4, 8))
		d.bind(start)
		for _, target := range targets {
			entry.N = target
			if isDifference(entry.Kind) {
				entry.Minus = start
			}
			d.add(entry)
		}
	}
	d.use(start)
	if n%2 == 0 {
		entries()
	}
	for _, target := range targets {
		d.bind(target)
		d.fill(d.IntN(oneOf(d, 4, 48)))
		d.put(d.jump(), end)
	}
	if n%2 == 1 {
		entries()
	}
	d.bind(end)
}
