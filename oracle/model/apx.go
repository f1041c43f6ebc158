package model

import "github.com/nopdiff/nopdiff/oracle"

// APX adds the REX2 prefix and two EVEX maps to 64-bit mode, all where older
// CPUs have nothing. So they are read only once the other tables have given up.
// The facts are Intel's, as in XED (github.com/intelxed/xed: datafiles/apx-f,
// src/dec/xed-ild.c) and in the opcode map that Intel wrote for Linux.

const (
	rex2Byte    = 0xd5
	jumpAbs     = 0xa1 // after REX2
	promotedMap = 4    // of EVEX: legacy instructions, with more operands
	msrMap      = 7    // of VEX and EVEX: access to an MSR that an immediate names
)

// extension gives the form of an opcode that the tables leave undefined, and
// the end of that opcode, which may lie past code.
func (in *Inst) extension(code []byte, at int) (form, int) {
	switch {
	case in.Mode != oracle.Mode64, in.Encoding == XOP:
	case in.Is(0, rex2Byte):
		return in.afterREX2(code, at), at + 2
	case in.Map == msrMap && (in.Opcode == 0xf6 || in.Opcode == 0xf8):
		return modRMLong, at
	case in.Map == promotedMap && in.Encoding == EVEX && in.Prefixes&OperandSize == 0: // a real 66 faults, and has no agreed length
		return promotedForm(in.Opcode, code[in.OpcodeAt+2], code[at:]), at
	}
	return undefined, at
}

// afterREX2 reads the byte after D5, whose bits are map, R4, X4, B4, W, R3, X3 and B3, and the opcode.
func (in *Inst) afterREX2(code []byte, at int) form {
	if in.Prefixes |= REX2; at+1 >= len(code) {
		return bare
	}
	bits := code[at]
	in.REX, in.REX2, in.Map, in.Opcode, in.OpcodeAt = 0x40|bits&0x0f, bits, bits>>7, code[at+1], uint8(at+1)
	if !in.takesREX2() {
		in.Status, in.Flaw = oracle.Refused, IllegalREX2
		return undefined
	}
	shape := [2]form{firstByteForms[1][in.Opcode], twoByteForms[in.Opcode]}[in.Map]
	if shape == vector {
		return modRM // POP
	}
	return shape
}

// takesREX2 is false after a REX, before any prefix or escape, and in the rows of opcodes that REX2 reserves.
func (in *Inst) takesREX2() bool {
	op, row := in.Opcode, in.Opcode>>4
	switch {
	case in.Prefixes&ActiveREX != 0:
		return false
	case in.Map == 1:
		return row != 0x3 && row != 0x8
	case op == jumpAbs:
		return in.REX&rexW == 0 && in.Prefixes&(OperandSize|AddressSize|Lock|Rep|RepNE) == 0
	case legacyPrefixes[op] != 0, op == 0x0f, op == 0x62, op == 0xc4, op == 0xc5, op == rex2Byte:
		return false
	}
	return row != 0x4 && row != 0x7 && row != 0xa && row != 0xe
}

// promotedForm gives the form of an opcode in EVEX map 4. The third byte of
// the prefix sets the operand size: its W bit, and its last two, which spell 66 as 01.
func promotedForm(opcode, third byte, rest []byte) form {
	word := modRMLong
	if third&0x83 == 0x01 {
		word = modRMShort
	}
	switch opcode {
	case 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1, 0xd4: // D4 was SHA1RNDS4 in the first revisions
		return modRMByte
	case 0x69, 0x81:
		return word
	case 0xf6:
		return unary
	case 0xf7:
		if isTest := len(rest) > 0 && rest[0]&0x30 == 0; isTest {
			return word
		}
	}
	return modRM
}

// NeedsAPX reports whether the instruction begins as only APX allows: with REX2, or in EVEX map 4 or 7.
func (in *Inst) NeedsAPX() bool {
	return in.Prefixes&REX2 != 0 || in.Mode == oracle.Mode64 && in.Encoding == EVEX && (in.Map == promotedMap || in.Map == msrMap)
}

// DropAPX makes the instruction what it is to a CPU without APX.
func (in *Inst) DropAPX() {
	if in.NeedsAPX() {
		in.Result, in.Flaw = faults, UnknownOpcode
	}
}
