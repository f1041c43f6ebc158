package link

import (
	"errors"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An encoding is one opcode that a linker may write, and where its operands are.
// To accept an output that uses another instruction, add its row to encodings.
type encoding struct {
	operation operation
	to, from  location // with both to and from, it computes "to = to OP from"
	left      location // the left operand, if that is not to
	evex      bool     // APX has it in map 4, under the last byte of its opcode
}

// A location is where an instruction names an operand.
type location uint8

const (
	nowhere     location = iota
	inReg                // ModRM's reg
	inRM                 // ModRM's r/m: a register or memory
	inOpcode             // the low bits of the opcode
	inRAX                // implied
	inImmediate          // sign-extended
	inOffset             // memory, at the address that follows the opcode
	inDistance           // the target of a direct branch
)

// An opcode is the key of an encoding. Those that take ModRM's reg as an extension have 1 more than it in the last byte.
type opcode [3]byte

var encodings = func() map[opcode]encoding {
	all := map[opcode]encoding{
		{0, 0x85}:        {operation: opTest, to: inRM, from: inReg},
		{0, 0xa9}:        {operation: opTest, to: inRAX, from: inImmediate},
		{0, 0xf7, 1 + 0}: {operation: opTest, to: inRM, from: inImmediate},
		{0, 0xf7, 1 + 3}: {operation: opNeg, to: inRM},
		{0, 0x89}:        {operation: opMov, to: inRM, from: inReg},
		{0, 0x8b}:        {operation: opMov, to: inReg, from: inRM},
		{2, 0x8b}:        {operation: opMov, to: inReg, from: inRM}, // MOVRS
		{0, 0xa1}:        {operation: opMov, to: inRAX, from: inOffset},
		{0, 0xc7, 1 + 0}: {operation: opMov, to: inRM, from: inImmediate},
		{0, 0x8d}:        {operation: opLea, to: inReg, from: inRM},
		{1, 0x44}:        {operation: opCmove, to: inReg, from: inRM},
		{1, 0xaf}:        {operation: opImul, to: inReg, from: inRM, evex: true},
		{0, 0x69}:        {operation: opImul, to: inReg, left: inRM, from: inImmediate, evex: true},
		{0, 0x6b}:        {operation: opImul, to: inReg, left: inRM, from: inImmediate, evex: true},
		{0, 0x68}:        {operation: opPush, from: inImmediate},
		{0, 0x6a}:        {operation: opPush, from: inImmediate},
		{0, 0xff, 1 + 6}: {operation: opPush, from: inRM},
		{0, 0xe8}:        {operation: opCall, from: inDistance},
		{0, 0xff, 1 + 2}: {operation: opCall, from: inRM},
		{0, 0xe9}:        {operation: opJmp, from: inDistance},
		{0, 0xeb}:        {operation: opJmp, from: inDistance},
		{0, 0xff, 1 + 4}: {operation: opJmp, from: inRM},
	}
	for n := range byte(8) {
		op := operation(n)
		evex := op != opCmp // in map 4 its opcodes are CCMP
		all[opcode{0, n<<3 | 1}] = encoding{operation: op, to: inRM, from: inReg, evex: evex}
		all[opcode{0, n<<3 | 3}] = encoding{operation: op, to: inReg, from: inRM, evex: evex}
		all[opcode{0, n<<3 | 5}] = encoding{operation: op, to: inRAX, from: inImmediate}
		all[opcode{0, 0x81, 1 + n}] = encoding{operation: op, to: inRM, from: inImmediate, evex: evex}
		all[opcode{0, 0x83, 1 + n}] = encoding{operation: op, to: inRM, from: inImmediate, evex: evex}
		all[opcode{0, 0x50 + n}] = encoding{operation: opPush, from: inOpcode}
		all[opcode{0, 0xb8 + n}] = encoding{operation: opMov, to: inOpcode, from: inImmediate}
	}
	return all
}()

// An instruction is one that has an encoding, taken apart.
type instruction struct {
	*model.Inst
	encoding
	code []byte
	bits int

	reg, base, index Register // the high bits that a prefix adds to each
	newDestination   bool
	destination      Register
	noFlags          bool
}

var (
	errOtherOpcode = errors.New("is no instruction that the sequence could need")
	errNarrow      = errors.New("has a 16-bit operand or address")
	errLock        = errors.New("has a LOCK prefix")
	errEVEX        = errors.New("has an EVEX prefix with bits that it does not take")
)

// takeApart finds the encoding of a whole instruction.
func takeApart(inst *model.Inst, code []byte) (instruction, error) {
	in := instruction{Inst: inst, code: code, bits: inst.OperandBits()}
	key := opcode{inst.Map, inst.Opcode}
	isEVEX := inst.Encoding == model.EVEX && inst.Map == 4
	if isEVEX {
		key[0] = 0
		if inst.Opcode == 0xaf {
			key[0] = 1
		}
	}
	var known bool
	if in.encoding, known = encodings[key]; !known {
		key[2] = 1 + inst.ModRM>>3&7
		in.encoding, known = encodings[key]
	}
	switch {
	case !known, inst.Encoding != model.Legacy && (!isEVEX || !in.evex):
		return in, errOtherOpcode
	case inst.Prefixes&model.Lock != 0:
		return in, errLock
	case isEVEX:
		return in, in.readEVEX()
	case in.bits == 16, in.inMemory() && inst.AddressBits() == 16:
		return in, errNarrow
	case in.operation >= opPush:
		in.bits = int(inst.Mode)
	}
	extension := func(bit int) Register { return Register(inst.REX>>bit&1<<3 | inst.REX2>>(bit+4)&1<<4) }
	in.reg, in.index, in.base = extension(2), extension(1), extension(0)
	return in, nil
}

// readEVEX reads the prefix of map 4, in which all register bits but B4 are inverted.
func (in *instruction) readEVEX() error {
	prefix := in.code[in.ModRMAt-4:]
	first, second, third := prefix[0], prefix[1], prefix[2]
	in.reg = Register(^first>>4&8 | ^first&16)
	in.index = Register(^first>>3&8 | ^second<<2&16)
	in.base = Register(^first>>2&8 | first<<1&16)
	in.destination = Register(^second>>3&15 | ^third<<1&16)
	in.newDestination = third&0x10 != 0 && in.left == nowhere
	in.noFlags = third&0x04 != 0
	in.bits = 32 << (second >> 7)

	const noPrefix, prefix66 = 0, 1
	implied := second & 3
	switch {
	case in.Mode != oracle.Mode64, int(in.ModRMAt) > 5 && in.Prefixes&^(model.Segment|model.AddressSize) != 0:
		return errEVEX
	case third&0xe3 != 0, implied != noPrefix && implied != prefix66, !in.newDestination && in.destination != 0:
		return errEVEX
	case in.noFlags && (in.operation == opAdc || in.operation == opSbb), !in.inMemory() && in.index&16 != 0:
		return errEVEX
	case implied == prefix66 && in.bits == 32:
		return errNarrow
	}
	return nil
}

func (in *instruction) inMemory() bool {
	return in.from == inOffset || in.HasModRM() && in.ModRM < 0xc0
}

// number is the little-endian bytes, sign-extended.
func number(code []byte) (n uint64) {
	for i, b := range code {
		n |= uint64(b) << (8 * i)
	}
	spare := 64 - 8*len(code)
	return uint64(int64(n<<spare) >> spare)
}

// segment is the prefix that decides the instruction's segment, or 0. In 64-bit mode only FS and GS count.
func (in *instruction) segment() (prefix byte) {
	for _, b := range in.code[:in.OpcodeAt] {
		switch {
		case b == 0x62, b == 0xd5:
			return prefix
		case b == fs, b == gs, b&0xe7 == 0x26 && in.Mode != oracle.Mode64:
			prefix = b
		}
	}
	return prefix
}

const fs, gs = 0x64, 0x65
