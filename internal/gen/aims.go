package gen

import (
	"cmp"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// An aim writes the part of a layout that goes for one sort of fault. It takes what must be
// covered in full from n, which counts up in the default set, and draws the rest.
type aim struct {
	write func(d *draft, n int)
	share int            // layouts in the default set of a mode
	needs []*layout.Kind // beyond op, label, jmp and align
}

var aims = []aim{
	{write: (*draft).edgeOfReach, share: 400},
	{write: (*draft).chain, share: 180},
	{write: (*draft).growthOverPadding, share: 160},
	{write: (*draft).alignments, share: 300},
	{write: (*draft).jumpsAtWindows, share: 600},
	{write: (*draft).prefixBait, share: 220},
	{write: (*draft).labels, share: 120},
	{write: (*draft).farApart, share: 48},
	{write: func(d *draft, _ int) { d.noise(4 + d.IntN(40)) }, share: 200},
	{write: (*draft).limits, share: 72, needs: []*layout.Kind{layout.AlignMaxItem}},
	{write: (*draft).offsets, share: 48, needs: []*layout.Kind{layout.AlignOffsetItem}},
	{write: (*draft).fills, share: 30, needs: []*layout.Kind{layout.AlignFillItem}},
	{write: (*draft).nops, share: 48, needs: []*layout.Kind{layout.NopItem}},
	{write: (*draft).patches, share: 60, needs: []*layout.Kind{layout.PatchItem}},
	{write: (*draft).lockedEdge, share: 16, needs: []*layout.Kind{layout.LockItem}},
	{write: large(layout.NopItem), share: 12, needs: []*layout.Kind{layout.NopItem}},
	{write: large(layout.DataItem), share: 12, needs: []*layout.Kind{layout.DataItem}},
	{write: large(layout.AlignMaxItem), share: 12, needs: []*layout.Kind{layout.AlignMaxItem}},
	{write: large(layout.AlignOffsetItem), share: 12, needs: []*layout.Kind{layout.AlignOffsetItem}},
	{write: farthest(layout.CallItem), share: 4, needs: []*layout.Kind{layout.CallItem}},
	{write: farthest(layout.AddrItem), share: 4, needs: []*layout.Kind{layout.AddrItem}},
	{write: (*draft).lockedJumps, share: 100, needs: []*layout.Kind{layout.LockItem}},
	{write: (*draft).lockedLabels, share: 24, needs: []*layout.Kind{layout.LockItem, layout.BundlesItem}},
	{write: (*draft).neighbours, share: 162, needs: []*layout.Kind{layout.AlignItem}},
}

// span adds exactly n bytes, with alignments and labels among them.
func (d *draft) span(n int) {
	end := d.at + uint64(n)
	for parts := d.IntN(4); parts > 0 && int(end-d.at) > 64; parts-- {
		switch d.fill(d.IntN(16)); d.IntN(4) {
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

// edgeOfReach has a jump whose short form just reaches, or just does not.
func (d *draft) edgeOfReach(n int) {
	beyond := []int{0, 1, 1, 2, -1, 0, 1, 3, -2, 4, 1, 5, -3, -4, 0, -5, 1, 6, 129, 130}
	distance, between := shortReach+beyond[n/2%len(beyond)], oneOf(d, d.fill, d.fill, d.span, d.span, d.gap)
	atWindow := d.oneIn(4) // so that padding for the JCC erratum takes it out of reach
	if n%2 == 0 {
		if atWindow {
			d.reach(layout.JCCWindow, 1+d.IntN(2))
		}
		label := d.newLabel()
		d.put(d.jump(), label)
		between(distance)
		d.put(layout.LabelItem, label)
		return
	}
	if distance += 1 - shortJump; atWindow {
		d.reach(layout.JCCWindow, distance+1+d.IntN(2))
	}
	label := d.here()
	between(distance)
	d.put(d.jump(), label)
}

// chain has jumps of which each must grow only once the next has grown, so it takes a pass for each.
func (d *draft) chain(n int) {
	counts := []int{2, 3, 4, 2, 5, 3, 6, 7, 9, 12, 18, 24, 34, 56, 66}
	count, backwards, jump := counts[n/2%len(counts)], n%2, layout.Item{Kind: d.jump()}
	growth := usualLength(jump, d.mode, 0, true) - shortJump
	step := shortJump + oneOf(d, 0, 0, 1, 3, 8)
	if count < 10 && d.oneIn(3) {
		step = 64 + d.IntN(56)
	} else if d.mode == oracle.Mode16 && count > 4 {
		step = 24 // a jump may grow by just one byte, so no label can make way for another jump
	}
	// Places count in the direction of the jumps, and a jump starts at each multiple of step.
	type event struct {
		at int
		layout.Item
	}
	var events []event
	for i := range count {
		from, to := i*step+shortJump, i*step+shortJump+shortReach+1-backwards
		for ; to > from; to-- {
			passed := min((to-1)/step, count-1) - i
			if insideJump := to%step == 1 && to/step < count; !insideJump && (passed == 0 || to-from+growth*(passed-1) <= shortReach-backwards) {
				break
			}
		}
		jump.N = d.newLabel()
		events = append(events, event{from - shortJump*(1-backwards), jump}, event{to, layout.Item{Kind: layout.LabelItem, N: jump.N}})
	}
	sign := 1 - 2*backwards
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(sign*(a.at-b.at), slices.Index(layout.Kinds, a.Kind)-slices.Index(layout.Kinds, b.Kind))
	})
	at := sign * events[0].at
	for _, e := range events {
		d.gap(sign*e.at - at)
		if at = sign * e.at; e.Kind != layout.LabelItem {
			at += shortJump
		}
		d.add(e.Item)
	}
}

// growthOverPadding has jumps that grow before an alignment, whose padding then shrinks or wraps round.
// Another jump over that padding is near the edge of its reach before or after.
func (d *draft) growthOverPadding(n int) {
	boundary, labels := oneOf(d, 4, 8, 16, 16, 32, 64, 128), []int{d.newLabel(), d.newLabel()}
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
	d.put(layout.LabelItem, labels[first])
	if d.fill(d.IntN(6)); d.oneIn(3) {
		d.align(d.smallBoundary())
	}
	if d.put(layout.LabelItem, labels[1-first]); d.oneIn(3) {
		d.put(d.jump(), top)
	}
}

// alignments has one to three in a row, at each residue, with labels before, between and after them.
func (d *draft) alignments(n int) {
	labels := make([]int, oneOf(d, 2, 2, 3, 4))
	d.reach(64, n%64)
	for i := range labels {
		if labels[i] = d.newLabel(); !d.oneIn(3) {
			d.use(labels[i])
		}
	}
	d.fill(d.IntN(4))
	for i, label := range labels {
		if i > 0 {
			d.align(oneOf(d, d.smallBoundary(), d.smallBoundary(), 2<<d.IntN(8)))
		}
		if !d.oneIn(4) {
			d.put(layout.LabelItem, label)
		} else {
			d.pending = append(d.pending, label)
		}
	}
	for d.fill(d.IntN(3)); d.oneIn(2); {
		d.use(oneOf(d, labels...))
	}
}

// leadIn goes on to a place so many bytes short of a window. An empty alignment or a label just
// before it keeps an assembler from putting its prefixes on earlier instructions.
func (d *draft) leadIn(short int) {
	d.reach(layout.JCCWindow, short+1)
	switch d.fill(1); d.IntN(8) {
	case 0, 1:
		d.align(2 - int(d.at&1))
	case 2:
		d.label()
	}
}

// jumpsAtWindows has an instruction just before a jump that crosses or ends on a multiple of 32, where an
// assembler pads for the JCC erratum. Each instruction has its turn; later ones are those where padding can do harm.
func (d *draft) jumpsAtWindows(n int) {
	in, turn := d.all[n%len(d.all)], n/len(d.all)
	for {
		jump := layout.Item{Kind: d.jump()}
		if in.role == fuses && d.has[layout.JneItem] {
			jump.Kind = layout.JneItem
		} else if turn >= 2 {
			jump.Kind = d.kind(jump.Kind, layout.CallItem)
		}
		top, short := d.newLabel(), 1+turn%2
		far := turn >= 2 && d.oneIn(3) // a long jump takes more padding
		if far || jump.Kind == layout.CallItem {
			short = 1 + d.IntN(usualLength(jump, d.mode, 0, true))
		}
		if far {
			d.put(layout.LabelItem, top)
			d.fill(shortReach)
		}
		d.leadIn(short + len(in.Code))
		if d.op(in); turn >= 2 && d.oneIn(6) {
			d.label()
		}
		if d.put(jump.Kind, top); !far {
			d.fill(d.IntN(3))
			d.put(layout.LabelItem, top)
		}
		if d.oneIn(2) || !d.has[layout.AlignItem] {
			return
		}
		d.alignAs(layout.AlignItem, layout.JCCWindow) // whatever was added, the address is known again
		in, turn = oneOf(d, oneOf(d, d.all, d.byRole[fuses], d.byRole[shadows], d.byRole[transfers], d.long)...), d.IntN(4)
	}
}

// prefixBait has each instruction before a little padding, which some assemblers turn into prefixes,
// and before what else they pad for: a label, a fused pair, or a jump that has no label.
func (d *draft) prefixBait(n int) {
	in := d.all[n%len(d.all)]
	d.leadIn(len(in.Code) + 1 + d.IntN(6))
	d.op(in)
	d.align(oneOf(d, 8, 16, 32, 32))
	in = oneOf(d, in, d.anyInstruction(), oneOf(d, d.byRole[shadows]...))
	d.leadIn(len(in.Code) + 1 + d.IntN(3))
	switch d.op(in); d.IntN(3) {
	case 0:
		d.op(oneOf(d, d.byRole[transfers]...))
	case 1:
		d.op(oneOf(d, d.byRole[fuses]...))
		d.put(d.jump(), d.anyLabel())
	default:
		d.use(d.here())
	}
}

// labels has many uses of one label, many labels in one place, many labels in all, or jumps that go nowhere.
func (d *draft) labels(n int) {
	counts := []int{1, 2, 3, 5, 2, 9, 3, 17, 4, 34, 2, 70, 6, 3, 300}
	count, first := counts[n/4%len(counts)], len(d.places)
	switch n % 4 {
	case 0:
		label, last := d.newLabel(), count-count/4*d.IntN(2)
		for i := range count + 1 {
			if d.use(label); i == last {
				d.put(layout.LabelItem, label)
			}
		}
	case 1, 2:
		for range count {
			d.use(d.newLabel())
		}
		for _, i := range d.Perm(count) {
			if d.put(layout.LabelItem, first+i); n%4 == 2 {
				d.fill(1)
			}
		}
		d.use(first + d.IntN(count))
	default:
		for range count {
			if d.oneIn(2) {
				d.use(d.here())
			} else {
				d.use(d.newLabel())
				d.put(layout.LabelItem, len(d.places)-1)
			}
		}
	}
}

// farApart has branches in both directions over a wide alignment, and distances that outgrow 15 and 16 bits.
func (d *draft) farApart(n int) {
	boundary := []int{256, 512, 4096, 1024, 256, 1 << 16, 2048, 8192, 512, 4096, 1024, 1 << 17}[n%12]
	if d.mode == oracle.Mode16 || n >= 24 && !d.oneIn(8) { // long replies take all the time
		boundary = min(boundary, 4096)
	}
	d.reach(boundary, oneOf(d, boundary-1, boundary*3/4))
	top, end := d.here(), d.newLabel()
	d.use(end)
	d.alignAs(layout.AlignItem, boundary)
	d.fill(d.IntN(8))
	d.use(top)
	d.put(layout.LabelItem, end)
}

// farthest has a kind of reference, in both directions over 64 KiB where the mode has room.
func farthest(kind *layout.Kind) func(*draft, int) {
	return func(d *draft, n int) {
		boundary := 1 << 16 << (n % 2)
		if d.mode == oracle.Mode16 || n >= 4 && !d.oneIn(8) {
			boundary = 4096
		}
		d.reach(boundary, boundary*3/4)
		top, end := d.here(), d.newLabel()
		d.put(kind, end)
		d.alignAs(layout.AlignItem, boundary)
		d.put(kind, top)
		d.put(layout.LabelItem, end)
	}
}

// large has an item whose length, limit or offset outgrows a byte.
func large(kind *layout.Kind) func(*draft, int) {
	return func(d *draft, n int) {
		it := layout.Item{Kind: kind, N: []int{256, 257, 255, 300, 511, 256 + d.IntN(768)}[n%6]}
		if kind == layout.AlignMaxItem || kind == layout.AlignOffsetItem {
			it.Boundary = 1024
			d.reach(it.Boundary, it.N-d.IntN(2))
		}
		if kind == layout.DataItem {
			d.data(it.N)
		} else {
			d.labelled(func() layout.Item { return it })
		}
	}
}

// labelled puts an item between two labels, and refers to both.
func (d *draft) labelled(it func() layout.Item) {
	after := d.newLabel()
	if d.oneIn(2) {
		d.use(after)
	}
	before := d.here()
	d.add(it())
	d.put(layout.LabelItem, after)
	d.use(oneOf(d, before, after))
}

// limits has align-max just under, at and just over its limit.
func (d *draft) limits(n int) {
	boundary := 4 << (n / 3 % 5)
	d.reach(boundary, oneOf(d, 1, boundary-1, d.IntN(boundary)))
	d.labelled(func() layout.Item {
		return layout.Item{Kind: layout.AlignMaxItem, Boundary: boundary, N: max(0, int(-d.at&uint64(boundary-1))+n%3-1)}
	})
}

func (d *draft) offsets(n int) {
	d.labelled(func() layout.Item {
		return layout.Item{Kind: layout.AlignOffsetItem, Boundary: 4 << (n % 5), N: n % 47}
	})
}

func (d *draft) fills(n int) {
	d.reach(8, 1+d.IntN(7))
	d.labelled(func() layout.Item {
		return layout.Item{Kind: layout.AlignFillItem, Boundary: 8 << d.IntN(3), N: fillBytes[n%len(fillBytes)]}
	})
}

// nops has short lengths, and those at which a jump over the padding outgrows its short form.
func (d *draft) nops(n int) {
	d.labelled(func() layout.Item { return layout.Item{Kind: layout.NopItem, N: n%24 + n/24%2*(shortReach-12)} })
}

func (d *draft) patches(n int) {
	d.reach(layout.JCCWindow, d.IntN(2*oracle.MaxLength))
	d.labelled(func() layout.Item { return layout.Item{Kind: layout.PatchItem, N: 1 + n%oracle.MaxLength} })
	if d.oneIn(2) {
		d.align(d.smallBoundary())
	}
}

// lockedJumps has a locked group whose jump crosses or ends on a multiple of 32, so the padding belongs before the group.
func (d *draft) lockedJumps(n int) {
	in := oneOf(d, oneOf(d, d.byLength[1+d.IntN(4)]...), oneOf(d, d.byRole[fuses]...))
	top := d.anyLabel()
	d.leadIn(len(in.Code) + 1 + n%2)
	d.put(layout.LockItem, 0)
	if d.op(in); d.oneIn(4) {
		d.label()
	}
	d.put(d.kind(layout.JmpItem, layout.JneItem, layout.CallItem), top)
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
	for i := range 3 {
		if i > 0 {
			d.fill(1 + d.IntN(4))
		}
		if i == n/2%3 {
			d.put(layout.LabelItem, label)
		}
	}
	if d.put(layout.UnlockItem, 0); n%2 == 1 {
		d.use(label)
	}
}

// neighbours has each of the common kinds of item straight after each.
func (d *draft) neighbours(n int) {
	kinds := []*layout.Kind{
		layout.LabelItem, layout.JmpItem, layout.JneItem, layout.CallItem, layout.AddrItem,
		layout.AlignItem, layout.DataItem, layout.NopItem, layout.PatchItem,
	}
	d.item(kinds[n%len(kinds)])
	d.item(kinds[n/len(kinds)%len(kinds)])
}

// lockedEdge has a locked jump whose short form just reaches, or just does not.
func (d *draft) lockedEdge(n int) {
	label, distance := d.newLabel(), shortReach+n/2%2
	if n%2 == 1 {
		d.put(layout.LabelItem, label)
		d.gap(distance + 1 - shortJump)
	}
	d.put(layout.LockItem, 0)
	d.put(d.jump(), label)
	if d.put(layout.UnlockItem, 0); n%2 == 0 {
		d.fill(distance)
		d.put(layout.LabelItem, label)
	}
}
