package gen

// This file draws single items for a draft. What it draws follows from the rows of layout.Kinds:
// the kind by its weight, and each field by what it holds.

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// drawKind draws by weight among the kinds that pass a test. It returns nil if there is none.
func (d *draft) drawKind(kinds []*layout.Kind, test func(*layout.Kind) bool) (drawn *layout.Kind) {
	total := 0
	for _, kind := range kinds {
		if kind.Weight > 0 && test(kind) {
			total += kind.Weight
			if d.IntN(total) < kind.Weight {
				drawn = kind
			}
		}
	}
	return drawn
}

// kind draws a kind that passes a test: from the palette, or else from all that the target takes.
// If it takes none, the result is the fallback, which add leaves out.
func (d *draft) kind(test func(*layout.Kind) bool, fallback *layout.Kind) *layout.Kind {
	if kind := d.drawKind(d.palette, test); kind != nil {
		return kind
	}
	if kind := d.drawKind(d.kinds, test); kind != nil {
		return kind
	}
	return fallback
}

// jump draws a kind of branch that grows when it must.
func (d *draft) jump() *layout.Kind { return d.kind(grows, layout.JmpItem) }

// variant gives for a conditional jump that same one or any other. Other kinds have no variants.
func (d *draft) variant(kind *layout.Kind) *layout.Kind {
	if isCondition(kind) {
		return d.drawKind(d.kinds, isCondition)
	}
	return kind
}

// drawFields draws an item of a kind, but for its labels. It is one that the target takes, if a few tries find such.
func (d *draft) drawFields(kind *layout.Kind) layout.Item {
	const tries = 16
	it := layout.Item{Kind: kind}
	for range tries {
		for _, field := range kind.Fields {
			d.drawField(&it, field)
		}
		if _, sized := sizeField(kind); !sized || d.hasItem(&it) {
			break
		}
	}
	return it
}

func (d *draft) drawField(it *layout.Item, field layout.Field) {
	var n uint64
	switch field.Holds {
	case layout.LabelField, layout.MinusField:
		return
	case layout.InstructionField:
		it.Code = d.instruction().Code
		return
	case layout.BytesField:
		it.Code = d.bytes(1 + d.IntN(1+d.IntN(20)))
		return
	case layout.BoundaryField:
		n = uint64(d.nearestSize(it.Kind, d.smallBoundary()))
	case layout.WidthField:
		n = 1 << d.IntN(bits.Len64(field.Most))
	case layout.NumberField:
		n = uint64(d.number(it, field))
	case layout.ValueField:
		n = oneOf(d, 0, 1, 0x7f, 0x80, 0xff, math.MaxInt32, math.MaxInt32+1, field.Most, d.Uint64(), d.Uint64(), d.Uint64()) & field.Most
	case layout.AddressField:
		n = d.outside()
	}
	field.Set(it, min(max(n, field.Least), field.Most))
}

func (d *draft) smallBoundary() int { return oneOf(d, 1, 2, 4, 4, 8, 8, 16, 16, 16, 16, 32, 32, 64) }

// fillBytes are those that an assembler may take for no fill, for NOPs or for a negative number, and the traps.
var fillBytes = []int{0x00, 0x90, 0xff, 0xcc, 0xf4}

// number draws a small number, or one that is telling for the item's kind and boundary.
func (d *draft) number(it *layout.Item, field layout.Field) int {
	switch need := layout.Distance(d.at, max(it.Boundary, 1)); it.Kind {
	case layout.AlignMaxItem: // at its limit now, or once a jump has grown
		return max(0, oneOf(d, need-1, need, need, need+1, need-3, need-4, d.IntN(it.Boundary+1)))
	case layout.AlignOffsetItem:
		return oneOf(d, 1, 5, need, it.Boundary-1, d.IntN(it.Boundary), d.IntN(it.Boundary), d.IntN(2*it.Boundary+1))
	case layout.AlignFillItem:
		return oneOf(d, oneOf(d, fillBytes...), d.IntN(256))
	case layout.SectionItem: // mostly one of a few, so that some are entered twice
		return oneOf(d, 0, 1, 1, 2, d.IntN(layout.MaxSections))
	}
	most := int(min(field.Most-field.Least, 48))
	return int(field.Least) + d.IntN(1+oneOf(d, most, d.IntN(1+most)))
}

// outside draws an address that is not in a short layout: near it, at any distance, or at the edge of a near displacement.
func (d *draft) outside() uint64 {
	const clearance = 1024
	distance := clearance + d.Uint64()>>(64-d.Mode)>>d.IntN(int(d.Mode))
	if d.oneIn(2) {
		distance = clearance + d.Uint64N(page)
	} else if d.oneIn(2) {
		distance = 1<<min(d.Mode-1, 31) + d.Uint64N(64) - 32
	}
	return oneOf(d, d.at+distance, d.at-distance) & layout.LastAddress(d.Mode)
}

// bytes draws data. It often looks like a NOP, a prefix, a jump or STI, to an assembler that reads its own output.
func (d *draft) bytes(n int) string {
	const longestNoise, run = 64, 251 // long data comes in runs, which a source file spells in one line each
	pattern := oneOf(d, "\x00", "\x00", "\x90", "\x66", "\x2e", "\x0f\x1f", "\xeb\x00", "\xe9", "\xcc", "\xfb", "\xf0")
	code := []byte(strings.Repeat(pattern, n/len(pattern)+1)[:n])
	if n > longestNoise {
		for i := range code {
			code[i] = byte(1 + i/run)
		}
	} else if d.oneIn(2) {
		for i := range code {
			code[i] = byte(d.Uint32())
		}
	}
	if !d.oneIn(4) {
		code[0] = oneOf[byte](d, 0x00, 0x00, 0x01, 0xfb, 0xff)
	}
	return string(code)
}

// instruction draws any that the target takes. Most are ordinary.
func (d *draft) instruction() Instruction {
	return d.among(d.byRole[oneOf(d, ordinary, ordinary, ordinary, ordinary, ordinary, ordinary, fuses, shadows, transfers, resemblesNop)])
}

// among draws one of some instructions. If there are none, it draws any that the target takes, or else one without code.
func (d *draft) among(instructions []Instruction) Instruction {
	switch {
	case len(instructions) > 0:
		return oneOf(d, instructions...)
	case len(d.all) > 0:
		return oneOf(d, d.all...)
	}
	return Instruction{}
}

// op adds an instruction. Under bundles it avoids those that cast an interrupt shadow, which may leave no right place for padding.
func (d *draft) op(in Instruction) {
	if in.role == shadows && slices.Contains(d.palette, layout.BundlesItem) {
		in = d.among(d.byLength[len(in.Code)])
	}
	d.add(layout.Item{Kind: layout.OpItem, Code: in.Code})
}

// refer adds an item of a kind that refers to one label.
func (d *draft) refer(kind *layout.Kind, label int) {
	it := d.drawFields(kind)
	it.N = label
	d.add(it)
}

// use refers to a label in any way that reaches it.
func (d *draft) use(label int) { d.refer(d.kind(goesAnywhere, layout.JmpItem), label) }

// align adds an alignment of any kind, to the nearest boundary that the target takes.
func (d *draft) align(boundary int) { d.alignAs(d.kind(aligns, layout.AlignItem), boundary) }

func (d *draft) alignAs(kind *layout.Kind, boundary int) {
	it := layout.Item{Kind: kind, Boundary: d.nearestSize(kind, boundary)}
	for _, field := range kind.Fields[1:] {
		d.drawField(&it, field)
	}
	d.add(it)
}

// group adds a locked group, which fits the smallest bundle even if its branch becomes two jumps.
func (d *draft) group() {
	d.put(layout.LockItem, 0)
	for room := 8; len(d.all) > 0; {
		in := d.instruction()
		room -= len(in.Code)
		if room < 0 {
			break
		}
		d.op(in)
		if d.oneIn(6) {
			d.label()
		}
	}
	if !d.oneIn(3) {
		d.put(d.branch(), d.anyLabel())
	}
	d.put(layout.UnlockItem, 0)
}

// branch draws a kind of jump or call that goes anywhere.
func (d *draft) branch() *layout.Kind {
	return d.kind(func(kind *layout.Kind) bool { return kind.Branches() && goesAnywhere(kind) }, layout.JmpItem)
}

// item adds an item of a kind that stands anywhere, or for lock a whole group.
func (d *draft) item(kind *layout.Kind) {
	switch kind {
	case layout.OpItem:
		d.op(d.instruction())
		return
	case layout.LockItem:
		d.group()
		return
	}
	it := d.drawFields(kind)
	switch {
	case kind == layout.ExternItem && !d.oneIn(4): // mostly before its uses
		it.N = d.newLabel()
	case kind.Binds:
		it.N = d.waiting()
	case isDifference(kind):
		it.N = d.anyLabel()
		it.Minus = d.anyLabel()
	case kind.UsesLabel():
		it.N = d.anyLabel()
	}
	d.add(it)
}

// noise adds about n items from the palette.
func (d *draft) noise(n int) {
	for range n {
		kind := d.kind(standsAnywhere, layout.OpItem)
		if slices.Contains(d.palette, layout.LockItem) && d.oneIn(16) {
			kind = layout.LockItem
		} else if isCondition(kind) && d.oneIn(2) {
			d.op(d.among(d.byRole[fuses]))
		}
		d.item(kind)
	}
}

// anyBase moves a draft that is still empty to a landmark, or just before one.
func (d *draft) anyBase() {
	landmark := oneOf(d, append(landmarks(d.Mode), 1<<d.IntN(int(d.Mode)))...)
	before := oneOf[uint64](d, 0, 64, 128, 256)
	if landmark&layout.LastAddress(d.Mode) == 0 { // the end of the address space, where the code needs room
		before = oneOf[uint64](d, 1024, page)
	}
	base := (landmark - before) & layout.LastAddress(d.Mode)
	if !d.moveTo(base+d.base%64) && d.Mode != oracle.Mode16 {
		d.moveTo(base &^ (page - 1))
	}
}
