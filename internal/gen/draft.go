package gen

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	shortJump  = 2   // bytes
	shortReach = 127 // forwards from its end, and one more backwards
)

// A stock is the catalogue of one mode, sorted for drawing.
type stock struct {
	all      []Instruction
	byRole   [transfers + 1][]Instruction
	long     []Instruction                       // those that a few prefixes take past 15 bytes
	byLength [oracle.MaxLength + 1][]Instruction // the ordinary ones
}

var stockOf = onceForEachMode(func(mode oracle.Mode) *stock {
	s := &stock{all: Instructions(mode)}
	for _, in := range s.all {
		if len(in.Code) >= 12 {
			s.long = append(s.long, in)
		}
		if s.byRole[in.role] = append(s.byRole[in.role], in); in.role == ordinary {
			s.byLength[len(in.Code)] = append(s.byLength[len(in.Code)], in)
		}
	}
	return s
})

// usualLength is that of an item at an address, in the encoding that assemblers choose.
func usualLength(it layout.Item, mode oracle.Mode, address uint64, long bool) int {
	offset := min(int(mode)/8, 4)
	switch {
	case it.Kind.Pads():
		return it.PaddingAt(address)
	case it.Kind == layout.AddrItem && mode == oracle.Mode64:
		return 7
	case it.Kind == layout.AddrItem, it.Kind == layout.CallItem, it.Kind == layout.JmpItem && long:
		return 1 + offset
	case it.Kind == layout.JneItem && long:
		return 2 + offset
	case it.Kind.Branches():
		return shortJump
	}
	return it.MostBytes()
}

// A draft is a layout that is being written. It knows the address that it has reached
// if forward jumps stay short and the assembler adds nothing, which is what lets it aim.
type draft struct {
	*rand.Rand
	*stock
	mode     oracle.Mode
	has      map[*layout.Kind]bool // the items that it may use
	items    []layout.Item
	base, at uint64
	places   []uint64 // of each label, or unbound
	pending  []int    // labels that any later place may bind
}

const unbound = ^uint64(0)

func oneOf[T any](d *draft, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *draft) oneIn(n int) bool { return d.IntN(n) == 0 }

// kind draws one of the kinds that the draft may use, or gives the first.
func (d *draft) kind(kinds ...*layout.Kind) *layout.Kind {
	for range 2 * len(kinds) {
		if kind := oneOf(d, kinds...); d.has[kind] {
			return kind
		}
	}
	return kinds[0]
}

func (d *draft) add(it layout.Item) {
	long := it.Kind.Branches() && d.places[it.N] != unbound && d.at+shortJump-d.places[it.N] > shortReach+1
	if it.Kind == layout.LabelItem {
		d.places[it.N] = d.at
	}
	d.items = append(d.items, it)
	d.at += uint64(usualLength(it, d.mode, d.at, long))
}

func (d *draft) put(kind *layout.Kind, n int) { d.add(layout.Item{Kind: kind, N: n}) }

// op leaves out what casts an interrupt shadow under bundles, where it may leave no right place for padding.
func (d *draft) op(in Instruction) {
	if in.role == shadows && d.has[layout.BundlesItem] {
		in = d.byLength[len(in.Code)][0]
	}
	d.add(layout.Item{Kind: layout.OpItem, Code: in.Code})
}

func (d *draft) anyInstruction() Instruction {
	return oneOf(d, d.byRole[oneOf(d, ordinary, ordinary, ordinary, ordinary, ordinary, fuses, shadows, transfers)]...)
}

func (d *draft) newLabel() int {
	d.places = append(d.places, unbound)
	return len(d.places) - 1
}

// here binds a new label.
func (d *draft) here() int {
	label := d.newLabel()
	d.put(layout.LabelItem, label)
	return label
}

// label binds a label that waits for a place, or a new one.
func (d *draft) label() {
	if len(d.pending) == 0 {
		d.here()
		return
	}
	i := d.IntN(len(d.pending))
	d.put(layout.LabelItem, d.pending[i])
	d.pending = slices.Delete(d.pending, i, i+1)
}

// anyLabel draws a recent label, or a new one that will be bound later.
func (d *draft) anyLabel() int {
	if n := len(d.places); n > 0 && !d.oneIn(3) {
		return n - 1 - d.IntN(min(n, 6))
	}
	d.pending = append(d.pending, d.newLabel())
	return len(d.places) - 1
}

// jump is a kind of branch that has a short form.
func (d *draft) jump() *layout.Kind { return d.kind(layout.JmpItem, layout.JneItem, layout.JneItem) }

// use refers to a label in any way.
func (d *draft) use(label int) {
	d.put(d.kind(layout.JmpItem, layout.JneItem, layout.CallItem, layout.AddrItem), label)
}

// data often ends like a NOP, a prefix, a jump or STI, to an assembler that reads its own output.
// It never begins like padding, or no judge could tell it from the assembler's own.
func (d *draft) data(n int) {
	code := []byte(strings.Repeat(oneOf(d, "\x00", "\x00", "\x90", "\x66", "\x2e", "\x0f\x1f", "\xeb\x00", "\xe9", "\xcc", "\xfb", "\xf0"), n)[:n])
	if d.oneIn(2) {
		for i := range code {
			code[i] = byte(d.Uint32())
		}
	}
	code[0] = oneOf[byte](d, 0x00, 0x00, 0x01, 0xfb, 0xff)
	d.add(layout.Item{Kind: layout.DataItem, Code: string(code)})
}

// fill adds exactly n bytes that no relaxation changes, in few items.
func (d *draft) fill(n int) {
	for n > 0 {
		part := n
		switch kind := d.kind(layout.OpItem, layout.NopItem, layout.DataItem); {
		case kind == layout.NopItem && n > 8:
			part -= d.IntN(2) * d.IntN(8)
			d.put(kind, part)
		case kind == layout.DataItem && n > 8:
			part -= d.IntN(2) * d.IntN(8)
			d.data(part)
		default:
			for part = min(n, oracle.MaxLength-d.IntN(1+d.IntN(oracle.MaxLength))); d.byLength[part] == nil; {
				part--
			}
			d.op(oneOf(d, d.byLength[part]...))
		}
		n -= part
	}
}

// gap is fill, but near the start it moves the base so that one alignment takes n bytes.
// With op items alone, a jump's reach takes nine, and a witness would be long.
func (d *draft) gap(n int) {
	settled := slices.ContainsFunc(d.items[min(1, len(d.items)):], func(it layout.Item) bool { return it.Kind.Branches() || it.Kind.Pads() })
	if n < 64 || settled || !d.has[layout.AlignItem] {
		d.fill(n)
		return
	}
	boundary := 1 << bits.Len(uint(n))
	move := -(d.at + uint64(n)) & uint64(boundary-1)
	d.base, d.at = d.base+move, d.at+move
	for label, place := range d.places {
		if place != unbound {
			d.places[label] += move
		}
	}
	d.alignAs(layout.AlignItem, boundary)
}

// reach goes on to an address that is short of a multiple of boundary by so many bytes. At the start it moves the base.
func (d *draft) reach(boundary, short int) {
	n := -(d.at + uint64(short)) & uint64(boundary-1)
	if len(d.items) == 0 && (n > 2*layout.JCCWindow || !d.oneIn(4)) {
		d.base, d.at = d.base+n, d.at+n
	} else if n <= 2*layout.JCCWindow {
		d.fill(int(n))
	}
}

func (d *draft) smallBoundary() int { return oneOf(d, 1, 2, 4, 4, 8, 8, 16, 16, 16, 16, 32, 32, 64) }

// align adds an alignment of any kind.
func (d *draft) align(boundary int) {
	if d.has[layout.AlignItem] {
		d.alignAs(d.kind(layout.AlignItem, layout.AlignMaxItem, layout.AlignOffsetItem, layout.TrapItem, layout.AlignFillItem), boundary)
	}
}

// fillBytes are those that an assembler may take for no fill, for NOPs or for a negative number, and the traps.
var fillBytes = []int{0x00, 0x90, 0xff, 0xcc, 0xf4}

func (d *draft) alignAs(kind *layout.Kind, boundary int) {
	it := layout.Item{Kind: kind, Boundary: boundary}
	switch need := int(-d.at & uint64(boundary-1)); kind {
	case layout.AlignMaxItem: // at its limit now, or once a jump has grown
		it.N = max(0, oneOf(d, need-1, need, need, need+1, need-3, need-4, d.IntN(boundary+1)))
	case layout.AlignOffsetItem:
		it.N = oneOf(d, 1, 5, need, boundary-1, d.IntN(boundary), d.IntN(boundary), d.IntN(2*boundary+1))
	case layout.AlignFillItem:
		it.N = oneOf(d, oneOf(d, fillBytes...), d.IntN(256))
	}
	d.add(it)
}

// group adds a locked group, which fits the smallest bundle even if its JNE becomes two jumps.
func (d *draft) group() {
	d.put(layout.LockItem, 0)
	for room := 8; ; {
		in := d.anyInstruction()
		if room -= len(in.Code); room < 0 {
			break
		}
		if d.op(in); d.oneIn(6) {
			d.label()
		}
	}
	if d.has[layout.JmpItem] && !d.oneIn(3) {
		d.put(d.kind(layout.JmpItem, layout.JneItem, layout.CallItem), d.anyLabel())
	}
	d.put(layout.UnlockItem, 0)
}

// noise adds about n items of any kind.
func (d *draft) noise(n int) {
	for end := len(d.items) + n; len(d.items) < end; {
		kind := d.kind(noiseKinds...)
		if kind == layout.JneItem && d.oneIn(2) {
			d.op(oneOf(d, d.byRole[fuses]...))
		}
		d.item(kind)
	}
}

// item adds any one of noiseKinds.
func (d *draft) item(kind *layout.Kind) {
	switch kind {
	case layout.OpItem:
		d.op(d.anyInstruction())
	case layout.LabelItem:
		d.label()
	case layout.JmpItem, layout.JneItem, layout.CallItem, layout.AddrItem:
		d.put(kind, d.anyLabel())
	case layout.AlignItem:
		d.align(d.smallBoundary())
	case layout.DataItem:
		d.data(1 + d.IntN(1+d.IntN(20)))
	case layout.NopItem:
		d.put(kind, d.IntN(1+d.IntN(48)))
	case layout.PatchItem:
		d.put(kind, 1+d.IntN(oneOf(d, 8, 8, oracle.MaxLength)))
	case layout.LockItem:
		d.group()
	default:
		d.put(kind, 0)
	}
}

var noiseKinds = []*layout.Kind{
	layout.OpItem, layout.OpItem, layout.OpItem, layout.OpItem, layout.OpItem, layout.LabelItem, layout.LabelItem,
	layout.JmpItem, layout.JmpItem, layout.JneItem, layout.JneItem, layout.CallItem, layout.AddrItem, layout.AlignItem, layout.AlignItem,
	layout.DataItem, layout.NopItem, layout.PatchItem, layout.LockItem, layout.IACAStartItem, layout.IACAEndItem,
}
