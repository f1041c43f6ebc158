package codemap

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A jump is a direct jump or call of a swept function.
type jump struct {
	at, to int
	isCall bool
}

// sweep reads a function from end to end, and accepts it if nothing in it is doubtful.
func (f *finder) sweep(m *Map, function object.Span) {
	if m.covered.next(function.Start, function.End) < function.End {
		return
	}
	whole, body := f.read(m, function)
	if whole {
		if _, believed := f.staleJumps(m, function); believed {
			f.accept(m, function)
			return
		}
	}
	m.release(function.Start, function.End)
	if body.End == body.Start {
		return
	}
	// Tables follow the code. Following control flow copes with them, but would take a stale jump at its word.
	if whole, _ = f.read(m, body); whole {
		if stale, believed := f.staleJumps(m, body); stale && believed {
			f.accept(m, body)
			f.pending[likely] = append(f.pending[likely], place{m, body.End})
			return
		}
	}
	m.release(body.Start, body.End)
}

// A reading is what a sweep has seen of where its span may end.
type reading struct {
	span       object.Span
	body       object.Span // the first part of the span that no jump leaves forwards
	stopsAt    int         // the end of the last instruction that may stop execution, with any padding after it
	furthest   int         // that a jump within the span goes
	hasStopped bool
}

func (f *finder) noteJump(r *reading, j jump) {
	if f.jumps = append(f.jumps, j); !j.isCall && j.to < r.span.End {
		r.furthest = max(r.furthest, j.to)
	}
}

func (r *reading) noteStop(end int, passage Passage) {
	r.stopsAt, r.hasStopped = end, r.hasStopped || passage == Stops
	if r.hasStopped && r.body.End == 0 && r.furthest < end {
		r.body = object.Span{Start: r.span.Start, End: end}
	}
}

// read marks the instructions of a span and collects its jumps. It reports
// whether all are usual and the last one stops. This loop takes most of a scan's time.
func (f *finder) read(m *Map, span object.Span) (whole bool, body object.Span) {
	code, r := m.Code[:span.End], reading{span: span, stopsAt: -1}
	f.jumps = f.jumps[:0]
	var in model.Inst
	for at, end := span.Start, 0; at < len(code); at = end {
		if at = f.plain.skip(m, code, at); at == len(code) {
			break
		}
		m.starts.set(at)
		if rest := code[at:]; len(rest) >= longestPlain && m.relocated == nil {
			if b := f.branches[branchKey(rest)]; b.length != 0 && b.distance(rest) != loaderAddend {
				end = at + int(b.length)
				to := end + int(b.distance(rest))
				if f.noteJump(&r, jump{at, to, b.passage == Perhaps && to != end}); b.passage != GoesOn {
					r.noteStop(end, b.passage)
				}
				continue
			}
		}
		in.Decode(code[at:], m.Mode)
		if end = at + int(in.Length); end == at || m.isSpoiled(&in, at) {
			return false, r.body
		}
		f.plain.learn(&in, code[at:])
		if traitsOf(&in)&^common != 0 && !f.inspect(m, &r, &in, at) {
			return false, r.body
		}
	}
	return r.stopsAt == span.End, r.body
}

// inspect takes note of a swept instruction that is not plain, and reports whether it is usual and right.
func (f *finder) inspect(m *Map, r *reading, in *model.Inst, at int) bool {
	t, end := traitsOf(in), at+int(in.Length)
	if (t&odd != 0 || in.Opcode == 0 || in.Opcode == 0xff) && m.isOdd(in, at) {
		return false
	}
	if t&mayPad != 0 {
		kind := m.kindOf(in, at)
		if kind == Harmful || (m.Code[at] == 0 || m.Code[at] == 0x8d) && m.swallower(at, r.span.End) > 0 {
			return false
		}
		if m.isNotable(in, at, kind) {
			m.notable.set(at)
		}
		if kind != Code && r.stopsAt == at {
			r.stopsAt = end
		}
	}
	if t&mayLeave == 0 {
		return true
	}
	passage := PassageOf(in)
	if to, known := m.Destination(in, at); known && IsDirect(in.Flow()) {
		f.noteJump(r, jump{at, to, passage == Perhaps && to != end})
		f.branches.learn(in, m.Code[at:])
	}
	if passage == Stops && in.Opcode == 0xff && m.jumpsThroughCode(at) {
		return false
	}
	if passage != GoesOn {
		r.noteStop(end, passage)
	}
	return true
}

// staleJumps looks at the jumps of a span that land inside its instructions.
// Either such a jump is wrong, or it leaps over data that the sweep misread.
// The sweep is believed where something else shows that the instruction runs.
func (f *finder) staleJumps(m *Map, span object.Span) (stale, believed bool) {
	var targets []int
	isTarget := func(at int) bool {
		_, found := slices.BinarySearch(targets, at)
		return found || at == span.Start
	}
	for _, j := range f.jumps {
		if j.to < span.Start || j.to >= span.End || m.starts.has(j.to) {
			continue
		}
		at := m.starts.previous(j.to)
		in := model.Decode(m.Code[at:], m.Mode)
		if skipsPrefixes(&in, j.to-at) {
			continue
		}
		if targets == nil {
			for _, other := range f.jumps {
				targets = append(targets, other.to)
			}
			slices.Sort(targets)
		}
		from, lead := m.approach(j.at, isTarget)
		if from != GoesOn && lead < plausible && m.dump || !m.wouldRun(&in, at, j.to, span.End, isTarget) {
			return true, false
		}
		stale = true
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

func (f *finder) accept(m *Map, span object.Span) {
	m.covered.fill(span.Start, span.End, true)
	for _, j := range f.jumps {
		// Most calls go to an entry that is known, and asking spares a second miss in the cache.
		if p, ok := f.resolve(m, j.to); ok && (!j.isCall || !p.m.entries.has(p.at)) {
			if p.m.targets.set(p.at); j.isCall {
				p.m.entries.set(p.at)
			}
		}
	}
}
