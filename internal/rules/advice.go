package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// AdviseCount gives a note if right padding of a size runs more instructions
// than the plainest table for the CPU would.
func (c CPU) AdviseCount(mode oracle.Mode, size, instructions int) *Violation {
	longest := 8
	if mode == oracle.Mode16 {
		longest = 4
	} else if c.lacks&reservedNops != 0 && mode == oracle.Mode32 {
		longest = 7
	}
	enough := (size + longest - 1) / longest
	if instructions <= enough {
		return nil
	}
	return &Violation{ManyInstructions, "", NoInstruction,
		fmt.Sprintf("padding of length %d runs %d instructions where %d would do", size, instructions, enough)}
}

// AdvisePrefixes gives a note if the CPU is slow to decode the instruction.
func (c CPU) AdvisePrefixes(code []byte, inst *model.Inst) *Violation {
	if c.fastPrefixes == 0 || int(inst.OpcodeAt) <= c.fastPrefixes {
		return nil
	}
	return &Violation{ManyPrefixes, "", NoInstruction,
		fmt.Sprintf("% X has %d prefixes, and %s decodes %d quickly", code, inst.OpcodeAt, c.Name, c.fastPrefixes)}
}

// NaClAccepts reports whether Native Client's validator takes an instruction of
// right padding. The NOPs are those of its nops.def. Fillers and jumps are
// ordinary instructions to it, taken here as accepted if they have no legacy prefix.
func NaClAccepts(code []byte, inst *model.Inst) bool {
	const i8 = "\x0f\x1f\x84\x00\x00\x00\x00\x00"
	unprefixed := inst.Prefixes&^model.ActiveREX == 0
	switch inst.Family() {
	case model.OneByteNop:
		return len(code) == 1 || len(code) == 2 && (code[0] == 0x66 || code[0] == 0x40 || code[0] == 0x48)
	case model.LongNop:
		if unprefixed {
			return inst.ModRM>>3&7 == 0
		}
		return string(code) == "\x66\x0f\x1f\x44\x00\x00" || string(code) == "\x66"+i8 ||
			code[0] == 0x66 && string(bytes.TrimLeft(code, "\x66")) == "\x2e"+i8
	}
	return unprefixed && !inst.Is(0, 0xcc)
}
