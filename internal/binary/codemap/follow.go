package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A trial follows control flow from one place. Unless that place is certain,
// one path that ends in nonsense undoes all of it, and so does weak evidence.
type trial struct {
	*finder
	evidence
	m     *Map
	start int
	sure  bool
	steps int

	blocks   []int         // still to follow
	claimed  []object.Span // to undo
	targeted []int         // to undo
	operands []int         // instructions that name an address
	callees  []place       // and jumps to other sections
	resumes  []place       // after calls, and past the end of a function
}

// longestTrial is the most steps that a trial takes, which bounds its lists. What it has yet to follow is then left to others.
const longestTrial = 1 << 16

// begin starts a trial in the memory of the last.
func (f *finder) begin(from place, s standing) *trial {
	t := &f.trial
	*t = trial{
		finder: f, evidence: evidence{needed: from.m.neededFor(from.at, s)}, m: from.m, start: from.at, sure: s == certain,
		blocks: append(t.blocks[:0], from.at), claimed: t.claimed[:0], targeted: t.targeted[:0],
		operands: t.operands[:0], callees: t.callees[:0], resumes: t.resumes[:0],
	}
	return t
}

// follow claims the code that execution reaches from a place, and reports whether it is code.
func (f *finder) follow(from place, s standing) bool {
	if s != certain && (f.budget <= 0 || from.at >= len(from.m.Code) || from.m.covered.has(from.at)) {
		return false
	}
	t, ok := f.begin(from, s), true
	for len(t.blocks) > 0 && ok && t.steps < longestTrial {
		at := t.blocks[len(t.blocks)-1]
		t.blocks = t.blocks[:len(t.blocks)-1]
		ok = t.block(at) || t.sure
	}
	if !t.sure && (!ok || t.total < t.needed) {
		t.undo()
		return false
	}
	t.commit()
	return true
}

// commit notes all that the code of a trial leads to.
func (t *trial) commit() {
	if t.m.named.has(t.start) && !t.m.hasAt(t.start, "\xcc") { // a name on trap fill only marks a boundary
		t.m.targets.set(t.start)
	}
	for _, p := range t.callees {
		p.m.entries.set(p.at)
		if t.sure || t.total >= solid || t.m.isBounded(t.start) {
			t.enter(p)
		} else {
			t.pending[likely].add(p) // a few bytes of data may read as a call
		}
	}
	for _, at := range t.blocks {
		t.pending[certain].add(place{t.m, at})
	}
	for _, p := range t.resumes {
		t.pending[likely].add(p)
	}
	for _, at := range t.operands {
		t.noteOperand(t.m, at)
	}
}

// enter notes a place that known code leads to.
func (f *finder) enter(p place) {
	if !p.m.targets.has(p.at) {
		p.m.targets.set(p.at)
		f.pending[certain].add(p)
	}
}

func (t *trial) undo() {
	for _, span := range t.claimed {
		t.m.release(span.Start, span.End)
		t.budget -= span.End - span.Start
	}
	for _, at := range t.targeted {
		t.m.targets.unset(at)
	}
}

// record notes claimed bytes, for undo.
func (t *trial) record(at, end int) {
	if last := len(t.claimed) - 1; last >= 0 && t.claimed[last].End == at {
		t.claimed[last].End = end
	} else if !t.sure {
		t.claimed = append(t.claimed, object.Span{Start: at, End: end})
	}
}

// block follows straight-line code, and reports whether it ends as code does.
func (t *trial) block(at int) bool {
	m := t.m
	bounds, inside := m.Function(at)
	var in model.Inst
	for first := at; at < bounds.End; t.steps++ {
		if t.steps >= longestTrial {
			t.blocks = append(t.blocks, at)
			return true
		}
		if m.covered.has(at) {
			if at == first {
				t.checkLanding(place{m, at})
			}
			if !m.starts.has(at) {
				return at == first
			}
			// Padding was claimed as soon as it was seen, so the code after it may still be new.
			if !m.notable.has(at) || at != first && m.targets.has(at) {
				return at == first || !m.entries.has(at) || t.mayRunOn()
			}
			item, _ := m.Holding(at)
			if item.Kind == Trap {
				t.resumeAfterTraps(at, bounds.End)
			}
			if item.Kind == Trap || PassageOf(&item.Inst) == Stops {
				return true
			}
			at = item.End
			continue
		}
		if n := t.fault(at, bounds.End); n != 0 {
			m.claim(at, at+n, true)
			t.record(at, at+n)
			if !t.meetGarbled() && !t.sure {
				return false
			}
			at += n
			continue
		}
		opcode := at + t.decode(&in, at, bounds.End)
		if in.Length == 0 || !t.sure && t.refutes(&in, at) || !t.take(&in, at, opcode) {
			return false
		}
		at = opcode + int(in.Length)
		passage := PassageOf(&in)
		if passage == GoesOn || in.Is(1, 0x0b) && m.touchesMark(opcode, at) {
			continue
		}
		end := m.claimPadding(at, bounds.End, false)
		t.record(at, end)
		if in.Length == 1 && m.kindOf(&in, opcode) == Trap {
			t.resumeAfterTraps(opcode, bounds.End)
		} else if passage == Perhaps && end < bounds.End && (end == at || m.Code[end-1] != 0xcc) {
			t.resumes = append(t.resumes, place{m, end})
		}
		return true
	}
	if inside && t.sure {
		t.resumes = append(t.resumes, place{m, at})
	}
	return t.mayRunOn()
}

// decode reads an instruction, less the prefixes that take it over 15 bytes. It returns their number.
func (t *trial) decode(in *model.Inst, at, limit int) (surplus int) {
	in.Decode(t.m.free(at, limit), t.m.Mode)
	if in.Flaw == model.TooLong {
		surplus = t.m.surplusPrefixes(at, limit)
		in.Decode(t.m.free(at+surplus, limit), t.m.Mode)
	}
	return surplus
}

// resumeAfterTraps tries what follows traps that execution meets: they may be a breakpoint, or misplaced fill.
func (t *trial) resumeAfterTraps(at, limit int) {
	m := t.m
	end := m.covered.nextUnset(at, min(limit, at+longestFill))
	before, _ := m.before(at)
	if end < limit && (m.isBounded(at) || PassageOf(&before) == GoesOn) {
		t.resumes = append(t.resumes, place{m, end})
	}
}

// touchesMark reports whether a UD2 belongs to a mark. Marked code is for analysers, which read on.
func (m *Map) touchesMark(at, end int) bool {
	const moveLength = 5
	return m.hasAt(end, layout.MarkMove) && m.hasAt(end+moveLength, layout.MarkNop) || m.hasAt(at-len(layout.MarkNop), layout.MarkNop)
}

// fault gives the length of faulty fill that is no whole instruction, or 0.
func (t *trial) fault(at, limit int) int {
	m := t.m
	switch first := m.Code[at]; {
	case m.relocated.has(at):
	case first == 0 && m.zeros(at, limit) > 1:
		return m.zeros(at, limit)
	case first == 0, first == 0x8d:
		if n := m.swallower(at, limit); m.covered.next(at, at+n) == at+n {
			return n
		}
	case first == 0x0f, m.isNopPrefix(first):
		if model.Decode(m.free(at, limit), m.Mode).Length == 0 {
			return m.malformedNop(at, m.freeEnd(at, limit))
		}
	}
	return 0
}

// take claims an instruction, with any surplus prefixes from start up to at,
// and notes where it leads. It reports false if the bytes cannot be code.
func (t *trial) take(in *model.Inst, start, at int) bool {
	m, end := t.m, at+int(in.Length)
	kind, spoiled := m.kindOf(in, at), start < at || m.isSpoiled(in, at)
	m.claim(start, end, spoiled || m.isNotable(in, at, kind))
	t.record(start, end)
	if !spoiled {
		t.meet(in)
	} else if !t.meetGarbled() && !t.sure {
		return false
	}
	if m.namesAddress(in, at) {
		t.operands = append(t.operands, at)
	}

	to, known := m.destination(in, at)
	if !known {
		return true
	}
	p, ok := m.resolve(to)
	if !ok {
		return t.sure || t.Dump && in.Length > 2 || to == len(m.Code)
	}
	if to != end && p.m.starts.has(p.at) && !p.m.notable.has(p.at) {
		t.meetKnownCode(in)
	}
	switch flow := in.Flow(); {
	case flow == model.Call && to == end: // reads its own address
	case flow == model.Call, p.m != m:
		t.checkLanding(p)
		t.callees = append(t.callees, p)
	case !m.targets.has(to):
		m.targets.set(to)
		t.targeted = append(t.targeted, to)
		t.blocks = append(t.blocks, to)
	}
	return true
}
