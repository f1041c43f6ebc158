package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

const (
	functionAlignment = 16
	endbrLength       = 4
)

// A Fill is a run of INT3 or of HLT.
type Fill struct {
	object.Span
	EnteredAt int // where execution enters it by mistake, if it does
	Entry     layout.Entry
	Guessed   bool // it is only a guess that its function does not end before it
}

// FillAt looks at the run of traps that starts at an offset. Execution may
// rightly meet a breakpoint, and the fill after code that never goes on: a call
// that does not return, or an impossible case at a function's end.
func (m *Map) FillAt(at int) Fill {
	run := object.Span{Start: at, End: at + 1}
	for run.End < len(m.Code) && m.Code[run.End] == m.Code[at] && m.starts.has(run.End) && !m.entries.has(run.End) {
		run.End++
	}
	if run.End-at < 2 || m.entries.has(at) {
		return Fill{Span: run}
	}
	before, ok := m.before(at)
	mayFall := ok && PassageOf(&before) != Stops
	target := m.targets.next(at, run.End)
	if !mayFall && target == run.End {
		return Fill{Span: run}
	}
	end, size := m.nopsFrom(run.End), run.End-at
	aligns := m.aligned(end, 8) || size == 3 && m.aligned(end, 4)
	_, inside := m.Function(at)
	continues := Stops
	if inside || m.targets.has(end) {
		continues = m.continuesAfter(run)
	}
	interrupts := continues == GoesOn
	// In code that has breakpoints they also come in rows, which only a long run to a boundary is not.
	isFill := func() bool { return interrupts && size >= 8 && m.aligned(end, 16) || !m.hasBreakpointNear(at) }

	// A conditional jump over traps is an assertion, as in OpenBSD's retguard.
	asserts := before.Flow() == model.Branch && int(before.Disp) == size
	if continues != Stops && (aligns || size >= 4) && !asserts && target-at > 1 {
		// One guess makes a note. Two make nothing.
		falls := m.fallsInto(at)
		if (falls == GoesOn || falls == Perhaps && interrupts) && isFill() {
			return Fill{Span: run, EnteredAt: at, Entry: layout.FallenInto, Guessed: falls != GoesOn || !interrupts}
		}
	}
	unused := at // the traps from here up to the target have no purpose but to fill
	if mayFall {
		unused++
	}
	for target < run.End {
		next := m.targets.next(target+1, run.End)
		gap, within := m.Function(target)
		// An impossible case jumps to its function's end, and a function may be no more than a trap.
		meant := !within && (gap.Start == target || m.aligned(target, functionAlignment))
		if aligns && (interrupts && next-target > 1 && (target > at || within) || !meant && target-unused > 1) {
			if !isFill() {
				break
			}
			return Fill{Span: run, EnteredAt: target, Entry: layout.JumpedInto}
		}
		unused, target = target+1, next
	}
	return Fill{Span: run}
}

// hasBreakpointNear reports a lone INT3 within a page that is not one byte of fill.
func (m *Map) hasBreakpointNear(at int) bool {
	limit := min(at+longestFill, len(m.Code)-1)
	for at = m.notable.next(max(at-longestFill, 1), limit); at < limit; at = m.notable.next(at+1, limit) {
		afterTrap := m.Code[at-1] == 0xcc && m.starts.has(at-1)
		if m.Code[at] == 0xcc && m.Code[at+1] != 0xcc && !afterTrap && !m.aligned(at+1, 4) {
			return true
		}
	}
	return false
}

// continuesAfter tells whether the function that holds some fill goes on after it and any NOPs.
// Where no bounds are known, the next function or a constant may follow instead.
func (m *Map) continuesAfter(fill object.Span) Passage {
	bounds, _ := m.Function(fill.Start)
	at := m.nopsFrom(fill.End)
	if at >= bounds.End || !m.covered.has(at) || m.entries.has(at) || m.entries.has(fill.End) {
		return Stops
	}
	first, _ := m.Holding(at)
	switch {
	case m.isBounded(at):
		return GoesOn
	case m.HasPrologue(at), m.savesRegisters(at):
		return Stops
	case m.targets.has(at), m.proven.has(first.End), weight(&first.Inst) >= plausible:
		return GoesOn
	}
	return Perhaps
}

// savesRegisters reports the usual start of a function that has no frame pointer: a PUSH, or room on the stack.
func (m *Map) savesRegisters(at int) bool {
	in := model.Decode(m.Code[at:], m.Mode)
	return in.Map == 0 && (in.Opcode&0xf8 == 0x50 && in.Opcode&7 >= 3 || in.Opcode|2 == 0x83 && in.ModRM == 0xec)
}

// fallsInto tells whether execution goes on to an offset from the code before any NOPs there.
func (m *Map) fallsInto(at int) Passage {
	for limit := at - longestFill; at > limit; {
		item, ok := m.Holding(at - 1)
		switch {
		case !ok || item.Kind == Zeros:
			return Stops
		case item.Kind.Pads() && item.Kind != Trap && !m.targets.has(item.At):
			at = item.At
		case PassageOf(&item.Inst) == Perhaps:
			return m.returns(&item)
		default:
			return PassageOf(&item.Inst)
		}
	}
	return Stops
}

// PrecedesFunction reports whether fill that execution does not reach lies between two functions.
func (m *Map) PrecedesFunction(fill *Item) bool {
	if !m.covered.has(fill.At-1) || !m.covered.has(fill.End) {
		return false
	}
	if m.isBounded(fill.At) {
		function, _ := m.Function(fill.At)
		return fill.End == function.End
	}
	return m.entries.has(fill.End) || m.HasPrologue(fill.End) || m.aligned(fill.End, functionAlignment) && !m.targets.has(fill.End)
}

// FollowsEntryJump reports whether an offset lies just after a jump that is the
// first instruction of its function, or the first after ENDBR.
func (m *Map) FollowsEntryJump(at int) bool {
	jump, ok := m.before(at)
	start := at - int(jump.Length)
	if m.hasAt(start-endbrLength, "\xf3\x0f\x1e") {
		start -= endbrLength
	}
	function, inside := m.Function(at)
	return ok && jump.Flow() == model.Jump && inside && function.Start == start && !m.targets.has(at)
}

// PassageInto tells whether execution falls into padding from the instruction before it.
// A callee is not followed for a NOP or filler, as that would take long and they are right either way.
func (m *Map) PassageInto(item *Item) Passage {
	before, ok := m.Holding(item.At - 1)
	if !ok || before.Kind == Zeros {
		return Stops
	}
	passage := PassageOf(&before.Inst)
	if passage == Perhaps && item.Kind != Trap && (m.endsFunction(&before) || !item.Inst.Class.Pads() && m.neverReturns(&before)) {
		return Stops
	}
	return passage
}

// endsFunction reports whether only padding follows an instruction in its function.
func (m *Map) endsFunction(last *Item) bool {
	bounds, _ := m.Function(last.At)
	for at := last.End; at < bounds.End && !m.StartsFunction(at); {
		next, ok := m.Holding(at)
		if !ok || next.Kind == Code {
			return !ok
		}
		at = next.End
	}
	return true
}

// StartsFunction reports a listed start, or a prologue.
func (m *Map) StartsFunction(at int) bool { return m.IsListed(at) || m.HasPrologue(at) }

// IsRealTrap tells an INT3 or HLT that is there to be run from one that fills.
func (m *Map) IsRealTrap(item *Item, reached Passage) bool {
	repeats := item.End < len(m.Code) && m.Code[item.End] == m.Code[item.At]
	return reached == GoesOn && (!repeats || m.targets.has(item.At)) || reached == Perhaps && !repeats && item.Inst.Opcode == 0xf4
}

// FallsIntoZeros leaves out the linker's fill after code that never goes on,
// such as a call of abort, or an impossible case that ends its function. Perhaps is a guess that a call returns.
func (m *Map) FallsIntoZeros(item *Item, reached Passage) Passage {
	bounds, inside := m.Function(item.At)
	if reached == Stops || !inside && bounds.Start > 0 && m.trailsFunction(item, bounds) {
		return Stops
	}
	if reached == GoesOn || m.isBounded(item.At) {
		return GoesOn
	}
	// They follow a call, and may lie in the way of the code that it returns to.
	end, size := m.nopsFrom(item.End), item.End-item.At
	aligns := (m.aligned(end, 4) && size < 4 || m.aligned(end, 8) && size < 8) && !m.aligned(end, functionAlignment)
	_, startsLoop := m.loopAt(end)
	call, _ := m.before(item.At)
	throughRegister := call.Flow() == model.IndirectCall && call.ModRM >= 0xc0 // what never returns is called by name
	switch {
	case m.continuesAfter(object.Span{Start: item.At, End: item.End}) != GoesOn:
		return Stops
	case startsLoop, aligns && throughRegister:
		return GoesOn
	}
	return m.fallsInto(item.At)
}

// trailsFunction reports whether zeros are part of the padding at the start of a gap between functions.
func (m *Map) trailsFunction(zeros *Item, gap object.Span) bool {
	for end := zeros.At; end > gap.Start; {
		item, ok := m.Holding(end - 1)
		if !ok || item.Kind == Code {
			return false
		}
		if m.targets.has(item.At) {
			// Either unlisted code starts with a NOP, or an impossible case jumps to its function's end.
			return item.At == gap.Start && (!m.covered.has(zeros.End) || m.StartsFunction(zeros.End))
		}
		end = item.At
	}
	return true
}
