package panel

import (
	"bytes"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

// shrink finds the smallest input that it can with the same fault and cause, in the same part of the family.
func (s *seat) shrink(input oracle.Input, want cause) (oracle.Input, error) {
	start, err := s.examine(oracle.Batch{Mode: want.mode, Inputs: []oracle.Input{input}})
	if err != nil {
		return input, err
	}
	for {
		smaller := simplifications(input.Code())
		symptoms, err := s.examine(oracle.Batch{Mode: want.mode, Inputs: smaller})
		if err != nil {
			return input, err
		}
		var alike []symptom
		var inputs []oracle.Input
		for i, sym := range symptoms {
			if sym.fault == start[0].fault && sym.fault != noFault && sym.Family() == start[0].Family() {
				alike, inputs = append(alike, sym), append(inputs, smaller[i])
			}
		}
		causes, err := s.diagnose(alike)
		best := slices.Index(causes, want)
		if err != nil || best < 0 {
			return input, err
		}
		input = inputs[best]
	}
}

// simplifications lists inputs that are shorter than code or sort before it,
// the simplest first: a run of bytes removed, or bits cleared.
func simplifications(code []byte) []oracle.Input {
	var inputs []oracle.Input
	for from := range code {
		for to := from + 1; to <= len(code); to++ {
			if from == 0 && to == len(code) {
				continue
			}
			if to == from+1 || from == 0 || to == len(code) {
				inputs = append(inputs, oracle.NewInput(slices.Concat(code[:from], code[to:])))
			}
		}
		zeroTail := oracle.NewInput(code)
		clear(zeroTail.Bytes[from:])
		inputs = append(inputs, zeroTail)
		for _, keep := range []byte{0x00, 0xc0, 0x38, 0xf0, 0xf8} {
			cleared := oracle.NewInput(code)
			cleared.Bytes[from] &= keep
			inputs = append(inputs, cleared)
		}
	}
	slices.SortFunc(inputs, func(a, b oracle.Input) int {
		if a.Len != b.Len {
			return int(a.Len) - int(b.Len)
		}
		return bytes.Compare(a.Code(), b.Code())
	})
	return slices.DeleteFunc(slices.Compact(inputs), func(in oracle.Input) bool { return bytes.Equal(in.Code(), code) })
}
