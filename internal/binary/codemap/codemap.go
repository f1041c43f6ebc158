// Package codemap works out which bytes of an object are code, where each
// instruction starts, and which of them pad.
//
// A function with known bounds is swept from end to end. If anything in it is
// doubtful, and outside all bounds, the package follows control flow and jump
// tables instead, and puts the gaps on trial. What fails stays unexamined.
// Last, each item is found to be either proven or guessed, as confidence.go explains.
package codemap

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Map divides the examined bytes of a section into items.
type Map struct {
	*object.Section
	Mode oracle.Mode

	covered   bitset // bytes that belong to an item
	starts    bitset // the first byte of each item
	notable   bitset // of those, padding, traps, hints, 16-bit jumps and what may be a mark
	targets   bitset // where a direct jump or call lands, or a function or label starts
	entries   bitset // of those, where a call lands or a function starts
	named     bitset // the listed starts of functions, and until the map is complete its labels
	relocated bitset // nil if there are no relocations
	cases     bitset // where an entry of what may be a jump table points; nil if none does
	data      bitset // jump tables, and what code loads from; nil if there is none
	proven    bitset // the bytes of items that rest on no guess

	file     *file
	searched int // the bytes that leadsInto has read
}

// A file is an object with the map of each section.
type file struct {
	*object.Object
	maps  []*Map
	votes map[uint64]int // on whether the function at an address returns; nil until the first question

	hasModeChange *bool // nil until the first question
}

// mostRemembered bounds each map by address, and so the memory. No real section comes near it.
const mostRemembered = 1 << 20

// A place is an offset in a section.
type place struct {
	m  *Map
	at int
}

// resolve finds an offset that may lie in another section.
func (m *Map) resolve(offset int) (place, bool) {
	if uint(offset) < uint(len(m.Code)) {
		return place{m, offset}, true
	}
	return m.file.locate(m.Address + uint64(offset))
}

func (m *Map) placeOf(address uint64) (place, bool) { return m.resolve(int(address - m.Address)) }

func (f *file) locate(address uint64) (place, bool) {
	i, at, ok := f.Locate(address)
	if !ok {
		return place{}, false
	}
	return place{f.maps[i], at}, true
}

// An Item is one instruction, or fill that is none.
type Item struct {
	At, End int
	Kind    Kind
	Inst    model.Inst // of the item's own bytes, so cut off for Misfit and a lone zero
}

// Kind is what an item is as padding.
type Kind uint8

// The kinds.
const (
	Code      Kind = iota // no padding
	Nop                   // the class nop
	Filler                // the class filler
	Trap                  // INT3 or HLT, which pad where execution does not reach them
	Zeros                 // a run of zero bytes
	Harmful               // a filler or a lookalike of a NOP that has an effect in this mode
	Misfit                // a filler of 16-bit code, which is longer in this mode
	Malformed             // a NOP that has LOCK, is over 15 bytes, or is cut off
	Spoiled               // no padding, but an instruction that added prefixes have broken
)

// Pads reports whether an item of the kind is padding, right or wrong.
func (k Kind) Pads() bool { return k != Code && k != Spoiled }

// isGarbled reports the faults that data is full of.
func (k Kind) isGarbled() bool { return k == Zeros || k == Misfit || k == Malformed || k == Spoiled }

// Bytes returns the bytes of an item.
func (m *Map) Bytes(item *Item) []byte { return m.Code[item.At:item.End] }

// Examined is the number of bytes that belong to an item.
func (m *Map) Examined() int { return m.covered.count() }

// Count is the number of items.
func (m *Map) Count() int { return m.starts.count() }

// Covers reports whether the byte at an offset belongs to an item.
func (m *Map) Covers(at int) bool { return m.covered.has(at) }

// IsTarget reports whether a direct jump or call lands at an offset, or a function or label starts there.
func (m *Map) IsTarget(at int) bool { return m.targets.has(at) }

// IsListed reports whether the file says that a function starts at an offset.
func (m *Map) IsListed(at int) bool { return m.named.has(at) }

// Entered reports whether any byte of an item is a target.
func (m *Map) Entered(item *Item) bool { return m.targets.next(item.At, item.End) < item.End }

// Items yields every item in order. It reuses the value.
func (m *Map) Items() iter.Seq[*Item] { return m.each(m.starts) }

// Notable is like Items, for only padding, traps, hints, 16-bit jumps, and what may end a mark.
func (m *Map) Notable() iter.Seq[*Item] { return m.each(m.notable) }

func (m *Map) each(which bitset) iter.Seq[*Item] {
	return func(yield func(*Item) bool) {
		var item Item
		for at := which.next(0, len(m.Code)); at < len(m.Code); at = which.next(item.End, len(m.Code)) {
			m.load(&item, at)
			if !yield(&item) {
				return
			}
		}
	}
}

// Holding returns the item that holds the byte at an offset, if any does.
func (m *Map) Holding(at int) (item Item, ok bool) {
	if !m.covered.has(at) || m.declaresData(at, at+1) {
		return item, false
	}
	m.load(&item, m.starts.previous(at))
	return item, true
}

// declaresData reports whether the file says of any byte in a range that it is data.
func (m *Map) declaresData(at, end int) bool {
	i, _ := slices.BinarySearchFunc(m.Data, at+1, func(data object.Span, end int) int { return data.End - end })
	return i < len(m.Data) && m.Data[i].Start < end
}

func (m *Map) itemEnd(at int) int {
	// A word at a time, since either kind of end may be far away while the other is near.
	for at++; at < len(m.Code); at = at&^63 + 64 {
		if ends := (m.starts[at>>6] | ^m.covered[at>>6]) >> (at & 63); ends != 0 {
			return at + bits.TrailingZeros64(ends)
		}
	}
	return len(m.Code)
}

func (m *Map) load(item *Item, at int) {
	item.At, item.End = at, m.itemEnd(at)
	item.Kind = Code
	in := &item.Inst
	in.Decode(m.Bytes(item), m.Mode)
	switch {
	case !m.notable.has(at):
	case m.Code[at] == 0:
		item.Kind = Zeros
	case in.Length != 0 && m.isSpoiled(in, at), in.Flaw == model.TooLong && m.malformedNop(at, item.End) == 0:
		item.Kind = Spoiled
	case in.Length != 0:
		item.Kind = m.kindOf(in, at)
	case m.Code[at] == 0x8d:
		item.Kind = Misfit
	default:
		item.Kind = Malformed
	}
}

// HasStrays reports whether any target splits an item.
func (m *Map) HasStrays() bool {
	for i, targets := range m.targets {
		for inside := targets & m.covered[i] &^ m.starts[i]; inside != 0; inside &= inside - 1 {
			if _, splits := m.splits(i*64 + bits.TrailingZeros64(inside)); splits {
				return true
			}
		}
	}
	return false
}

// loaderAddend stands in a call that is left for the loader to complete.
const loaderAddend = -4

// destination gives the offset, perhaps outside the section, at which a direct jump or call
// lands. It is not known for another instruction, or while the linker has yet to write it.
func (m *Map) destination(in *model.Inst, at int) (offset int, known bool) {
	unwritten := in.Disp == loaderAddend && in.Length-in.ImmAt == 4 || m.relocated.has(at+int(in.ImmAt))
	return at + int(in.Length) + int(in.Disp), IsDirect(in.Flow()) && !unwritten && in.Effect&oracle.CutsIP == 0
}

// targetOf gives the place at which a direct jump or call lands, if that is known and in the object.
func (m *Map) targetOf(item *Item) (place, bool) {
	if to, known := m.destination(&item.Inst, item.At); known {
		return m.resolve(to)
	}
	return place{}, false
}

func (m *Map) aligned(at int, boundary uint64) bool { return (m.Address+uint64(at))%boundary == 0 }

func (m *Map) claim(at, end int, notable bool) {
	m.starts.set(at)
	m.covered.fill(at, end, true)
	if notable {
		m.notable.set(at)
	}
}

func (m *Map) release(at, end int) {
	for _, b := range []bitset{m.covered, m.starts, m.notable} {
		b.fill(at, end, false)
	}
}
