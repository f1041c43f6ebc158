package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle/model"
)

// returns reports whether the rest of the object shows that a call returns.
// Either most calls of that function are followed by code that nothing else
// leads to, or they give no hint and the function has a RET.
func (m *Map) returns(call *Item) bool {
	if isPieced(m.Section) {
		return true
	}
	f := m.file
	to, known := m.destination(&call.Inst, call.At)
	if !known || call.Inst.Flow() != model.Call || !f.Linked && len(f.maps) > 1 && !f.Dump {
		return false
	}
	if f.votes == nil {
		f.countVotes()
	}
	callee := m.Address + uint64(to)
	if f.votes[callee] == 0 {
		f.votes[callee] = -1
		if m.hasReturn(to) {
			f.votes[callee] = 1
		}
	}
	return f.votes[callee] > 0
}

// hasReturn reports whether a function of known bounds starts at an offset, and holds a RET.
func (m *Map) hasReturn(start int) bool {
	function, inside := m.Function(start)
	for at := start; inside && function.Start == start && at < function.End; at++ {
		if m.Code[at] == 0xc3 && m.starts.has(at) {
			return true
		}
	}
	return false
}

func (f *file) countVotes() {
	f.votes = map[uint64]int{}
	const callLength = 5
	for _, m := range f.maps {
		for at, opcode := range m.Code {
			end := at + callLength
			if opcode != 0xe8 || !m.starts.has(at) || end >= len(m.Code) || m.relocated.has(at+1) {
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
