package codemap

import (
	"slices"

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
		from = PassageOf(&in)
		if from != GoesOn {
			return from, lead
		}
		at -= int(in.Length)
		lead += weight(&in)
	}
	return GoesOn, lead
}

// skipsPrefixes reports whether a jump so far into an instruction passes only its prefixes, as one over LOCK does.
func skipsPrefixes(in *model.Inst, offset int) bool {
	return offset == 0 || in.Prefixes&model.Lock != 0 && offset <= int(in.OpcodeAt) && in.Length != 0
}

// splits reports whether a jump to an offset would run only a part of the item that holds it.
// Jumps into zeros are left to [Map.Entered]. An instruction that is only guessed gives way to
// the jump, and one that holds a named place was meant to be entered there.
func (m *Map) splits(at int) (item Item, splits bool) {
	item, ok := m.Holding(at)
	if !ok || item.Kind == Zeros || skipsPrefixes(&item.Inst, at-item.At) {
		return item, false
	}
	_, labelled := slices.BinarySearch(m.Labels, at)
	return item, item.Kind.Pads() || m.proven.has(at) && !labelled && !m.IsListed(at)
}

// LandingOf gives the instruction that a direct jump or call lands inside, if it does.
func (m *Map) LandingOf(jump *Item) *layout.Landing {
	p, ok := m.targetOf(jump)
	if !ok || p.m.starts.has(p.at) {
		return nil
	}
	item, splits := p.m.splits(p.at)
	if !splits {
		return nil
	}
	in := &layout.Landing{Target: p.m.Address + uint64(p.at), Address: p.m.Address + uint64(item.At), Code: p.m.Bytes(&item), Role: layout.Padding}
	if item.Kind != Nop && item.Kind != Filler && item.Kind != Harmful {
		in.Role = layout.Instruction
		in.Stale = m.isStale(jump, p.m, &item)
	}
	return in
}

// isStale reports whether padding explains why a jump lands inside an
// instruction: it lies between the two, or next to that instruction.
func (m *Map) isStale(jump *Item, landing *Map, split *Item) bool {
	from, to := max(0, min(jump.At, split.At-oracle.MaxLength-1)), max(jump.At, split.End)
	if landing != m {
		from, to = 0, split.End
	} else if m.hasAt(split.At-1, "\xcc") {
		from = min(jump.At, split.At) // the trap fill before a function moves nothing within it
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
