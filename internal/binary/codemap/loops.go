package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// loopAt gives the end of the loop that starts at an aligned offset, if execution can go straight round one.
func (m *Map) loopAt(head int) (end int, ok bool) {
	const longestLoop = 1024
	for at := head; m.aligned(head, 8) && at < head+longestLoop; {
		in := model.Decode(m.Code[at:], m.Mode)
		to, known := m.destination(&in, at)
		at += int(in.Length)
		if known && to == head && in.Flow() != model.Call {
			end, ok = at, true
		}
		if in.Length == 0 || PassageOf(&in) == Stops {
			break
		}
	}
	return end, ok
}

// movePadsLoop tells a MOV filler before a loop from the zero-extension that compilers put there too.
// It follows a NOP or its twin, or else it cuts the pointer that the loop starts by using.
func (m *Map) movePadsLoop(move *model.Inst, at int) bool {
	end := at + int(move.Length)
	if _, ok := m.loopAt(end); !ok {
		return false
	}
	first := model.Decode(m.Code[end:], m.Mode)
	usesPointer := first.HasModRM() && first.Encoding == model.Legacy && first.Prefixes&(model.AddressSize|model.Segment) == 0 &&
		first.Family() == model.Outside && first.ModRM < 0x80 && first.SIBAt == first.DispAt && first.ModRM&0xc7 != 5 &&
		first.ModRM&7 == move.ModRM&7 && first.REX&1 == move.REX&1
	before, _ := m.before(at)
	return m.nopBefore(at) > 1 || before == *move || usesPointer && m.file.Format != "elf32" // in x32, pointers do have 32 bits
}

// BarsLoop reports whether an item starts traps that pad up to a loop, to which no other way leads.
// That shows them to be fill where their number does not: UD2, one INT3, or INT3 after any call.
func (m *Map) BarsLoop(trap *Item) bool {
	before, ok := m.before(trap.At)
	if !ok || PassageOf(&before) == Stops {
		return false
	}
	head, traps := trap.At, 0
	for item := *trap; item.Inst.Class == oracle.Trap && head < trap.At+longestFill; item, _ = m.Holding(head) {
		head, traps = item.End, traps+1
	}
	if traps > 1 && m.hasAt(head-1, "\x0b\x90") {
		head++ // UD2 cannot fill an odd number of bytes
	}
	if !m.targets.has(head) || m.entries.has(head) {
		return false
	}
	function, _ := m.Function(trap.At)
	bounded := m.isBounded(trap.At) && head < function.End
	// Without bounds, a function may end in a call or a UD2, and the next may start with a loop.
	switch {
	case traps == 1 && (!m.aligned(head, 16) || m.hasBreakpointNear(trap.At) || !bounded && trap.Kind != Trap):
		return false
	case m.fallsInto(trap.At) != GoesOn && (!bounded || traps == 1 || trap.Kind != Trap || PassageOf(&before) != Perhaps):
		return false
	}
	end, ok := m.loopAt(head)
	return ok && !m.leadsInto(function, head, end)
}

// leadsInto reports whether a jump in the rest of a function may land in a part of it.
// It says so too once it has read the section several times over, which keeps the time linear.
func (m *Map) leadsInto(function object.Span, start, end int) bool {
	m.searched += function.End - function.Start
	if m.searched > 8*len(m.Code) {
		return true
	}
	for at := m.starts.next(function.Start, function.End); at < function.End; at = m.starts.next(at+1, function.End) {
		in := model.Decode(m.Code[at:], m.Mode)
		to, known := m.destination(&in, at)
		if (at < start || at >= end) && (known && start <= to && to < end || in.Flow() == model.IndirectJump) {
			return true
		}
	}
	return false
}
