package builder

import "github.com/nopdiff/nopdiff/encoder"

const maxInstructionLen = 15

// traits are what matters about an instruction to the padding near it.
type traits uint8

const (
	branches traits = 1 << iota // a jump, call or return
	relative                    // a branch by a displacement
	fuses                       // it may run as one with a conditional jump after it
	shadows                     // interrupts wait for the next instruction
)

// An instruction is the start of one. Bytes that it lacks read as zero.
type instruction struct {
	prefixes             int
	segment, addressSize bool // whether it has such a prefix
	opcode               int  // one byte, or 0F and another
	modRM, sib           byte
}

func parse(code []byte, mode encoder.Mode) (in instruction) {
prefixes:
	for _, b := range code {
		switch b {
		case 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65:
			in.segment = true
		case 0x67:
			in.addressSize = true
		case 0x66, 0xf0, 0xf2, 0xf3:
		default:
			if mode != encoder.Mode64 || b&0xf0 != 0x40 {
				break prefixes
			}
		}
		in.prefixes++
	}
	var rest [4]byte
	copy(rest[:], code[in.prefixes:])
	if rest[0] == 0x0f {
		in.opcode, in.modRM, in.sib = 0x0f00|int(rest[1]), rest[2], rest[3]
	} else {
		in.opcode, in.modRM, in.sib = int(rest[0]), rest[1], rest[2]
	}
	return in
}

func (in *instruction) reg() byte { return in.modRM >> 3 & 7 }

// within reports whether the opcode is in one of some ranges, each given by its first and last.
func (in *instruction) within(ranges ...int) bool {
	for ; len(ranges) > 1; ranges = ranges[2:] {
		if in.opcode >= ranges[0] && in.opcode <= ranges[1] {
			return true
		}
	}
	return false
}

func classify(code []byte, mode encoder.Mode) traits {
	// A set of ModRM.reg values: ADD, AND, SUB and CMP. Whether one really fuses
	// depends on its operands and the condition; padding for one that does not is harmless.
	const fusing = 1<<0 | 1<<4 | 1<<5 | 1<<7
	in := parse(code, mode)
	switch op, reg := in.opcode, in.reg(); {
	case op < 0x40 && op&7 < 6 && fusing>>(op>>3)&1 != 0, op&^3 == 0x80 && fusing>>reg&1 != 0,
		op&^1 == 0x84, op&^1 == 0xa8, op&^1 == 0xf6 && reg == 0, // TEST
		op&^15 == 0x40, op&^1 == 0xfe && reg < 2: // INC and DEC
		return fuses
	case op == 0xfb, op == 0x17, op == 0x8e && reg == 2, op == 0x0fb2: // STI, POP SS, MOV SS and LSS
		return shadows
	case op&^1 == 0xc2, op&^1 == 0xca, op == 0xcf, op == 0x9a, op == 0xea, op == 0xff && reg < 6:
		return branches
	case op&^15 == 0x70, op&^15 == 0x0f80, op&^3 == 0xe0, op&^1 == 0xe8, op == 0xeb, op == 0xc7 && in.modRM == 0xf8:
		return relative
	}
	return 0
}
