package codemap

import (
	"fmt"
	"strings"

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

// opcodeTraits is indexed by the one-byte opcodes, and from 100 by those after 0F.
var opcodeTraits = func() (table [0x200]traits) {
	for t, ranges := range map[traits]string{
		mayPad:   "00 86-8b 8d 90 c6 cc e9 f4 10b 10d 118-11f",
		mayLeave: "70-7f 9a a1 c2 c3 ca-cd cf e0-e3 e8-eb f4 ff 105 10b 180-18f 1b9 1ff",
		// Segment registers, decimal arithmetic, ports, far transfers, ENTER, XLAT and the interrupt flag.
		odd:    "06 07 0e 16 17 1e 1f 27 2f 37 3f 62 6c-6f 82 8c 8e 9a c4 c5 c8 ca cb ce cf d4-d7 e0 e1 e4-e7 ea ec-ef f1 fa fb",
		common: "31 39 50-5f 81 83 85 89 8b 8d 90 b8-bf c3 c7 c9 e8 e9 eb fc 100-1ff",
	} {
		for word := range strings.FieldsSeq(ranges) {
			var first, last int
			_, _ = fmt.Sscanf(word, "%x-%x", &first, &last) // one opcode has no last
			for op := first; op <= max(first, last); op++ {
				table[op] |= t
			}
		}
	}
	return table
}()

func traitsOf(in *model.Inst) traits {
	if in.Encoding != model.Legacy || in.Map > 1 {
		return common
	}
	return opcodeTraits[int(in.Map)<<8|int(in.Opcode)]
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
