package model

import "github.com/nopdiff/nopdiff/oracle"

// Family is a part of the padding family.
type Family uint8

// The parts of the family, in which the model knows what is valid.
const (
	Outside     Family = iota
	OneByteNop         // 90
	LongNop            // 0F 1F
	HintSpace          // 0F 0D, 0F 18..1E
	LoadAddress        // 8D
	Move               // 86..8B between registers, and the marks' BB
	Traps              // F4, CC, 0F 0B
	DirectJump         // EB, E9
)

var families = [2][256]Family{
	{
		0x90: OneByteNop, 0x8d: LoadAddress, 0xf4: Traps, 0xcc: Traps, 0xeb: DirectJump, 0xe9: DirectJump,
		0x86: Move, 0x87: Move, 0x88: Move, 0x89: Move, 0x8a: Move, 0x8b: Move, 0xbb: Move,
	},
	{
		0x1f: LongNop, 0x0b: Traps, 0x0d: HintSpace, 0x18: HintSpace, 0x19: HintSpace,
		0x1a: HintSpace, 0x1b: HintSpace, 0x1c: HintSpace, 0x1d: HintSpace, 0x1e: HintSpace,
	},
}

// Family tells which part of the padding family the opcode belongs to.
func (in *Inst) Family() Family {
	if in.Encoding != Legacy || in.Map > 1 {
		return Outside
	}
	family := families[in.Map][in.Opcode]
	if family == Move && in.Opcode != 0xbb && in.ModRM < 0xc0 {
		return Outside
	}
	return family
}

// classify gives a whole instruction its status and class, and marks it if CPUs differ.
func (in *Inst) classify() {
	in.Status, in.Class = oracle.Accepted, oracle.Other
	family := in.Family()
	switch {
	case family == Outside:
		in.Status = oracle.Sized
		return
	case in.Prefixes&(Lock|REX2) == 0:
	case in.Prefixes&Lock != 0:
		if in.refuse(IllegalLock); in.storesBounds() {
			in.Effect |= oracle.Varies
		}
		return
	default:
		in.Effect |= oracle.Varies
	}
	switch family {
	case OneByteNop:
		if in.Prefixes&Rep != 0 {
			in.Class = oracle.Hint
			if in.REX&rexB != 0 {
				in.Effect |= oracle.Varies
			}
		} else if in.extend(0, rexB) == 0 {
			in.Class = oracle.Nop
		}
	case LongNop:
		in.Class = oracle.Nop
	case HintSpace:
		in.Class = oracle.Hint
		if in.prefetchesRegister() || in.Opcode|1 == 0x1b && in.lacksBoundAddress() && in.isMPX() {
			in.Effect |= oracle.Varies
		}
	case Traps:
		in.Class = oracle.Trap
	case DirectJump:
		in.Effect |= oracle.Jumps
		in.Next = int32(in.Length) + in.Disp
		if in.Mode != oracle.Mode16 && in.OperandBits() == 16 {
			in.Effect |= oracle.CutsIP
		}
	case LoadAddress, Move:
		if family == LoadAddress && in.ModRM >= 0xc0 {
			in.refuse(NoAddress)
		} else if in.SelfAssigns() && in.keptBits() == 0 {
			in.Class = oracle.Filler
		}
	}
}

func (in *Inst) refuse(flaw Flaw) {
	in.Status, in.Class, in.Flaw, in.Length = oracle.Refused, oracle.Invalid, flaw, 0
}

// SelfAssigns reports whether the instruction is a LEA, MOV or XCHG of a
// register with itself. It may still have an effect, by clearing the top bits.
func (in *Inst) SelfAssigns() bool {
	switch in.Family() {
	case Move:
		return in.Opcode != 0xbb && in.register() == in.extend(in.ModRM&7, rexB)
	case LoadAddress:
		// Bits of the displacement above the result's width never reach the register.
		offset := in.Disp
		if in.OperandBits() == 16 {
			offset &= 0xffff
		}
		return in.ModRM < 0xc0 && offset == 0 && in.onlyAddend() == in.register()
	}
	return false
}

// keptBits is how many low bits of its register a self-assignment keeps while
// it clears the rest, or 0 if it keeps them all.
func (in *Inst) keptBits() int {
	operand := in.OperandBits()
	switch {
	case in.byteSized():
		return 0
	case in.Opcode == 0x8d && in.AddressBits() < operand:
		return in.AddressBits()
	case operand == 32 && in.Mode == oracle.Mode64:
		return 32
	}
	return 0
}

func (in *Inst) byteSized() bool { return in.Opcode == 0x86 || in.Opcode == 0x88 || in.Opcode == 0x8a }

// register is the number of the register in ModRM.reg.
func (in *Inst) register() int { return in.extend(in.ModRM>>3&7, rexR) }

// extend gives the number of a register. REX2 has each fifth bit four places above the fourth.
func (in *Inst) extend(field, rexBit byte) int {
	if in.REX&rexBit != 0 {
		field |= 8
	}
	if in.REX2>>4&rexBit != 0 {
		field |= 16
	}
	return int(field)
}

const noRegister = -1

// onlyAddend is the register to which the address adds its displacement, if
// the address has just that one, unscaled.
func (in *Inst) onlyAddend() int {
	mod, rm := in.ModRM>>6, in.ModRM&7
	if in.AddressBits() == 16 {
		if rm < 4 || mod == 0 && rm == 6 {
			return noRegister
		}
		const bx, bp, si, di = 3, 5, 6, 7
		return [...]int{si, di, bp, bx}[rm-4]
	}
	if rm != 4 {
		if mod == 0 && rm == 5 {
			return noRegister
		}
		return in.extend(rm, rexB)
	}
	index := in.extend(in.SIB>>3&7, rexX)
	hasIndex, hasBase := index != 4, mod != 0 || in.SIB&7 != 5
	switch {
	case hasBase && !hasIndex:
		return in.extend(in.SIB&7, rexB)
	case hasIndex && !hasBase && in.SIB>>6 == 0:
		return index
	}
	return noRegister
}
