package scan

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/scan/layout"
	"github.com/nopdiff/nopdiff/internal/scan/object"
)

// passageInto tells whether execution falls into padding from the instruction before it.
func passageInto(m *layout.Map, item *layout.Item) layout.Passage {
	before, ok := m.Holding(item.At - 1)
	if !ok || before.Kind == layout.Zeros {
		return layout.Stops
	}
	passage := layout.PassageOf(&before.Inst)
	if passage == layout.Perhaps && item.Kind != layout.Trap && endsFunction(m, &before) {
		return layout.Stops
	}
	return passage
}

// endsFunction reports whether only padding follows an instruction in its function.
func endsFunction(m *layout.Map, last *layout.Item) bool {
	bounds, _ := m.Function(last.At)
	for at := last.End; at < bounds.End && !startsFunction(m, at); {
		next, ok := m.Holding(at)
		if !ok || next.Kind == layout.Code {
			return !ok
		}
		at = next.End
	}
	return true
}

func startsFunction(m *layout.Map, at int) bool {
	_, listed := slices.BinarySearch(m.Starts, at)
	return listed || m.HasPrologue(at)
}

// isRealTrap tells an INT3 or HLT that is there to be run from one that fills.
func isRealTrap(m *layout.Map, item *layout.Item, reached layout.Passage) bool {
	repeats := item.End < len(m.Code) && m.Code[item.End] == m.Code[item.At]
	return reached == layout.GoesOn && (!repeats || m.IsTarget(item.At)) || reached == layout.Perhaps && !repeats && item.Inst.Opcode == 0xf4
}

// fallsIntoZeros leaves out the linker's fill after code that never goes on,
// such as a call of abort, or an impossible case that ends its function.
func fallsIntoZeros(m *layout.Map, item *layout.Item, reached layout.Passage) bool {
	bounds, inside := m.Function(item.At)
	if reached == layout.Stops || !inside && bounds.Start > 0 && trailsFunction(m, item, bounds) {
		return false
	}
	// Without bounds, what follows a call and zeros may be the next function.
	const functionAlignment = 16
	return reached == layout.GoesOn || inside || !m.IsTarget(item.End) && (m.Address+uint64(item.End))%functionAlignment != 0
}

// trailsFunction reports whether zeros are part of the padding at the start of a gap between functions.
func trailsFunction(m *layout.Map, zeros *layout.Item, gap object.Span) bool {
	for end := zeros.At; end > gap.Start; {
		item, ok := m.Holding(end - 1)
		if !ok || item.Kind == layout.Code {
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
