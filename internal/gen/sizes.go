package gen

// This file writes layouts that are large in one respect, for the tables and buffers of an
// assembler. Each size is one more than a power of two, so that it just overflows a table of that
// many entries. The small sizes are ordinary cases. The large ones form a series, which is asked
// one step at a time, so that it can stop before the target becomes too slow.

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A dimension is one respect in which a layout can be large.
type dimension struct {
	unit  string // what it counts
	write func(d *draft, n int)
	suits func(*Repertoire) bool

	least    int // the first power of two
	quick    int // the last of a quick check
	ordinary int // the last that is asked among the other cases
	most     int // the last of the series
}

// The most of each size leaves room for the few items around it.
const (
	mostItems = layout.MaxItems - 256
	mostBytes = layout.MaxLength - 1024

	// longestChain is far below the protocol's limit. Nearly every assembler takes time by the square
	// of a chain's length, so a longer one would stop wherever the speed of the machine decides.
	longestChain = 1 << 10
)

var dimensions = []dimension{
	{"small items", (*draft).manyItems, always, 16, 256, 2048, layout.MaxItems / 4},
	{"labels", (*draft).manyLabels, canRefer, 2, 256, 2048, layout.MaxItems / 2},
	{"references to one label", (*draft).manyReferences, canRefer, 2, 256, 2048, layout.MaxItems},
	{"bytes of data", (*draft).longData, hasKind(layout.DataItem), 16, 1024, 1 << 17, layout.MaxLength},
	{"bytes between a reference and its label", (*draft).longDistance, canRefer, 256, 1 << 16, 1 << 17, layout.MaxLength},
	// A chain of over 65 jumps must stay in the series. That is how a baseline of 1bd53fa tells that it never judged one.
	{"jumps that make each other grow", func(d *draft, n int) { d.chain(d.jump(), n, forwards, shortJump) }, canGrow, 1, 64, 64, longestChain},
}

func always(*Repertoire) bool { return true }

func canRefer(r *Repertoire) bool { return slices.ContainsFunc(r.kinds, goesAnywhere) }

func canGrow(r *Repertoire) bool { return slices.ContainsFunc(r.kinds, grows) }

func hasKind(kinds ...*layout.Kind) func(*Repertoire) bool {
	return func(r *Repertoire) bool {
		return !slices.ContainsFunc(kinds, func(kind *layout.Kind) bool { return !r.has(kind) })
	}
}

// layout writes the case of a size, at the target's usual base. It is the same whatever else was drawn.
func (dim *dimension) layout(r *Repertoire, n int) (layout.Request, bool) {
	d := r.newDraft(rand.New(rand.NewPCG(uint64(n), uint64(r.Mode))))
	d.moveTo(r.plain.Pos)
	dim.write(d, n)
	return d.finish()
}

// smallSizes has the sizes of each dimension that are ordinary cases.
func (l *list) smallSizes(depth Depth) {
	for _, dim := range dimensions {
		last := dim.ordinary
		if depth == Quick {
			last = dim.quick
		}
		for power := dim.least; power <= last && dim.suits(l.Repertoire); power *= 2 {
			if request, ok := dim.layout(l.Repertoire, power+1); ok {
				l.requests = append(l.requests, request)
			}
		}
	}
}

// A Series is layouts that double in one respect.
type Series struct {
	Unit  string                         // what grows, such as "labels"
	Steps iter.Seq2[int, layout.Request] // each size, and its layout
}

// Series returns the large sizes. Each ends so many doublings short of the protocol's limit, or where the mode has no more room.
func (r *Repertoire) Series(spared int) (all []Series) {
	for _, dim := range dimensions {
		if !r.Answers(layout.Layout) || !dim.suits(r) {
			continue
		}
		all = append(all, Series{dim.unit, dim.steps(r, dim.most>>spared)})
	}
	return all
}

// steps yields the sizes above the ordinary ones. It writes each on another core, while the one before it is asked.
func (dim *dimension) steps(r *Repertoire, last int) iter.Seq2[int, layout.Request] {
	begin := func(power int) (wait func() (layout.Request, bool)) {
		if power > last {
			return func() (layout.Request, bool) { return layout.Request{}, false }
		}
		write := sync.OnceValues(func() (layout.Request, bool) { return dim.layout(r, power+1) })
		go write()
		return write
	}
	return func(yield func(int, layout.Request) bool) {
		next := begin(2 * dim.ordinary)
		for power := 2 * dim.ordinary; ; power *= 2 {
			request, ok := next()
			if !ok {
				return
			}
			next = begin(2 * power)
			if !yield(power, request) {
				return
			}
		}
	}
}

// manyItems has n small items of a few kinds. Each jump is short, and each alignment is an entry in some table.
func (d *draft) manyItems(n int) {
	d.items = slices.Grow(d.items, n+4)
	top, end, jump := d.here(), d.newLabel(), d.jump()
	d.use(end)
	for range n {
		switch kind := oneOf(d, layout.OpItem, layout.AlignItem, layout.JmpItem, layout.DataItem); {
		case len(d.items) >= n:
		case kind == layout.AlignItem && d.has(kind):
			d.alignAs(kind, 4)
		case kind == layout.JmpItem && d.has(jump):
			next := d.newLabel()
			d.put(jump, next)
			d.bind(next)
		case kind == layout.DataItem && d.has(kind):
			d.add(layout.Item{Kind: kind, Code: d.bytes(1)})
		default:
			d.op(d.among(d.byLength[1+d.IntN(3)]))
		}
	}
	d.use(top)
	d.bind(end)
}

// manyLabels has n labels, each at its own address, and a reference to each. The references go half
// way round, so half of them go forwards, and all of those are open at the same time.
func (d *draft) manyLabels(n int) {
	d.items = slices.Grow(d.items, 2*n)
	first, kinds := len(d.places), d.references()
	for range n {
		d.newLabel()
	}
	for i := range n {
		d.bind(first + i)
		if len(d.items)+n-i <= layout.MaxItems {
			d.refer(inTurn(i, kinds...), first+(i+n/2)%n)
		}
	}
}

// references draws some kinds that go anywhere, to take turns in a long layout.
// Their number is prime, so that each kind meets each remainder of a power of two.
func (d *draft) references() []*layout.Kind {
	kinds := make([]*layout.Kind, 61)
	for i := range kinds {
		kinds[i] = d.kind(goesAnywhere, layout.JmpItem)
	}
	return kinds
}

// manyReferences has n references that wait for one label, and one that goes back to it.
func (d *draft) manyReferences(n int) {
	d.items = slices.Grow(d.items, n+shortReach)
	label, kinds := d.newLabel(), d.references()
	for i := range min(n, mostItems) {
		d.refer(inTurn(i, kinds...), label)
	}
	d.fill(shortReach + 1) // or the last jumps would take a pass each
	d.bind(label)
	d.use(label)
}

// longData has one item of n bytes, with references across it.
func (d *draft) longData(n int) {
	top, end := d.here(), d.newLabel()
	d.use(end)
	d.add(layout.Item{Kind: layout.DataItem, Code: d.bytes(min(n, mostBytes))})
	d.use(top)
	d.bind(end)
}

// longDistance has each kind of reference, in both directions over n bytes. On the way, a field
// straddles the offset at which a buffer of half that size is full.
func (d *draft) longDistance(n int) {
	kinds := those(d.distinct(), goesAnywhere)
	top, end := d.here(), d.newLabel()
	for _, kind := range kinds {
		d.refer(kind, end)
		d.at += uint64(growth(kind, d.Mode))
	}
	start := d.at
	d.straddle(oneOf(d, kinds...), end, (n-1)/2, 2)
	d.stride(int(start + uint64(min(n, mostBytes)) - d.at))
	d.bind(end)
	for _, kind := range kinds {
		d.refer(kind, top)
	}
}

// growth is how much longer than its short form the long form of a kind is.
func growth(kind *layout.Kind, mode oracle.Mode) int {
	it := layout.Item{Kind: kind}
	return usualLength(it, mode, 0, true) - usualLength(it, mode, 0, false)
}

// stride is fill for long distances. If the target has only instructions, it makes do with the longest.
func (d *draft) stride(n int) {
	if !d.has(layout.NopItem) && !d.has(layout.DataItem) && len(d.all) > 0 {
		longest := slices.MaxFunc(d.all, func(a, b Instruction) int { return len(a.Code) - len(b.Code) })
		for ; n > oracle.MaxLength && len(d.items) <= layout.MaxItems; n -= len(longest.Code) {
			d.op(longest)
		}
		n = min(n, oracle.MaxLength)
	}
	d.fill(n)
}

// straddle adds a reference to a far label, whose last bytes lie beyond an offset from the base.
func (d *draft) straddle(kind *layout.Kind, label, offset, beyond int) {
	length := usualLength(layout.Item{Kind: kind}, d.Mode, 0, true)
	d.stride(int(d.base + uint64(offset+beyond-length) - d.at))
	d.refer(kind, label)
	d.at += uint64(growth(kind, d.Mode))
}

// straddles has each kind of reference across each power of two up to two pages, split at each of its bytes.
// A buffer that grows there moves under a field that is half written, or that is still to be patched.
func (l *list) straddles() {
	for _, kind := range those(l.distinct(), goesAnywhere) {
		for beyond := range usualLength(layout.Item{Kind: kind}, l.Mode, 0, true) {
			l.write(func(d *draft) {
				end := d.newLabel()
				for offset := 32; offset <= 2*page; offset *= 2 {
					d.straddle(kind, end, offset, beyond)
				}
				d.fill(shortReach + 1)
				d.bind(end)
			})
		}
	}
}

// outsideBeforeLongCode has each reference to an outside address before so much code that a buffer must move, which changes its distance.
func (l *list) outsideBeforeLongCode() {
	for _, kind := range l.outsideReferences() {
		for _, length := range []int{2 * page, 1 << 17} {
			l.write(func(d *draft) {
				d.refer(kind, d.extern(d.nearOutside()))
				d.stride(length)
			})
		}
	}
}

// longAlignments has each kind of alignment with more padding than 16 bits can count, and a reference across it.
func (l *list) longAlignments() {
	for _, kind := range those(l.distinct(), aligns) {
		l.write(func(d *draft) {
			end := d.newLabel()
			d.use(end)
			d.alignAs(kind, 1<<17)
			d.bind(end)
		})
	}
}

// labelNumbers has labels whose numbers differ in one bit, or lie beside a power of two.
// They meet in a table that hashes or cuts the numbers, while both are open and once both are bound.
func (l *list) labelNumbers() {
	for power := 2; power <= layout.MaxItems; power *= 2 {
		for _, numbers := range [][]int{{0, power / 2}, {1, power/2 + 1, power - 1}, {power - 1, power/2 - 1}} {
			if len(slices.Compact(slices.Sorted(slices.Values(numbers)))) < len(numbers) {
				continue
			}
			l.write(func(d *draft) {
				for range numbers {
					d.use(d.newLabel())
				}
				for label := range numbers {
					d.bind(label)
					d.use(len(numbers) - 1 - label)
				}
				d.renumber(func(label int) int { return numbers[label] })
			})
		}
	}
}

// renumber gives each label another number. No item may follow.
func (d *draft) renumber(number func(label int) int) {
	for i := range d.items {
		it := &d.items[i]
		for _, field := range it.Kind.Fields {
			if field.IsLabel() {
				field.Set(it, uint64(number(int(field.Get(it)))))
			}
		}
	}
}
