package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An exit is an instruction of a swept function that may pass control elsewhere.
type exit struct {
	end      int
	distance int32 // if it is direct
	outline
}

func (e exit) to() int      { return e.end + int(e.distance) }
func (e exit) isCall() bool { return e.passage() == Perhaps && e.distance != 0 }

// sweep reads a function from end to end, and accepts it if nothing in it is doubtful.
func (f *finder) sweep(m *Map, function object.Span) {
	if m.covered.next(function.Start, function.End) < function.End || f.tryWhole(m, function, false) {
		return
	}
	// Tables follow the code. Following control flow copes with them, but would take a stale jump at its word.
	if end, ok := f.bodyEnd(function); ok && f.tryWhole(m, object.Span{Start: function.Start, End: end}, true) {
		f.pending[likely] = append(f.pending[likely], place{m, end})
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
	for _, e := range f.exits {
		if !e.isDirect() {
			continue
		}
		// Most calls go to an entry that is known, and asking spares a second miss in the cache.
		if p, ok := m.resolve(e.to()); ok && (!e.isCall() || !p.m.entries.has(p.at)) {
			if p.m.targets.set(p.at); e.isCall() {
				p.m.entries.set(p.at)
			}
		}
	}
	return true
}

// bodyEnd gives the end of the first part of the function just read that no jump leaves forwards.
func (f *finder) bodyEnd(function object.Span) (end int, ok bool) {
	furthest, hasStopped := 0, false
	for _, e := range f.exits {
		if e.isDirect() && !e.isCall() && e.to() < function.End {
			furthest = max(furthest, e.to())
		}
		if hasStopped = hasStopped || e.passage() == Stops; hasStopped && e.passage() != GoesOn && furthest < e.end {
			return e.end, true
		}
	}
	return 0, false
}

// read marks the instructions of a span and collects its exits. It reports whether
// all are usual, and the last one but for padding may stop. This loop takes most of a scan's time.
func (f *finder) read(m *Map, span object.Span) bool {
	code := m.Code[:span.End]
	f.exits = f.exits[:0]
	var in model.Inst
	var padding object.Span // the last run
	for at := f.skipPlain(m, span.Start, span.End); at < len(code); at = f.skipPlain(m, at+int(in.Length), span.End) {
		m.starts.set(at)
		in.Decode(code[at:], m.Mode)
		t, end := traitsOf(&in), at+int(in.Length)
		if end == at || m.isSpoiled(&in, at) {
			return false
		}
		if f.learn(&in, code[at:]); t&^common == 0 {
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
			if kind != Code && padding.End == at {
				padding.End = end
			} else if kind != Code {
				padding = object.Span{Start: at, End: end}
			}
		}
		if t&mayLeave != 0 && !f.noteExit(m, &in, at) {
			return false
		}
	}
	if padding.End != span.End {
		padding.Start = span.End
	}
	last := len(f.exits) - 1
	return last >= 0 && f.exits[last].passage() != GoesOn && f.exits[last].end >= padding.Start
}

// noteExit reports false for a jump through a table that lies amid the code.
func (f *finder) noteExit(m *Map, in *model.Inst, at int) bool {
	if in.Opcode == 0xff && PassageOf(in) == Stops && m.jumpsThroughCode(at) {
		return false
	}
	e := exit{at + int(in.Length), in.Disp, outlineOf(in)}
	if _, known := m.destination(in, at); known {
		e.outline |= direct
	}
	f.exits = append(f.exits, e)
	return true
}

// staleJumps looks at the jumps of a span that land inside its instructions.
// Either such a jump is wrong, or it leaps over data that the sweep misread.
// The sweep is believed where something else shows that the instruction runs.
func (f *finder) staleJumps(m *Map, span object.Span) (stale, believed bool) {
	var targets map[int]bool
	isTarget := func(at int) bool { return targets[at] || at == span.Start }
	for _, e := range f.exits {
		if !e.isDirect() || e.to() < span.Start || e.to() >= span.End || m.starts.has(e.to()) {
			continue
		}
		at := m.starts.previous(e.to())
		in := model.Decode(m.Code[at:], m.Mode)
		if skipsPrefixes(&in, e.to()-at) {
			continue
		}
		if !stale {
			stale, targets = true, map[int]bool{}
			for _, other := range f.exits {
				targets[other.to()] = targets[other.to()] || other.isDirect()
			}
		}
		from, lead := m.approach(e.end-e.length(), isTarget)
		if from != GoesOn && lead < plausible && m.file.Dump || !m.wouldRun(&in, at, e.to(), span.End, isTarget) {
			return true, false
		}
	}
	return stale, true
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
