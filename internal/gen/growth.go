package gen

// This file writes values that fit their field at first, and no longer do once a branch has grown.
// An assembler that checks a range or chooses a form before its relaxation is over gets them wrong.

import "github.com/nopdiff/nopdiff/internal/layout"

// lateGrowth is the length of a chain whose last jump grows only after more passes than a careless assembler makes.
const lateGrowth = 9

// edgesAfterGrowth has each narrow field at its edge, where a branch that must grow takes it over that.
func (l *list) edgesAfterGrowth() {
	short := those(l.distinct(), hasShortForm)
	for _, inner := range those(short, func(kind *layout.Kind) bool { return growth(kind, l.Mode) > 0 }) {
		grown := growth(inner, l.Mode)
		for _, outer := range short {
			// The first of each pair is pushed over the edge, and the second ends up on it.
			for _, displacement := range []int{shortReach, shortReach - grown, -shortReach - 1, -shortReach - 1 + grown} {
				l.write(func(d *draft) { d.acrossGrowth(outer, displacement, inner) })
				l.write(func(d *draft) { d.outsideAfterGrowth(outer, displacement, inner) })
			}
		}
		for _, direction := range []int{forwards, backwards} {
			l.write(func(d *draft) { d.chain(inner, lateGrowth, direction, shortJump) })
		}
	}
	for _, it := range l.differences() {
		for where := range stances {
			l.write(func(d *draft) { d.differenceAcrossChain(it, where) })
		}
	}
}

// growingBranch adds a branch that is sure to grow. Call end afterwards, which binds its label out of a short branch's reach.
func (d *draft) growingBranch(kind *layout.Kind) (end func()) {
	label := d.newLabel()
	d.put(kind, label)
	return func() {
		d.fill(shortReach + 1)
		d.bind(label)
	}
}

// acrossGrowth adds a branch across one that grows. The displacement is what it would be if that stayed short.
func (d *draft) acrossGrowth(outer *layout.Kind, displacement int, inner *layout.Kind) {
	var end func()
	d.branchOver(outer, displacement, func(n int) {
		end = d.growingBranch(inner)
		d.fill(n - shortJump)
	})
	end()
}

// outsideAfterGrowth adds a branch to an outside address, after one that grows and so moves it.
func (d *draft) outsideAfterGrowth(outer *layout.Kind, displacement int, inner *layout.Kind) {
	var end func()
	d.referOutside(outer, int64(displacement), func() { end = d.growingBranch(inner) })
	end()
}

// differenceAcrossChain adds a difference that needs more than two bytes only once the last jump of a chain has grown.
func (d *draft) differenceAcrossChain(it layout.Item, where stance) {
	var edge int
	switch {
	case it.Kind == layout.SLEBItem:
		edge = 1 << 13
	case it.Kind == layout.ULEBItem:
		edge = 1 << 14
	case it.Width == 2:
		edge = 1 << 16
	default:
		return
	}
	if where == betweenLabels && it.Width == 0 {
		edge-- // The LEB128 itself has two bytes by then, and the draft counts it as one.
	}
	kind := d.jump()
	d.differenceOver(bothSigns(it)[:1], where, edge-lateGrowth*growth(kind, d.Mode), func(n int) {
		end := d.at + uint64(n)
		d.chain(kind, lateGrowth, forwards, shortJump)
		d.stride(int(end - d.at))
	})
}
