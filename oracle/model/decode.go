package model

import (
	"cmp"
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
)

// Decode takes apart the first instruction of code. It never reads past code.
func Decode(code []byte, mode oracle.Mode) Inst {
	var in Inst
	in.Decode(code, mode)
	return in
}

// Decode is the function [Decode] without the copy, for hot loops.
func (in *Inst) Decode(code []byte, mode oracle.Mode) {
	*in = Inst{Mode: mode}
	if len(code) > oracle.MaxLength {
		code = code[:oracle.MaxLength]
	}
	forms := &firstByteForms[mode>>6&1]

	at := 0
	var seen Prefixes
	var rex byte
	for ; at < len(code) && forms[code[at]] == prefix; at++ {
		if rex != 0 {
			seen, rex = seen|StaleREX, 0
		}
		switch p := legacyPrefixes[code[at]]; {
		case p == 0:
			rex = code[at]
		case p&(Rep|RepNE) != 0 && seen&(Rep|RepNE)&^p != 0:
			seen = seen&^(Rep|RepNE) | p | OverruledRep
		default:
			seen |= p
		}
	}
	if rex != 0 {
		seen |= ActiveREX
	}
	in.Prefixes, in.REX, in.OpcodeAt = seen, rex, uint8(at)
	if at >= len(code) {
		in.runOut(code)
		return
	}

	opcode := code[at]
	shape := forms[opcode]
	at++
	switch shape {
	case escape:
		for shape == escape {
			if at >= len(code) {
				in.runOut(code)
				return
			}
			switch opcode {
			case 0x0f:
				in.Map, shape = 1, twoByteForms[code[at]]
			case 0x38:
				in.Map, shape = 2, modRM
			default:
				in.Map, shape = 3, modRMByte
			}
			opcode = code[at]
			at++
		}
	case vector:
		if at += in.vectorPrefix(opcode, code[at:]); at > len(code) {
			in.runOut(code)
			return
		}
		if shape = modRM; in.Encoding != Legacy {
			opcode = code[at-1]
			shape = vectorForm(in.Encoding, in.Map, opcode)
		}
	}
	in.Opcode, in.ModRMAt = opcode, uint8(at)
	in.SIBAt, in.DispAt = uint8(at), uint8(at)

	if shape == undefined {
		if shape, at = in.extension(code, at); at > len(code) {
			in.Opcode, in.ModRMAt, in.SIBAt, in.DispAt = 0, 0, 0, 0
			in.runOut(code)
			return
		}
		in.ModRMAt, in.SIBAt, in.DispAt = uint8(at), uint8(at), uint8(at)
		if shape == undefined {
			in.Class, in.Flaw = oracle.Invalid, cmp.Or(in.Flaw, UnknownOpcode)
			return
		}
	}
	layout := &layouts[shape]
	if layout.hasModRM {
		at = in.operand(code, at, shape == control)
	}
	in.ImmAt = uint8(at)
	at += int(layout.immediate[in.operandSize()])
	if layout.irregular {
		at += in.irregularBytes(shape)
	}
	if at > len(code) {
		in.runOut(code)
		return
	}
	in.Length = uint8(at)
	if layout.relative {
		in.Disp = signed(code, int(in.ImmAt), at)
	}
	in.classify()
	if in.Effect&oracle.Varies != 0 {
		in.vary(len(code))
	}
}

// runOut records that the instruction needs more than code, which is at most 15 bytes.
func (in *Inst) runOut(code []byte) {
	in.Status, in.Class, in.Flaw = oracle.Refused, oracle.Truncated, CutOff
	if len(code) == oracle.MaxLength {
		in.Class, in.Flaw = oracle.Invalid, TooLong
	}
	if in.Effect&oracle.Varies != 0 {
		in.vary(len(code))
	}
}

// vectorPrefix reads what follows C4, C5, 62 or 8F. If that makes a VEX, EVEX
// or XOP prefix, it returns the bytes that remain of it and of the opcode.
func (in *Inst) vectorPrefix(first byte, rest []byte) int {
	if len(rest) == 0 {
		return 1
	}
	next := rest[0]
	switch {
	case first == 0x8f:
		if next&0x1f < 8 {
			return 0 // POP
		}
		in.Encoding, in.Map = XOP, next&0x1f
		return 3
	case in.Mode != oracle.Mode64 && next < 0xc0:
		return 0 // LES, LDS or BOUND, which take no register operand
	case first == 0xc5:
		in.Encoding, in.Map = VEX, 1
		return 2
	case first == 0xc4:
		in.Encoding, in.Map = VEX, next&0x1f
		return 3
	}
	in.Encoding, in.Map, in.REX2 = EVEX, next&7, next&0x08<<1
	return 4
}

// operand reads ModRM, SIB and displacement, and returns their end, which may lie past code.
func (in *Inst) operand(code []byte, at int, registersOnly bool) int {
	if at >= len(code) {
		return at + 1
	}
	modrm := code[at]
	at++
	in.ModRM, in.SIBAt, in.DispAt = modrm, uint8(at), uint8(at)
	if modrm >= 0xc0 || registersOnly {
		return at
	}
	size := displacementBytes[0][modrm]
	if in.AddressBits() != 16 {
		size = displacementBytes[1][modrm]
		if modrm&7 == 4 {
			if at >= len(code) {
				return at + 1
			}
			in.SIB = code[at]
			at++
			in.DispAt = uint8(at)
			if modrm < 0x40 && in.SIB&7 == 5 {
				size = 4
			}
		}
	}
	end := at + int(size)
	if end <= len(code) {
		in.Disp = signed(code, at, end)
	}
	return end
}

// operandSize is OperandBits as an index: 0 for 16, 1 for 32, and 2 or 3 for 64.
func (in *Inst) operandSize() uint8 {
	is16, has66, hasW := uint8(in.Mode/16&1), uint8(in.Prefixes&OperandSize), in.REX/rexW&1
	return (1 ^ is16 ^ has66) | hasW<<1
}

// irregularBytes sizes an immediate that depends on more than the operand size.
func (in *Inst) irregularBytes(shape form) int {
	word := min(in.OperandBits(), 32) / 8
	switch shape {
	case offset:
		return in.AddressBits() / 8
	case relWord:
		// With LOCK a jump faults on every CPU, so the shorter reading is enough.
		if in.Mode == oracle.Mode64 && word == 2 && (in.Prefixes&Lock == 0 || in.Family() != DirectJump) {
			in.Effect |= oracle.Varies
			return 4
		}
		return word
	case undecided:
		in.Effect |= oracle.Varies
	case unary:
		if isTest := in.ModRM>>3&7 < 2; !isTest {
			return 0
		}
		if in.Opcode == 0xf6 {
			return 1
		}
		return word
	case bitField:
		if in.Prefixes&(OperandSize|RepNE) != 0 {
			return 2
		}
	}
	return 0
}

// signed reads a field of up to four bytes that follows an opcode, with no branch on their
// number: it loads the four that end there, and shifts out the others.
func signed(code []byte, from, to int) int32 {
	var last uint32
	if to >= 4 {
		last = binary.LittleEndian.Uint32(code[to-4:])
	} else {
		last = uint32(code[to-1])<<24 | uint32(code[to-2])<<16
	}
	size := to - from
	keep := -int32(min(size, 1)) // all ones, or nothing of an empty field
	return int32(last) >> ((32 - 8*size) & 31) & keep
}
