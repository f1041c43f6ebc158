package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// longestFill is the most padding that is searched for its end: a page.
const longestFill = 4096

// largestConstant is the most bytes that one instruction loads.
const largestConstant = 64

// approach walks back from an instruction to learn how execution comes to it:
// from a target (GoesOn), only if a call returns (Perhaps), or by no known way
// (Stops). lead is the weight of the instructions on the way.
func (m *Map) approach(at int, isTarget func(int) bool) (from Passage, lead int) {
	const horizon = 32
	for range horizon {
		if isTarget(at) || lead >= convincing {
			break
		}
		in, ok := m.before(at)
		if !ok {
			return Stops, lead
		}
		if in.Class == oracle.Trap && !m.isBounded(at) {
			return Stops, -convincing // V8 keeps the dead code after one
		}
		if from = PassageOf(&in); from != GoesOn {
			return from, lead
		}
		at, lead = at-int(in.Length), lead+weight(&in)
	}
	return GoesOn, lead
}

// runs reports whether an item is more than data that happened to decode in a sweep.
func (m *Map) runs(item *Item) bool {
	from, lead := m.approach(item.At, m.IsTarget)
	return !m.guessed.has(item.At) && (from == GoesOn || lead+weight(&item.Inst) >= plausible || m.isBounded(item.At) && lead >= 0)
}

// MayBeData reports whether the straight-line code that leads to an offset of a dump reads more like
// random bytes than like a program. Where a jump leads to it, it must read like small numbers.
func (m *Map) MayBeData(at int) bool {
	const horizon, leastSize = 12, 64 // a shorter dump is an example, and has no room for tables
	if !m.file.Dump || len(m.Code) < leastSize {
		return false
	}
	count, sum, jumpedTo := 0, 0, false
	for limit := at - longestFill; count < horizon && at > limit; {
		if m.entries.has(at) || m.HasPrologue(at) {
			return false
		}
		item, ok := m.Holding(at - 1)
		if !ok || PassageOf(&item.Inst) != GoesOn {
			break
		}
		if !item.Kind.Pads() && item.Inst.Flow() != model.Branch {
			count, sum = count+1, sum+weight(&item.Inst)
		}
		at, jumpedTo = item.At, jumpedTo || m.targets.has(item.At)
	}
	return count > 1 && (sum < 0 || !jumpedTo && sum <= count+count/10)
}

// skipsPrefixes reports whether a jump so far into an instruction passes only its prefixes, as one over LOCK does.
func skipsPrefixes(in *model.Inst, offset int) bool {
	return offset == 0 || in.Prefixes&model.Lock != 0 && offset <= int(in.OpcodeAt) && in.Length != 0
}

// splits reports whether a jump to an offset would run only a part of the item that holds it.
// Jumps into zeros are left to [Map.Entered].
func (m *Map) splits(at int) (item Item, splits bool) {
	item, ok := m.Holding(at)
	return item, ok && item.Kind != Zeros && (item.Kind.Pads() || !m.guessed.has(at)) && !skipsPrefixes(&item.Inst, at-item.At)
}

// LandingOf gives the instruction that a direct jump or call lands inside, if it does.
func (m *Map) LandingOf(jump *Item) *layout.Landing {
	to, known := m.destination(&jump.Inst, jump.At)
	if !known {
		return nil
	}
	p, ok := m.resolve(to)
	if !ok {
		return nil
	}
	item, splits := p.m.splits(p.at)
	if !splits {
		return nil
	}
	in := &layout.Landing{Target: m.Address + uint64(to), Address: p.m.Address + uint64(item.At), Code: p.m.Bytes(&item), Role: layout.Padding}
	if item.Kind == Nop || item.Kind == Filler || item.Kind == Harmful {
		return in
	}
	in.Role, in.Stale = layout.Instruction, m.isStale(jump, p.m, &item)
	if _, inside := m.Function(jump.At); !inside && !in.Stale {
		return nil // the jump may as well be misread data
	}
	return in
}

// isStale reports whether padding explains why a jump lands inside an
// instruction: it lies between the two, or next to that instruction.
func (m *Map) isStale(jump *Item, landing *Map, split *Item) bool {
	if !m.runs(jump) {
		return false
	}
	from, to := max(0, min(jump.At, split.At-oracle.MaxLength-1)), max(jump.At, split.End)
	if landing != m {
		from, to = 0, split.End
	}
	const horizon = 64 // of hints and marks, which keeps the time linear
	for i, at := 0, landing.notable.next(from, to+1); at <= to && i < horizon; i, at = i+1, landing.notable.next(at+1, to+1) {
		if item, _ := landing.Holding(at); item.Kind.Pads() {
			return true
		}
	}
	return false
}

// Gaps lists the first part of each function of known bounds that is neither
// examined nor known to be data. A dump may end in tables, so there the last gap counts only if execution runs into it.
func (m *Map) Gaps() (gaps []object.Span) {
	for _, function := range m.Functions {
		for at := m.covered.nextUnset(function.Start, function.End); at < function.End; {
			gap := object.Span{Start: at, End: m.covered.next(at, function.End)}
			if !m.isData(gap, function) {
				gaps = append(gaps, gap)
				break
			}
			at = m.covered.nextUnset(gap.End, function.End)
		}
	}
	return gaps
}

func (m *Map) isData(gap, function object.Span) bool {
	if m.declaresData(gap.Start, gap.End) {
		return true
	}
	before, ok := m.before(gap.Start)
	if m.targets.has(gap.Start) || ok && !before.Class.Pads() && PassageOf(&before) == GoesOn {
		return false
	}
	return m.file.Dump && gap.End == function.End && !m.FollowsEntryJump(gap.Start) ||
		m.data.has(gap.Start) && gap.End-m.data.nextUnset(gap.Start, gap.End) < largestConstant
}
