// Package codemap works out which bytes of an object are code, where each
// instruction starts, and which of them pad.
//
// A function with known bounds is swept from end to end. If anything in it is
// doubtful, and outside all bounds, the package follows control flow instead.
// What neither way reaches stays unexamined.
package codemap

import (
	"iter"
	"math/bits"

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
	notable   bitset // of those, padding, hints, 16-bit jumps and what may be a mark
	targets   bitset // where a direct jump or call lands, or a function or label starts
	named     bitset // function starts and labels; nil once the map is complete
	relocated bitset // nil if there are no relocations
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
	Harmful               // a filler that has an effect in this mode
	Misfit                // a filler of 16-bit code, which is longer in this mode
	Malformed             // a NOP that has LOCK, is over 15 bytes, or is cut off
)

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

// Entered reports whether any byte of an item is a target.
func (m *Map) Entered(item *Item) bool { return m.targets.next(item.At, item.End) < item.End }

// Items yields every item in order. It reuses the value.
func (m *Map) Items() iter.Seq[*Item] { return m.each(m.starts) }

// Notable is like Items, for only padding, hints, 16-bit jumps, and what may end a mark.
func (m *Map) Notable() iter.Seq[*Item] { return m.each(m.notable) }

func (m *Map) each(which bitset) iter.Seq[*Item] {
	return func(yield func(*Item) bool) {
		var item Item
		for at := which.next(0, len(m.Code)); at < len(m.Code); at = which.next(item.End, len(m.Code)) {
			if m.load(&item, at); !yield(&item) {
				return
			}
		}
	}
}

// Holding returns the item that holds the byte at an offset, if any does.
func (m *Map) Holding(at int) (item Item, ok bool) {
	if at < 0 || at >= len(m.Code) || !m.covered.has(at) {
		return item, false
	}
	m.load(&item, m.starts.previous(at))
	return item, true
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
	item.At, item.End, item.Kind = at, m.itemEnd(at), Code
	in := &item.Inst
	in.Decode(m.Bytes(item), m.Mode)
	switch {
	case !m.notable.has(at):
	case m.Code[at] == 0:
		item.Kind = Zeros
	case in.Length != 0:
		item.Kind = m.kindOf(in, at)
	case m.Code[at] == 0x8d:
		item.Kind = Misfit
	default:
		item.Kind = Malformed
	}
}

// Strays yields each target that lies inside an item.
func (m *Map) Strays() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, targets := range m.targets {
			word := bitset{targets & m.covered[i] &^ m.starts[i]}
			for bit := word.next(0, 64); bit < 64; bit = word.next(bit+1, 64) {
				if !yield(i*64 + bit) {
					return
				}
			}
		}
	}
}

// Destination gives the offset, perhaps outside the section, at which a direct
// jump or call lands. It is not known while the linker has yet to write it.
func (m *Map) Destination(in *model.Inst, at int) (offset int, known bool) {
	return at + int(in.Length) + int(in.Disp), !m.isRelocated(at+int(in.ImmAt)) && in.Effect&oracle.CutsIP == 0
}

func (m *Map) isRelocated(at int) bool { return m.relocated != nil && m.relocated.has(at) }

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
