package codemap

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// convincingRun is how many instructions in a row, none of them odd, show that
// bytes are code. One random instruction in four is odd or invalid.
const convincingRun = 24

// convincingLead is how many common instructions must come before garbled
// bytes, in a part of a function that no direct jump leads to.
const convincingLead = 3

// A trial follows control flow from one place. Unless that place is certain,
// one path that ends in nonsense undoes all of it.
type trial struct {
	*finder
	m     *Map
	start int
	sure  bool

	blocks   []int         // still to follow
	claimed  []object.Span // to undo
	targeted []int         // to undo
	callees  []place       // and jumps to other sections
	resumes  []place       // after calls, and past the end of a function

	instructions int
	lead         int  // common instructions before anything garbled
	common       bool // it met an instruction that programs are full of
	faulty       bool // it met padding that would be a finding
	garbled      bool // that was zeros, a malformed NOP or a jump into an instruction, all usual in data
	anchored     bool // it calls or jumps far to known code, which data does not by chance
}

// follow claims the code that execution reaches from a place, and reports whether it is code.
func (f *finder) follow(from place, s standing) bool {
	if s != certain && (f.budget <= 0 || from.at >= len(from.m.Code) || from.m.covered.has(from.at)) {
		return false
	}
	t := &f.trial
	*t = trial{
		finder: f, m: from.m, start: from.at, sure: s == certain,
		blocks: append(t.blocks[:0], from.at), claimed: t.claimed[:0], targeted: t.targeted[:0], callees: t.callees[:0], resumes: t.resumes[:0],
	}
	ok := true
	for len(t.blocks) > 0 && ok {
		at := t.blocks[len(t.blocks)-1]
		t.blocks = t.blocks[:len(t.blocks)-1]
		ok = t.block(at) || t.sure
	}
	if !t.sure && (!ok || !t.convinces(s)) {
		t.undo()
		return false
	}
	if t.m.named.has(from.at) {
		t.m.targets.set(from.at)
	}
	for _, p := range t.callees {
		if !p.m.targets.has(p.at) {
			p.m.targets.set(p.at)
			f.pending[certain] = append(f.pending[certain], p)
		}
	}
	f.pending[likely] = append(f.pending[likely], t.resumes...)
	return true
}

func (t *trial) convinces(s standing) bool {
	// Garbled bytes need a better reason than that a linked section starts with them.
	vouchedFor := s == likely && (t.start != 0 || !t.object.Linked)
	if vouchedFor || s != possible && !t.garbled {
		return t.common || t.anchored || !t.faulty && t.instructions > 1
	}
	if s == enclosed && t.lead >= convincingLead {
		return true
	}
	return t.m.HasPrologue(t.start) || !t.garbled && (t.anchored || t.common && t.instructions >= convincingRun)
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

// owns reports whether this trial claimed a byte.
func (t *trial) owns(at int) bool {
	t.budget -= len(t.claimed)
	return t.budget > 0 && slices.ContainsFunc(t.claimed, func(s object.Span) bool { return s.Start <= at && at < s.End })
}

// block follows straight-line code, and reports whether it ends as code does.
func (t *trial) block(at int) bool {
	m := t.m
	bounds, inside := m.Function(at)
	var in model.Inst
	for first := at; at < bounds.End; {
		if m.covered.has(at) {
			if !m.starts.has(at) {
				// Only a jump within the code on trial is believed to be that wrong.
				t.garbled = t.garbled || !m.hasAt(at-1, "\xf0") // a jump over LOCK is an idiom
				return at == first && t.common && t.owns(at)
			}
			// Padding was claimed as soon as it was seen, so the code after it may still be new.
			if !m.notable.has(at) || m.Code[at] == 0xcc || m.Code[at] == 0xf4 || at != first && m.targets.has(at) {
				return at == first || t.mayRunOn()
			}
			at = m.itemEnd(at)
			continue
		}
		if n := t.fault(at, bounds.End); n != 0 {
			if !t.sure && !t.common && (t.start != 0 || m.Code[at] == 0) {
				t.budget -= n
				return false
			}
			t.faulty, t.garbled = true, true
			m.claim(at, at+n, true)
			t.record(at, at+n)
			at += n
			continue
		}
		in.Decode(m.free(at, bounds.End), m.Mode)
		if in.Length == 0 || !t.sure && m.isOdd(&in, at) || !t.take(&in, at) {
			return false
		}
		at += int(in.Length)
		passage := PassageOf(&in)
		if passage == GoesOn || in.Is(1, 0x0b) && m.touchesMark(at-int(in.Length), at) {
			continue
		}
		end := m.claimPadding(at, bounds.End, false)
		t.record(at, end)
		if passage == Perhaps && end < bounds.End && (end == at || m.Code[end-1] != 0xcc) {
			t.resumes = append(t.resumes, place{m, end})
		}
		return true
	}
	if inside && t.sure {
		t.resumes = append(t.resumes, place{m, at})
	}
	return t.mayRunOn()
}

// touchesMark reports whether a UD2 belongs to a mark. Marked code is for analysers, which read on.
func (m *Map) touchesMark(at, end int) bool {
	const moveLength = 5
	return m.hasAt(end, rules.MarkMove) && m.hasAt(end+moveLength, rules.MarkNop) || m.hasAt(at-len(rules.MarkNop), rules.MarkNop)
}

// mayRunOn reports whether the code so far may end without a jump or return.
// A table does just that, so one that would be a finding is not believed,
// except at the start of a section, where a fragment of code is usual.
func (t *trial) mayRunOn() bool { return !t.faulty || t.start == 0 && !t.object.Linked }

// fault gives the length of faulty fill that is no whole instruction, or 0.
func (t *trial) fault(at, limit int) int {
	m := t.m
	switch first := m.Code[at]; {
	case m.isRelocated(at):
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

// take claims an instruction and notes where it leads. It reports false if that is nowhere.
func (t *trial) take(in *model.Inst, at int) bool {
	m, end := t.m, at+int(in.Length)
	kind := m.kindOf(in, at)
	m.claim(at, end, m.isNotable(in, at, kind))
	t.record(at, end)
	t.instructions++
	t.faulty = t.faulty || kind == Harmful
	if kind != Harmful && traitsOf(in)&common != 0 {
		if t.common = true; !t.garbled {
			t.lead++
		}
	}

	flow := in.Flow()
	to, known := m.Destination(in, at)
	if !IsDirect(flow) || !known {
		return true
	}
	p, ok := t.resolve(m, to)
	if !ok {
		return t.sure || t.object.Dump || to == len(m.Code)
	}
	if in.Length >= 5 && p.m.starts.has(p.at) {
		t.anchored = true
	}
	switch {
	case flow == model.Call && to == end: // reads its own address
	case flow == model.Call, p.m != m:
		t.callees = append(t.callees, p)
	case !m.targets.has(to):
		m.targets.set(to)
		t.targeted = append(t.targeted, to)
		t.blocks = append(t.blocks, to)
	}
	return true
}
