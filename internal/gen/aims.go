package gen

// This file has the layouts that are drawn and not listed. Each has an aim, a part that goes for
// one sort of fault, and mostly other code around it. The default check has a share of each aim,
// and a fuzzing campaign draws them in the same proportions.

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// An aim takes what must be covered in full from n, which counts up in the default check, and draws the rest.
type aim struct {
	write func(d *draft, n int)
	share int            // layouts in the default check of a mode
	needs []*layout.Kind // without which it is not asked
}

func needs(kinds ...*layout.Kind) []*layout.Kind { return kinds }

var aims = []aim{
	{(*draft).edgeOfReach, 300, needs(layout.LabelItem)},
	{(*draft).anyChain, 120, needs(layout.LabelItem)},
	{(*draft).growthOverPadding, 160, needs(layout.LabelItem, layout.AlignItem)},
	{(*draft).alignments, 300, needs(layout.AlignItem)},
	{(*draft).jumpsAtWindows, 600, needs(layout.OpItem, layout.LabelItem)},
	{(*draft).prefixBait, 220, needs(layout.OpItem)},
	{(*draft).labels, 80, needs(layout.LabelItem)},
	{(*draft).farApart, 36, needs(layout.AlignItem)},
	{(*draft).fewItems, 300, nil},
	{func(d *draft, _ int) { d.noise(4 + d.IntN(40)) }, 200, nil},
	{(*draft).farTargets, 120, needs(layout.ExternItem)},
	{(*draft).farEdge, 60, needs(layout.ExternItem)},
	{(*draft).differenceEdge, 90, needs(layout.LabelItem)},
	{(*draft).anySize, 6, nil},
	{(*draft).sections, 120, needs(layout.SectionItem)},
	{(*draft).table, 90, needs(layout.LabelItem)},
	{(*draft).limits, 72, needs(layout.AlignMaxItem)},
	{(*draft).offsets, 48, needs(layout.AlignOffsetItem)},
	{(*draft).fills, 30, needs(layout.AlignFillItem)},
	{(*draft).nops, 48, needs(layout.NopItem)},
	{(*draft).patches, 60, needs(layout.PatchItem)},
	{largeNumber(layout.NopItem), 12, needs(layout.NopItem)},
	{largeNumber(layout.AlignMaxItem), 12, needs(layout.AlignMaxItem)},
	{largeNumber(layout.AlignOffsetItem), 12, needs(layout.AlignOffsetItem)},
	{(*draft).lockedEdge, 24, needs(layout.LockItem)},
	{(*draft).lockedJumps, 100, needs(layout.LockItem)},
	{(*draft).lockedLabels, 24, needs(layout.LockItem, layout.BundlesItem)},
}

// inTurn gives choice n, and starts again after the last.
func inTurn[T any](n int, choices ...T) T { return choices[n%len(choices)] }

// span adds n bytes, with alignments, labels and references among them.
func (d *draft) span(n int) {
	end := d.at + uint64(n)
	for parts := d.IntN(4); parts > 0 && int(end-d.at) > 64; parts-- {
		d.fill(d.IntN(16))
		switch d.IntN(4) {
		case 0:
			d.use(d.anyLabel())
		case 1:
			d.label()
		default:
			d.align(min(d.smallBoundary(), 32))
		}
	}
	d.fill(int(end - d.at))
}

// edgeOfReach has a branch whose short form just reaches, or just does not.
func (d *draft) edgeOfReach(n int) {
	displacement := shortReach + inTurn(n/2, 0, 1, 1, 2, -1, 0, 1, 3, -2, 4, 1, 5, -3, -4, 0, -5, 1, 6, 129, 130)
	ahead := 0 // how far from here the branch starts
	if n%2 == 1 {
		displacement = -displacement - 1
		ahead = -displacement - shortJump
	}
	if d.oneIn(4) { // so that padding for the JCC erratum takes it out of reach
		d.reach(layout.JCCWindow, ahead+1+d.IntN(2))
		d.pinned = true
	}
	d.branchOver(d.kind(hasShortForm, layout.JmpItem), displacement, oneOf(d, d.fill, d.fill, d.span, d.span, d.gap))
}

// anyChain has a chain of growing jumps, dense or spread out, in either direction.
func (d *draft) anyChain(n int) {
	count := inTurn(n/2, 2, 3, 4, 2, 5, 3, 6, 7, 9, 12, 18, 24, 34, 56, 66)
	step := shortJump + oneOf(d, 0, 0, 1, 3, 8)
	if count < 10 && d.oneIn(3) {
		step = 64 + d.IntN(56)
	}
	d.chain(d.jump(), count, inTurn(n, forwards, backwards), step)
}

// growthOverPadding has jumps that grow before an alignment, whose padding then shrinks or wraps round.
// Another jump over that padding is near the edge of its reach before or after.
func (d *draft) growthOverPadding(n int) {
	boundary := d.nearestSize(layout.AlignItem, oneOf(d, 4, 8, 16, 16, 32, 64, 128))
	labels := []int{d.newLabel(), d.newLabel()}
	d.reach(boundary, 2*shortJump+n%8)
	top := d.here()
	d.put(d.jump(), labels[0])
	d.put(d.jump(), labels[1])
	end := d.at + uint64(shortReach-6+d.IntN(12))
	if d.oneIn(3) {
		d.fill(boundary * d.IntN(1+shortReach/boundary))
	}
	d.align(boundary)
	d.fill(int(end - d.at))
	first := d.IntN(2)
	d.bind(labels[first])
	d.fill(d.IntN(6))
	if d.oneIn(3) {
		d.align(d.smallBoundary())
	}
	d.bind(labels[1-first])
	if d.oneIn(3) {
		d.put(d.jump(), top)
	}
}

// alignments has one to three in a row, at each residue, with labels before, between and after them.
func (d *draft) alignments(n int) {
	labels := make([]int, oneOf(d, 2, 2, 3, 4))
	d.reach(64, n%64)
	for i := range labels {
		labels[i] = d.newLabel()
		if !d.oneIn(3) {
			d.use(labels[i])
		}
	}
	d.fill(d.IntN(4))
	for i, label := range labels {
		if i > 0 {
			d.align(oneOf(d, d.smallBoundary(), d.smallBoundary(), 2<<d.IntN(8)))
		}
		if d.oneIn(4) {
			d.pending = append(d.pending, label)
		} else {
			d.bind(label)
		}
	}
	d.fill(d.IntN(3))
	for d.oneIn(2) {
		d.use(oneOf(d, labels...))
	}
}

// leadIn goes on to a place n bytes short of a window. An empty alignment or a label just
// before it keeps an assembler from putting its prefixes on earlier instructions.
func (d *draft) leadIn(n int) {
	d.reach(layout.JCCWindow, n+1)
	d.fill(1)
	switch d.IntN(8) {
	case 0, 1:
		d.align(2 - int(d.at&1))
	case 2:
		d.label()
	}
}

// jumpsAtWindows has an instruction just before a branch that crosses or ends on a multiple of 32,
// where an assembler pads for the JCC erratum. Each instruction has two turns before a short jump:
// one that crosses, and one that ends there. Later turns have longer branches, which take more padding.
func (d *draft) jumpsAtWindows(n int) {
	d.jumpAtWindow(inTurn(n, d.all...), n/len(d.all))
	for d.has(layout.AlignItem) && d.oneIn(2) {
		d.alignAs(layout.AlignItem, layout.JCCWindow) // whatever was added, the address is known again
		delicate := oneOf(d, d.all, d.byRole[fuses], d.byRole[shadows], d.byRole[transfers], d.long)
		d.jumpAtWindow(d.among(delicate), d.IntN(4))
	}
}

func (d *draft) jumpAtWindow(in Instruction, turn int) {
	kind, later := d.jump(), turn >= 2
	if in.role == fuses && slices.ContainsFunc(d.palette, isCondition) {
		kind = d.drawKind(d.palette, isCondition)
	} else if later {
		kind = d.branch()
	}
	label, far := d.newLabel(), later && d.oneIn(3)
	inside := 1 + turn%2 // the bytes of the branch before the window
	if far || !hasShortForm(kind) {
		inside = 1 + d.IntN(usualLength(layout.Item{Kind: kind}, d.Mode, 0, true))
	}
	if far {
		d.bind(label)
		d.fill(shortReach)
	}
	d.leadIn(inside + len(in.Code))
	d.op(in)
	if later && d.oneIn(6) {
		d.label()
	}
	d.put(kind, label)
	if !far {
		d.fill(d.IntN(3))
		d.bind(label)
	}
}

// prefixBait has each instruction before a little padding, which some assemblers turn into prefixes,
// and before what else they pad for: a label, a fused pair, or a jump that has no label.
func (d *draft) prefixBait(n int) {
	in := inTurn(n, d.all...)
	d.leadIn(len(in.Code) + 1 + d.IntN(6))
	d.op(in)
	d.align(oneOf(d, 8, 16, 32, 32))
	in = oneOf(d, in, d.instruction(), d.among(d.byRole[shadows]))
	d.leadIn(len(in.Code) + 1 + d.IntN(3))
	d.op(in)
	switch d.IntN(3) {
	case 0:
		d.op(d.among(d.byRole[transfers]))
	case 1:
		d.op(d.among(d.byRole[fuses]))
		d.put(d.jump(), d.anyLabel())
	default:
		d.use(d.here())
	}
}

// labels has many uses of one label, many labels in one place, many labels in a row, or jumps that go nowhere.
func (d *draft) labels(n int) {
	count := inTurn(n/4, 1, 2, 3, 5, 2, 9, 3, 17, 4, 34, 2, 70, 6, 3, 300)
	switch n % 4 {
	case 0:
		label, last := d.newLabel(), count-count/4*d.IntN(2)
		for i := range count + 1 {
			d.use(label)
			if i == last {
				d.bind(label)
			}
		}
	case 1, 2:
		first := len(d.places)
		for range count {
			d.use(d.newLabel())
		}
		for _, i := range d.Perm(count) {
			d.bind(first + i)
			d.fill(n%4 - 1)
		}
		d.use(first + d.IntN(count))
	default:
		for range count {
			if d.oneIn(2) {
				d.use(d.here())
			} else {
				next := d.newLabel()
				d.use(next)
				d.bind(next)
			}
		}
	}
}

// farApart has references in both directions over a wide alignment, and distances that outgrow 15 and 16 bits.
func (d *draft) farApart(n int) {
	boundary := inTurn(n, 256, 512, 4096, 1024, 256, 1<<16, 2048, 8192, 512, 4096, 1024, 1<<17)
	if d.Mode == oracle.Mode16 || n >= 24 && !d.oneIn(8) { // long replies take all the time
		boundary = min(boundary, page)
	}
	d.reach(boundary, oneOf(d, boundary-1, boundary*3/4))
	top, end := d.here(), d.newLabel()
	for range 3 {
		d.use(end)
	}
	d.alignAs(layout.AlignItem, boundary)
	d.fill(d.IntN(8))
	for range 3 {
		d.use(top)
	}
	d.bind(end)
}

// fewItems has a sample of the short layouts that are too many to list: a few items of any kinds, on one or two labels.
func (d *draft) fewItems(int) {
	slots := make([]slot, 3+d.IntN(4))
	places := []int{d.IntN(len(slots) + 1), d.IntN(len(slots) + 1)}
	for i := range slots {
		kind := d.kind(func(kind *layout.Kind) bool { return !kind.Binds }, layout.OpItem)
		if d.oneIn(2) {
			kind = d.kind((*layout.Kind).UsesLabel, kind)
		}
		slots[i] = slot{kind, oneOf(d, places...), oneOf(d, places...)}
	}
	d.slots(slots)
}

// largeNumber has an item whose length, limit or offset outgrows a byte.
func largeNumber(kind *layout.Kind) func(*draft, int) {
	return func(d *draft, n int) {
		it := layout.Item{Kind: kind, N: inTurn(n, 256, 257, 255, 300, 511, 256+d.IntN(768))}
		if aligns(kind) {
			it.Boundary = 1024
			d.reach(it.Boundary, it.N-d.IntN(2))
		}
		d.labelled(func() { d.add(it) })
	}
}

// labelled puts an item between two labels, and refers to them.
func (d *draft) labelled(add func()) {
	after := d.newLabel()
	if d.oneIn(2) {
		d.use(after)
	}
	before := d.here()
	add()
	d.bind(after)
	d.use(oneOf(d, before, after))
}

// limits has align-max just under, at and just over its limit.
func (d *draft) limits(n int) {
	boundary := d.nearestSize(layout.AlignMaxItem, 4<<(n/3%5))
	d.reach(boundary, oneOf(d, 1, boundary-1, d.IntN(boundary)))
	d.labelled(func() {
		limit := layout.Distance(d.at, boundary) + inTurn(n, -1, 0, 1)
		d.add(layout.Item{Kind: layout.AlignMaxItem, Boundary: boundary, N: max(0, limit)})
	})
}

func (d *draft) offsets(n int) {
	kind := layout.AlignOffsetItem
	d.labelled(func() { d.add(layout.Item{Kind: kind, Boundary: d.nearestSize(kind, 4<<(n%5)), N: n % 47}) })
}

func (d *draft) fills(n int) {
	kind := layout.AlignFillItem
	d.reach(8, 1+d.IntN(7))
	d.labelled(func() {
		d.add(layout.Item{Kind: kind, Boundary: d.nearestSize(kind, 8<<d.IntN(3)), N: inTurn(n, fillBytes...)})
	})
}

// nops has short lengths, and those at which a jump over the padding outgrows its short form.
func (d *draft) nops(n int) {
	d.labelled(func() { d.put(layout.NopItem, n%24+inTurn(n/24, 0, shortReach-12)) })
}

// patches has each length of a patch site, near a multiple of 32.
func (d *draft) patches(n int) {
	d.reach(layout.JCCWindow, d.IntN(2*oracle.MaxLength))
	d.labelled(func() { d.put(layout.PatchItem, 1+n%oracle.MaxLength) })
	if d.oneIn(2) {
		d.align(d.smallBoundary())
	}
}

// lockedEdge has a locked jump whose short form just reaches, or just does not.
func (d *draft) lockedEdge(n int) {
	label, distance := d.newLabel(), shortReach+n/2%2
	if n%2 == 1 {
		d.bind(label)
		d.gap(distance + 1 - shortJump)
	}
	d.put(layout.LockItem, 0)
	d.put(d.jump(), label)
	d.put(layout.UnlockItem, 0)
	if n%2 == 0 {
		d.fill(distance)
		d.bind(label)
	}
}

// lockedJumps has a locked group whose jump crosses or ends on a multiple of 32, so the padding belongs before the group.
func (d *draft) lockedJumps(n int) {
	in := d.among(oneOf(d, d.byLength[1+d.IntN(4)], d.byRole[fuses]))
	label := d.anyLabel()
	d.leadIn(len(in.Code) + 1 + n%2)
	d.put(layout.LockItem, 0)
	d.op(in)
	if d.oneIn(4) {
		d.label()
	}
	d.put(d.branch(), label)
	d.fill(d.IntN(3))
	d.put(layout.UnlockItem, 0)
}

// lockedLabels refers to a label at the start, in the middle or at the end of a locked group, which a bundle may move.
func (d *draft) lockedLabels(n int) {
	label := d.newLabel()
	d.reach(64, 1+d.IntN(16))
	if n%2 == 0 {
		d.use(label)
	}
	d.put(layout.LockItem, 0)
	for place := range 3 {
		if place > 0 {
			d.fill(1 + d.IntN(4))
		}
		if place == n/2%3 {
			d.bind(label)
		}
	}
	d.put(layout.UnlockItem, 0)
	if n%2 == 1 {
		d.use(label)
	}
}
