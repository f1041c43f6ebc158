package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Fill is a run of INT3 or of HLT.
type Fill struct {
	object.Span
	EnteredAt int // where execution enters it by mistake, if it does
	Entry     layout.Entry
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
	interrupts := m.continuesAfter(run) && (inside || m.targets.has(end))
	// In code that has breakpoints they also come in rows, which only a long run to a boundary is not.
	isFill := func() bool { return interrupts && size >= 8 && m.aligned(end, 16) || !m.hasBreakpointNear(at) }

	// A conditional jump over traps is an assertion, as in OpenBSD's retguard.
	asserts := before.Flow() == model.Branch && int(before.Disp) == size
	if interrupts && (aligns || size >= 4) && !asserts && target-at > 1 && m.fallsInto(at) && isFill() {
		return Fill{run, at, layout.FallenInto}
	}
	unused := at // the traps from here up to the target have no purpose but to fill
	if mayFall {
		unused++
	}
	for target < run.End {
		next := m.targets.next(target+1, run.End)
		gap, within := m.Function(target)
		endsFunction := !within && gap.Start == target
		if aligns && (interrupts && next-target > 1 && (target > at || within) || !endsFunction && target-unused > 1) {
			if !isFill() {
				break
			}
			return Fill{run, target, layout.JumpedInto}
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

// ZerosInterrupt reports whether zeros after a call lie in the way of the code that it returns to.
func (m *Map) ZerosInterrupt(zeros *Item) bool {
	if m.isBounded(zeros.At) || !m.continuesAfter(object.Span{Start: zeros.At, End: zeros.End}) {
		return m.isBounded(zeros.At)
	}
	const functionAlignment = 16
	end, size := m.nopsFrom(zeros.End), zeros.End-zeros.At
	aligns := m.aligned(end, 4) && size < 4 || m.aligned(end, 8) && size < 8
	return m.file.Dump && m.targets.has(end) || m.fallsInto(zeros.At) || aligns && !m.aligned(end, functionAlignment)
}

// continuesAfter reports whether the function that holds some fill goes on after it and any NOPs.
// Where no bounds are known, the next function or a constant may follow instead.
func (m *Map) continuesAfter(fill object.Span) bool {
	bounds, _ := m.Function(fill.Start)
	at := m.nopsFrom(fill.End)
	if at >= bounds.End || !m.covered.has(at) || m.entries.has(at) || m.entries.has(fill.End) {
		return false
	}
	if m.isBounded(at) {
		return true
	}
	if m.HasPrologue(at) || m.SavesRegisters(at) || m.guessed.has(at) {
		return false
	}
	const horizon = 3
	sum := 0
	for i, start := 0, at; i < horizon; i++ {
		in := model.Decode(m.Code[at:], m.Mode)
		if in.Length == 0 || weight(&in) < 0 {
			return false
		}
		if sum += weight(&in); m.targets.has(start) || sum > plausible || PassageOf(&in) == Stops {
			return m.targets.has(start) || sum >= plausible
		}
		at += int(in.Length)
	}
	return false
}

// SavesRegisters reports the usual start of a function that has no frame pointer: a PUSH, or room on the stack.
func (m *Map) SavesRegisters(at int) bool {
	in := model.Decode(m.Code[at:], m.Mode)
	return in.Map == 0 && (in.Opcode&0xf8 == 0x50 && in.Opcode&7 >= 3 || in.Opcode|2 == 0x83 && in.ModRM == 0xec)
}

// fallsInto reports whether execution goes on to an offset from the code before any NOPs there.
func (m *Map) fallsInto(at int) bool {
	for limit := at - longestFill; at > limit; {
		item, ok := m.Holding(at - 1)
		switch {
		case !ok || item.Kind == Zeros:
			return false
		case item.Kind.Pads() && item.Kind != Trap && !m.targets.has(item.At):
			at = item.At
		case PassageOf(&item.Inst) == Perhaps:
			return m.returns(&item)
		default:
			return PassageOf(&item.Inst) == GoesOn && m.runs(&item)
		}
	}
	return false
}

// PrecedesFunction reports whether fill that execution does not reach lies between two functions.
func (m *Map) PrecedesFunction(fill *Item) bool {
	const functionAlignment = 16
	if fill.At == 0 || !m.covered.has(fill.At-1) || fill.End == len(m.Code) || !m.covered.has(fill.End) {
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
	const endbrLength = 4
	jump, ok := m.before(at)
	start := at - int(jump.Length)
	if m.hasAt(start-endbrLength, "\xf3\x0f\x1e") {
		start -= endbrLength
	}
	function, inside := m.Function(at)
	return ok && jump.Flow() == model.Jump && inside && function.Start == start && !m.targets.has(at)
}
