package link

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Place is where a sequence stands in the code of an object file.
type Place struct {
	At, End int
	// Added is the offset of padding that the assembler put where a linker allows none, or 0.
	Added int
}

// Find looks for the sequence in unlinked code, whose fields start at the offsets in relocations. Its first field is at or after from.
func (s *Sequence) Find(code []byte, relocations []int, from int) (Place, bool) {
	t := s.code.with(s.On)
	for _, field := range relocations {
		if at := field - t.fields[0].at; at >= from {
			if place, ok := t.matchAt(code, at, s.Mode); ok {
				return place, true
			}
		}
	}
	return Place{}, false
}

// matchAt allows NOPs and segment prefixes, which is what assemblers pad with, before each instruction but the first.
func (t template) matchAt(code []byte, at int, mode oracle.Mode) (Place, bool) {
	place := Place{At: at, End: at}
	start, loose := 0, false
	for i, instruction := range t.instructions() {
		for !t.matches(code[place.End:], start, start+len(instruction)) {
			added := paddingLength(code[place.End:], mode)
			if i == 0 || added == 0 {
				return Place{}, false
			}
			if !loose && place.Added == 0 {
				place.Added = place.End
			}
			place.End += added
		}
		place.End += len(instruction)
		start += len(instruction)
		loose = i < len(t.joints) && t.joints[i].loose
	}
	return place, true
}

// matches reports whether code begins with a part of the template, whatever is in its fields.
func (t template) matches(code []byte, start, end int) bool {
	if len(code) < end-start {
		return false
	}
	for at := start; at < end; at++ {
		if code[at-start] != t.code[at] && !t.inField(at) {
			return false
		}
	}
	return true
}

func (t template) inField(at int) bool {
	for _, f := range t.fields {
		if at >= f.at && at < f.at+f.size {
			return true
		}
	}
	return false
}

// paddingLength is that of the NOP or the segment prefix that code begins with, or 0.
func paddingLength(code []byte, mode oracle.Mode) int {
	if inst := model.Decode(code, mode); inst.Class.Pads() {
		return int(inst.Length)
	} else if len(code) > 0 && code[0]&0xe7 == 0x26 {
		return 1
	}
	return 0
}
