package codemap

import (
	"math"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Data can read as code, and then as faulty padding. So once the map is complete,
// each of its items is given one of two levels of confidence, proven or guessed.
//
// Proof starts from what the file states: a function that could be swept within
// its bounds, a listed start, the entry point, the case of a jump table. It spreads
// along direct jumps and calls, and on to the next instruction. It does not pass a
// call, which need not return. Where it has not spread, a run of instructions can
// earn it by reading like a program, and it spreads from there in the same way.
// Padding after proven code is proven too, unless only a guessed jump enters it.
// All the rest is a guess.

// IsProven reports whether the byte at an offset is surely code or its padding.
func (m *Map) IsProven(at int) bool { return m.proven.has(at) }

func (f *finder) prove() {
	f.spread()
	for _, m := range f.maps {
		for at := m.nextGuess(0); at < len(m.Code); {
			at = m.nextGuess(f.weigh(m, at))
		}
	}
	for _, m := range f.maps {
		m.provePadding()
		m.proven.fill(len(m.Code)-m.Altered, len(m.Code), false)
		if f.JIT {
			m.doubtDeadEnds()
		}
	}
}

// nextGuess gives the first item from an offset that is not proven, or the end of the section.
func (m *Map) nextGuess(at int) int { return m.starts.nextOutside(m.proven, at, len(m.Code)) }

// spread proves all that execution reaches from the places that wait in f.known.
func (f *finder) spread() {
	var item Item
	for p, ok := f.known.take(); ok; p, ok = f.known.take() {
		m, at := p.m, p.at
		if !m.starts.has(at) {
			// A run of zeros can be entered anywhere.
			if holder, _ := m.Holding(at); holder.Kind == Zeros {
				at = holder.At
			}
		}
		for ; m.starts.has(at) && !m.proven.has(at); at = item.End {
			m.load(&item, at)
			m.proven.fill(at, item.End, true)
			if target, ok := m.targetOf(&item); ok && !target.m.proven.has(target.at) {
				f.known.add(target)
			}
			if PassageOf(&item.Inst) != GoesOn {
				break
			}
		}
	}
}

// weigh reads a straight run of guessed items, and proves the part that reads like a program.
// It returns the offset from which to go on.
func (f *finder) weigh(m *Map, start int) int {
	at := m.skipPadding(start)
	if m.proven.has(at) {
		return at
	}
	needed := m.evidenceNeeded(start, at)
	var item Item
	for from, sum := -1, 0; m.starts.has(at); at = item.End {
		m.load(&item, at)
		if from < 0 {
			from = m.surelyAligned(&item)
		}
		sum += m.support(&item)
		// Weak evidence counts only if it has lasted to the end of the run.
		ends := item.Kind.isGarbled() || PassageOf(&item.Inst) != GoesOn || m.proven.has(item.End)
		if sum >= max(needed, solid) || ends && sum >= needed || needed == noEvidence {
			f.known.add(place{m, from})
			f.spread()
			return item.End
		}
		if ends {
			return item.End
		}
		if sum < min(needed, 1) { // nothing speaks for the run so far
			from, sum = -1, 0
			needed = max(needed, plausible)
		}
	}
	return at
}

// surelyAligned gives the offset from which a run can be believed. Data before it may have swallowed
// the true start of its code, so its first instruction is left out unless something shows that it is one.
func (m *Map) surelyAligned(first *Item) int {
	at := first.At
	if first.Kind != Code || first.Inst.Flow() != model.Straight || m.named.has(at) || m.targets.has(at) {
		return at
	}
	return first.End
}

// skipPadding passes the padding at the start of a run, which may as well lie before data.
func (m *Map) skipPadding(at int) int {
	for m.notable.has(at) && !m.named.has(at) && !m.isCase(at) && !m.proven.has(at) {
		end := m.itemEnd(at)
		if end-at == endbrLength && m.HasPrologue(at) {
			break
		}
		at = end
	}
	return at
}

// evidenceNeeded tells how much support the run at an offset needs, after any padding.
// The more there is to suggest code in that place, the less it needs.
func (m *Map) evidenceNeeded(padding, at int) int {
	before, _ := m.before(padding)
	expected := m.proven.has(padding-1) && before.Flow() != model.Jump && before.Flow() != model.Return
	afterTrap := expected && m.Code[padding] == 0xcc || before.Class == oracle.Trap
	switch {
	case m.isCase(at):
		return noEvidence
	case m.named.has(at):
		return 0
	case afterTrap && !m.targets.has(at):
		return convincing // compilers leave dead code and tables there
	case m.isBounded(at) && PassageOf(&before) == Perhaps:
		return noEvidence // the function is stated to go on after the call
	case m.isBounded(at):
		return 0
	case expected, m.entries.has(at):
		return plausible
	}
	return solid
}

// noEvidence is what a run needs that is code whatever it reads like. With 0, nothing may speak against it.
const noEvidence = -1

// isCase reports a place to which a jump table was found to lead.
func (m *Map) isCase(at int) bool { return m.cases.has(at) && m.targets.has(at) }

// support is how much an item speaks for code. Over random bytes its sum stays near 0, and over a program it grows.
func (m *Map) support(item *Item) int {
	in := &item.Inst
	target, isDirect := m.targetOf(item)
	leadsFarToCode := isDirect && (in.Disp < math.MinInt8 || in.Disp > math.MaxInt8) && target.m.starts.has(target.at)
	switch {
	case item.Kind == Harmful, m.HasPrologue(item.At), leadsFarToCode:
		return solid // data hardly ever has these by chance
	case item.Kind == Nop, item.Kind == Filler:
		return 1
	case item.Kind != Code:
		return 0
	case weight(in) < plausible && !IsDirect(in.Flow()) && in.Encoding == model.Legacy:
		return weight(in) - 1
	}
	return weight(in)
}

// provePadding lets padding, a trap or a hint that no jump enters share the proof of what it follows.
func (m *Map) provePadding() {
	size := len(m.Code)
	for at := m.notable.nextOutside(m.proven, 0, size); at < size; {
		end := m.itemEnd(at)
		if m.proven.has(at-1) && m.targets.next(at, end) == end {
			m.proven.fill(at, end, true)
		}
		at = m.notable.nextOutside(m.proven, end, size)
	}
}

// doubtDeadEnds takes the proof from straight-line code that runs into no instruction.
// A JIT's function does not end so, and the bytes before such an end are likely to be misread.
func (m *Map) doubtDeadEnds() {
	size := len(m.Code)
	for at := m.covered.next(0, size); at < size; at = m.covered.next(at, size) {
		at = m.covered.nextUnset(at, size)
		item, ok := m.Holding(at - 1)
		for ok && PassageOf(&item.Inst) == GoesOn && item.Inst.Flow() != model.Branch {
			m.proven.fill(item.At, item.End, false)
			item, ok = m.Holding(item.At - 1)
		}
	}
}
