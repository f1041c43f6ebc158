package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle/model"
)

// returns tells whether the rest of the object shows that a call returns. The callee must
// have a way out, and its other calls must not speak against it. Where that way leads out of
// sight, most of them must be followed by code that nothing else leads to. Even then it is
// only a guess (Perhaps), unless the file states the bounds of the calling function.
func (m *Map) returns(call *Item) Passage {
	if isPieced(m.Section) {
		return GoesOn
	}
	f := m.file
	to, known := m.destination(&call.Inst, call.At)
	if !known || call.Inst.Flow() != model.Call || !f.Linked && len(f.maps) > 1 && !f.Dump {
		return Stops
	}
	if f.votes == nil {
		f.countVotes()
	}
	votes := f.votes[m.Address+uint64(to)]
	way := m.wayOut(to)
	seemsTo := way == outOfSight && votes > 0
	switch {
	case way == byReturn && votes >= 0, seemsTo && m.isBounded(call.At):
		return GoesOn
	case seemsTo:
		return Perhaps
	}
	return Stops
}

// neverReturns reports a direct call of a function that has no way out.
func (m *Map) neverReturns(call *Item) bool {
	to, known := m.destination(&call.Inst, call.At)
	return known && m.wayOut(to) == noWay
}

// A way is how execution can leave a function.
type way uint8

const (
	noWay      way = iota // each path ends in a trap or a loop
	outOfSight            // through a pointer, or through code that is not known
	byReturn
)

// wayOut follows the function that starts at an offset, for a limited number of instructions.
func (m *Map) wayOut(start int) way {
	const horizon = 256
	best, seen := noWay, map[int]bool{}
	for pending := []int{start}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if seen[at] {
			continue
		}
		if !m.starts.has(at) || len(seen) == horizon {
			best = outOfSight
			continue
		}
		seen[at] = true
		item, _ := m.Holding(at)
		to, known := m.destination(&item.Inst, at)
		switch flow := item.Inst.Flow(); {
		case flow == model.Return:
			return byReturn
		case flow == model.IndirectJump, IsDirect(flow) && flow != model.Call && !known:
			best = outOfSight
		case flow == model.Jump, flow == model.Branch:
			pending = append(pending, to)
		}
		if passage := PassageOf(&item.Inst); passage == GoesOn || passage == Perhaps && !m.endsFunction(&item) {
			pending = append(pending, item.End)
		}
	}
	return best
}

func (f *file) countVotes() {
	f.votes = map[uint64]int{}
	const callLength = 5
	for _, m := range f.maps {
		for at, opcode := range m.Code {
			end := at + callLength
			if opcode != 0xe8 || !m.starts.has(at) || end >= len(m.Code) || m.relocated.has(at+1) || len(f.votes) == mostRemembered {
				continue
			}
			callee := m.Address + uint64(end+int(int32(binary.LittleEndian.Uint32(m.Code[at+1:]))))
			bounds, _ := m.Function(at)
			switch next := m.nopsFrom(end); {
			case next >= bounds.End || !m.starts.has(next) || m.entries.has(next) || m.HasPrologue(next) || m.Code[next] == 0xcc && !m.isBounded(at):
				f.votes[callee] -= 2
			case next == end && !m.targets.has(end) && !m.notable.has(end) && !m.hasAt(end, "\x0f\x0b"):
				f.votes[callee]++
			}
		}
	}
}
