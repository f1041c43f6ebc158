package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// calls tells which functions return, by what follows the calls of each.
type calls struct {
	object *object.Object
	maps   []*Map
	votes  map[uint64]int // by the callee's address; nil until the first question
}

// returns reports whether the rest of the object shows that a call returns.
// Either most calls of that function are followed by code that nothing else
// leads to, or they give no hint and the function has a RET.
func (m *Map) returns(call *Item) bool {
	if isPieced(m.Section) {
		return true
	}
	c := m.calls
	to, known := m.Destination(&call.Inst, call.At)
	if !known || call.Inst.Flow() != model.Call || !c.object.Linked && len(c.maps) > 1 && !m.dump {
		return false
	}
	if c.votes == nil {
		c.count()
	}
	callee := m.Address + uint64(to)
	if c.votes[callee] == 0 {
		c.votes[callee] = -1
		if m.hasReturn(to) {
			c.votes[callee] = 1
		}
	}
	return c.votes[callee] > 0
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

func (c *calls) count() {
	c.votes = map[uint64]int{}
	const callLength = 5
	for _, m := range c.maps {
		for at, opcode := range m.Code {
			end := at + callLength
			if opcode != 0xe8 || !m.starts.has(at) || end >= len(m.Code) || m.isRelocated(at+1) {
				continue
			}
			callee := m.Address + uint64(end+int(int32(binary.LittleEndian.Uint32(m.Code[at+1:]))))
			bounds, _ := m.Function(at)
			switch next := m.nopsFrom(end); {
			case next >= bounds.End || !m.starts.has(next) || m.entries.has(next) || m.HasPrologue(next) || m.Code[next] == 0xcc && !m.isBounded(at):
				c.votes[callee] -= 2
			case next == end && !m.targets.has(end) && !m.notable.has(end) && !m.hasAt(end, "\x0f\x0b"):
				c.votes[callee]++
			}
		}
	}
}
