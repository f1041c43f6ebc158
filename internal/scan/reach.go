package scan

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
)

// passageInto tells whether execution falls into padding from the instruction before it.
func passageInto(m *codemap.Map, item *codemap.Item) codemap.Passage {
	before, ok := m.Holding(item.At - 1)
	if !ok || before.Kind == codemap.Zeros {
		return codemap.Stops
	}
	passage := codemap.PassageOf(&before.Inst)
	if passage == codemap.Perhaps && item.Kind != codemap.Trap && endsFunction(m, &before) {
		return codemap.Stops
	}
	return passage
}

// endsFunction reports whether only padding follows an instruction in its function.
func endsFunction(m *codemap.Map, last *codemap.Item) bool {
	bounds, _ := m.Function(last.At)
	for at := last.End; at < bounds.End && !startsFunction(m, at); {
		next, ok := m.Holding(at)
		if !ok || next.Kind == codemap.Code {
			return !ok
		}
		at = next.End
	}
	return true
}

func startsFunction(m *codemap.Map, at int) bool {
	_, listed := slices.BinarySearch(m.Starts, at)
	return listed || m.HasPrologue(at)
}

// isRealTrap tells an INT3 or HLT that is there to be run from one that fills.
func isRealTrap(m *codemap.Map, item *codemap.Item, reached codemap.Passage) bool {
	repeats := item.End < len(m.Code) && m.Code[item.End] == m.Code[item.At]
	return reached == codemap.GoesOn && (!repeats || m.IsTarget(item.At)) || reached == codemap.Perhaps && !repeats && item.Inst.Opcode == 0xf4
}

// fallsIntoZeros leaves out the linker's fill after code that never goes on,
// such as a call of abort, or an impossible case that ends its function.
func fallsIntoZeros(m *codemap.Map, item *codemap.Item, reached codemap.Passage) bool {
	bounds, inside := m.Function(item.At)
	if reached == codemap.Stops || !inside && bounds.Start > 0 && trailsFunction(m, item, bounds) {
		return false
	}
	return reached == codemap.GoesOn || m.ZerosInterrupt(item)
}

// trailsFunction reports whether zeros are part of the padding at the start of a gap between functions.
func trailsFunction(m *codemap.Map, zeros *codemap.Item, gap object.Span) bool {
	for end := zeros.At; end > gap.Start; {
		item, ok := m.Holding(end - 1)
		if !ok || item.Kind == codemap.Code {
			return false
		}
		if m.IsTarget(item.At) {
			// Either unlisted code starts with a NOP, or an impossible case jumps to its function's end.
			return item.At == gap.Start && (!m.Covers(zeros.End) || startsFunction(m, zeros.End))
		}
		end = item.At
	}
	return true
}
