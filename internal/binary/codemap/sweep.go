package codemap

import (
	"iter"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A jump is a direct jump or call of a swept function.
type jump struct {
	end      int
	distance int32
	outline
}

func (j jump) to() int { return j.end + int(j.distance) }

// isCall leaves out a call of the next instruction, which only reads its own address.
func (j jump) isCall() bool { return j.passage() == Perhaps && j.distance != 0 }

// longestListed is the longest span whose jumps are kept in a list, which can take 8 times its size.
const longestListed = 256 << 10

// sweep reads a function from end to end, and accepts it if nothing in it is doubtful.
func (f *finder) sweep(m *Map, function object.Span) {
	if m.covered.next(function.Start, function.End) < function.End || f.tryWhole(m, function, false) {
		return
	}
	// Tables follow the code. Following control flow copes with them, but would take a stale jump at its word.
	if end, ok := m.bodyEnd(function); ok && f.tryWhole(m, object.Span{Start: function.Start, End: end}, true) {
		f.pending[likely].add(place{m, end})
	}
}

// tryWhole claims all of a span and what its jumps lead to, or nothing.
func (f *finder) tryWhole(m *Map, span object.Span, onlyIfStale bool) bool {
	believed, stale := f.read(m, span), false
	if believed {
		stale, believed = f.staleJumps(m, span)
	}
	if !believed || onlyIfStale && !stale {
		m.release(span.Start, span.End)
		return false
	}
	m.covered.fill(span.Start, span.End, true)
	// Nothing states that a dump is code from end to end, so there the proof starts from its entry.
	if !f.Dump {
		m.proven.fill(span.Start, span.End, true)
	} else if m.named.has(span.Start) {
		f.known.add(place{m, span.Start})
	}
	for j := range f.eachJump(m, span) {
		p, ok := m.resolve(j.to())
		// Most calls go to an entry that is known, and asking spares a second miss in the cache.
		if !ok || j.isCall() && p.m.entries.has(p.at) {
			continue
		}
		p.m.targets.set(p.at)
		if j.isCall() {
			p.m.entries.set(p.at)
		}
		if stale && span.Start <= j.to() && j.to() < span.End && !m.starts.has(j.to()) {
			f.known.add(place{m, m.starts.previous(j.to())}) // staleJumps has vouched for it
		}
	}
	return true
}

// eachJump yields the jumps of the span that was read last. Those of a long one are decoded again.
func (f *finder) eachJump(m *Map, span object.Span) iter.Seq[jump] {
	return func(yield func(jump) bool) {
		for at := span.Start; at < span.End; {
			if span.End-span.Start > longestListed {
				at = f.listJumps(m, at, min(at+longestListed, span.End))
			} else {
				at = span.End
			}
			for _, j := range f.jumps {
				if !yield(j) {
					return
				}
			}
		}
	}
}

// listJumps fills f.jumps from the instructions that start in a range, and returns the end of the last.
func (f *finder) listJumps(m *Map, at, limit int) int {
	f.jumps = f.jumps[:0]
	var in model.Inst
	for ; at < limit; at += int(in.Length) {
		in.Decode(m.Code[at:], m.Mode)
		f.noteJump(m, &in, at)
	}
	return at
}

func (f *finder) noteJump(m *Map, in *model.Inst, at int) {
	if _, known := m.destination(in, at); known {
		f.jumps = append(f.jumps, jump{at + int(in.Length), in.Disp, outlineOf(in)})
	}
}

// bodyEnd gives the end of the first part of a function that no jump leaves forwards.
func (m *Map) bodyEnd(function object.Span) (end int, ok bool) {
	furthest, hasStopped := 0, false
	for at := function.Start; at < function.End; {
		in := model.Decode(m.Code[at:function.End], m.Mode)
		if in.Length == 0 || m.isOdd(&in, at) {
			break
		}
		if to, known := m.destination(&in, at); known && in.Flow() != model.Call && to < function.End {
			furthest = max(furthest, to)
		}
		at += int(in.Length)
		hasStopped = hasStopped || PassageOf(&in) == Stops
		if hasStopped && PassageOf(&in) != GoesOn && furthest < at {
			return at, true
		}
	}
	return 0, false
}

// read marks the instructions of a span and collects its jumps. It reports whether
// all are usual, and the last one but for padding may stop. This loop takes most of a scan's time.
func (f *finder) read(m *Map, span object.Span) bool {
	code := m.Code[:span.End]
	f.jumps = f.jumps[:0]
	var in model.Inst
	var padding object.Span // the last run
	lastTrap := -1
	for at := f.skipPlain(m, span.Start, span.End); at < len(code); at = f.skipPlain(m, at+int(in.Length), span.End) {
		m.starts.set(at)
		in.Decode(code[at:], m.Mode)
		t, end := traitsOf(&in), at+int(in.Length)
		if end == at || m.isSpoiled(&in, at) {
			return false
		}
		f.learn(&in, code[at:])
		if t&^common == 0 {
			continue
		}
		if (t&odd != 0 || in.Opcode == 0 || in.Opcode == 0xff) && m.isOdd(&in, at) {
			return false
		}
		if t&mayPad != 0 {
			kind := m.kindOf(&in, at)
			if kind == Harmful || (code[at] == 0 || code[at] == 0x8d) && m.swallower(at, span.End) > 0 {
				return false
			}
			if m.isNotable(&in, at, kind) {
				m.notable.set(at)
			}
			if kind == Trap {
				lastTrap = at
			}
			if kind != Code && padding.End == at {
				padding.End = end
			} else if kind != Code {
				padding = object.Span{Start: at, End: end}
			}
		}
		if in.Opcode == 0xff && PassageOf(&in) == Stops && m.jumpsThroughCode(at) {
			return false
		}
		if t&mayLeave != 0 {
			f.noteJump(m, &in, at)
		}
	}
	if padding.End != span.End {
		padding.Start = span.End
	}
	last, _ := m.before(padding.Start)
	return lastTrap >= padding.Start || PassageOf(&last) != GoesOn
}

// staleJumps looks at the jumps of a span that land inside its instructions.
// Either such a jump is wrong, or it leaps over data that the sweep misread.
// The sweep is believed where something else shows that the instruction runs.
func (f *finder) staleJumps(m *Map, span object.Span) (stale, believed bool) {
	var targets bitset // from the start of the span
	isTarget := func(at int) bool { return targets.has(at - span.Start) }
	for j := range f.eachJump(m, span) {
		if j.to() < span.Start || j.to() >= span.End || m.starts.has(j.to()) {
			continue
		}
		at := m.starts.previous(j.to())
		in := model.Decode(m.Code[at:], m.Mode)
		if skipsPrefixes(&in, j.to()-at) {
			continue
		}
		if targets == nil {
			targets = f.targetsWithin(m, span)
		}
		if !m.wouldRun(&in, at, j.to(), span.End, isTarget) {
			return true, false
		}
	}
	return targets != nil, true
}

// targetsWithin has the start of a span, and where its jumps land in it.
func (f *finder) targetsWithin(m *Map, span object.Span) bitset {
	targets := newBitset(span.End-span.Start, 0)
	for j := range f.eachJump(m, span) {
		if span.Start <= j.to() && j.to() < span.End {
			targets.set(j.to() - span.Start)
		}
	}
	return targets
}

// wouldRun reports whether a swept instruction is code, although a jump lands inside it.
func (m *Map) wouldRun(in *model.Inst, at, landing, limit int, isTarget func(int) bool) bool {
	from, lead := m.approach(at, isTarget)
	if from == GoesOn || from == Perhaps && lead+weight(in) >= plausible || isStockNop(in) {
		return true
	}
	// Only the jump leads here. What is aligned may be a constant, but those come in whole words.
	before, ok := m.before(at)
	if ok && (before.Class.Pads() || before.Is(0, 0xcc)) && weight(in) > 0 && (landing-at)%4 != 0 {
		return true
	}
	return m.isBounded(at) && m.missesAlignedLabel(at, landing) || lead+weight(in) > 0 && m.derails(landing, limit, -1)
}

// missesAlignedLabel reports a landing just past a NOP that aligns, at a distance that is no whole words.
func (m *Map) missesAlignedLabel(at, landing int) bool {
	for landing-at < oracle.MaxLength {
		before, ok := m.before(at)
		if !ok || before.Class == oracle.Nop {
			return ok && m.aligned(at, 8) && (landing-at)%4 != 0
		}
		at -= int(before.Length)
	}
	return false
}

// isStockNop reports 0F 1F as assemblers write it. Data does not end in its first bytes, with code that starts as its last.
func isStockNop(in *model.Inst) bool {
	return in.Class == oracle.Nop && in.Map == 1 && in.ModRM < 0xc0 && in.ModRM&0x3b == 0 && in.SIB == 0 && in.Disp == 0
}
