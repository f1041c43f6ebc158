package codemap

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// traits sorts opcodes, so that the sweep passes over most after one look-up.
type traits uint8

const (
	mayPad   traits = 1 << iota // or be a hint, a mark, or fill that was read as an instruction
	mayLeave                    // may pass control elsewhere
	odd                         // frequent in data, and all but absent from programs
	common                      // frequent in programs
)

var opcodeTraits = func() (table [2][256]traits) {
	add := func(t traits, opcodeMap int, opcodes string) {
		for _, op := range []byte(opcodes) {
			table[opcodeMap][op] |= t
		}
	}
	between := func(first, last byte) string {
		var ops []byte
		for op := first; op <= last; op++ {
			ops = append(ops, op)
		}
		return string(ops)
	}
	add(mayPad, 0, "\x00\x8d\x90\xc6\xcc\xf4\xe9"+between(0x86, 0x8b))
	add(mayPad, 1, "\x0d"+between(0x18, 0x1f))
	add(mayLeave, 0, "\x9a\xa1\xc2\xc3\xca\xcb\xcc\xcd\xcf\xe8\xe9\xea\xeb\xf4\xff"+between(0x70, 0x7f)+between(0xe0, 0xe3))
	add(mayLeave, 1, "\x05\x0b\xb9\xff"+between(0x80, 0x8f))
	// Segment registers, decimal arithmetic, ports, far transfers, ENTER, XLAT and the interrupt flag.
	add(odd, 0, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x62\x82\x8c\x8e\x9a\xc4\xc5\xc8\xca\xcb\xce\xcf\xe0\xe1\xea\xf1\xfa\xfb"+
		between(0x6c, 0x6f)+between(0xd4, 0xd7)+between(0xe4, 0xe7)+between(0xec, 0xef))
	add(common, 0, "\x31\x39\x81\x83\x85\x89\x8b\x8d\x90\xc3\xc7\xc9\xe8\xe9\xeb\xfc"+between(0x50, 0x5f)+between(0xb8, 0xbf))
	for op := range table[1] {
		table[1][op] |= common
	}
	return table
}()

func traitsOf(in *model.Inst) traits {
	if in.Encoding != model.Legacy || in.Map > 1 {
		return common
	}
	return opcodeTraits[in.Map][in.Opcode]
}

// isOdd reports an instruction that suggests that the bytes are data.
func (m *Map) isOdd(in *model.Inst, at int) bool {
	switch {
	case m.relocated.has(at):
		return true
	case in.Is(0, 0xff):
		reg := in.ModRM >> 3 & 7
		return reg == 3 || reg == 5 || reg == 7 // far transfers, and FF FF as in a negative number
	case in.Is(0, 0x00) && in.ModRM == 0:
		return true
	}
	return traitsOf(in)&odd != 0 && m.Mode != oracle.Mode16 ||
		in.Prefixes&model.StaleREX != 0 && in.Class != oracle.Nop && !m.isSpoiled(in, at)
}

// weight is how much an instruction speaks for code and against data. Random
// bytes give less than 1 for each instruction, and programs about 2.
func weight(in *model.Inst) int {
	isCommon, wide := traitsOf(in)&common != 0, in.REX&0xf8 == 0x48
	switch {
	case in.Encoding != model.Legacy:
		return 1
	case in.Class == oracle.Nop, in.Class == oracle.Trap && in.Length == 1, in.Map == 0 && IsDirect(in.Flow()):
		return 0
	case in.Is(0, 0x00), !isCommon && !wide && in.HasModRM() && in.ModRM == 0:
		return -2 // how small numbers read
	case isCommon && wide:
		return 3
	case isCommon && (in.ModRM != 0 || in.Map != 0 || in.Opcode == 0xc3 || in.REX != 0), wide && in.ModRM >= 0x40:
		return 2
	case isCommon, wide, in.HasModRM() && in.ModRM >= 0xc0:
		return 1
	}
	return 0
}

// Passage is whether execution goes on to the next instruction.
type Passage uint8

// The passages.
const (
	Stops   Passage = iota
	Perhaps         // after a call or system call, which need not return
	GoesOn
)

// PassageOf tells whether execution goes on after an instruction.
func PassageOf(in *model.Inst) Passage {
	if traitsOf(in)&mayLeave == 0 {
		return GoesOn
	}
	switch in.Flow() {
	case model.Jump, model.IndirectJump, model.Return:
		return Stops
	case model.Call, model.IndirectCall:
		return Perhaps
	case model.Branch:
		return GoesOn
	}
	switch {
	case in.Is(0, 0xcd), in.Is(1, 0x05):
		return Perhaps
	case in.Is(0, 0xff), in.Is(0, 0xa1): // A1 leaves only as APX's JMPABS
		return GoesOn
	}
	return Stops // a trap, UD0 or UD1
}

// IsDirect reports a jump, branch or call that holds its own destination.
func IsDirect(flow model.Flow) bool {
	return flow == model.Jump || flow == model.Branch || flow == model.Call
}
