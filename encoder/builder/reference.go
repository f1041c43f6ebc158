package builder

import (
	"encoding/binary"
	"fmt"

	"github.com/nopdiff/nopdiff/encoder"
)

// A Condition is the low four bits of a conditional jump's opcode.
type Condition uint8

// The conditions. Below and Above are unsigned, Less and Greater signed.
const (
	Overflow Condition = iota
	NoOverflow
	Below
	AboveOrEqual
	Equal
	NotEqual
	BelowOrEqual
	Above
	Sign
	NoSign
	Parity
	NoParity
	Less
	GreaterOrEqual
	LessOrEqual
	Greater
)

// Jump adds a JMP to a label.
func (b *Builder) Jump(to Label) { b.branch(item{kind: jumpItem}, to) }

// JumpShort adds a JMP with a displacement of one byte. If that does not reach, it is an [ErrOutOfRange].
func (b *Builder) JumpShort(to Label) { b.branch(item{kind: jumpItem, pinned: true}, to) }

// JumpNear adds a JMP with a displacement of four bytes, or two in 16-bit mode,
// however close the label is. If that does not reach, it is an [ErrOutOfRange].
func (b *Builder) JumpNear(to Label) { b.branch(item{kind: jumpItem, form: near, pinned: true}, to) }

// JumpIf adds a conditional jump to a label.
func (b *Builder) JumpIf(condition Condition, to Label) { b.jumpIf(item{}, condition, to) }

// JumpIfShort adds a conditional jump that is pinned like [Builder.JumpShort].
func (b *Builder) JumpIfShort(condition Condition, to Label) {
	b.jumpIf(item{pinned: true}, condition, to)
}

// JumpIfNear adds a conditional jump that is pinned like [Builder.JumpNear].
func (b *Builder) JumpIfNear(condition Condition, to Label) {
	b.jumpIf(item{form: near, pinned: true}, condition, to)
}

// Loop adds a LOOP on the mode's own counter: CX, ECX or RCX. The instruction
// has only a short form, so it goes to a distant label by way of a JMP.
func (b *Builder) Loop(to Label) { b.branch(item{kind: counterItem, operand: 0xe2}, to) }

// JumpIfCounterZero adds a JCXZ, JECXZ or JRCXZ, in the manner of [Builder.Loop].
func (b *Builder) JumpIfCounterZero(to Label) { b.branch(item{kind: counterItem, operand: 0xe3}, to) }

// Call adds a CALL of a label.
func (b *Builder) Call(to Label) { b.branch(item{kind: callItem, form: near}, to) }

// LoadAddress puts a label's address into a register, numbered as in ModRM with
// 0 for RAX: by a RIP-relative LEA in 64-bit mode where that reaches, and else by a MOV.
func (b *Builder) LoadAddress(register int, of Label) {
	if b.err == nil && b.require(uint(register) < 8 || uint(register) < 16 && b.e.Mode() == encoder.Mode64, "this mode has no register %d", register) {
		b.refer(item{kind: addressItem, form: near, operand: byte(register)}, of)
	}
}

// Store adds a MOV of a 32-bit value to the memory at a label. In 64-bit mode
// it is RIP-relative, and an [ErrOutOfRange] if that does not reach.
func (b *Builder) Store(to Label, value uint32) {
	b.refer(item{kind: storeItem, form: near, pinned: true, value: value}, to)
}

func (b *Builder) jumpIf(it item, condition Condition, to Label) {
	if b.require(condition <= Greater, "unknown condition %d", int(condition)) {
		it.kind = jumpIfItem
		it.operand = byte(condition)
		b.branch(it, to)
	}
}

func (b *Builder) branch(it item, to Label) {
	it.traits = branches
	b.refer(it, to)
}

func (b *Builder) refer(it item, label Label) {
	if b.knows(label) {
		it.label = label
		b.add(it)
	}
}

// A form is a way to encode an instruction that refers to a label.
type form uint8

const (
	short form = iota // a displacement of one byte
	near              // a displacement or address of four bytes, or two in 16-bit mode
	far               // a whole 64-bit address
)

const (
	shortJumpLen = 2
	farJumpLen   = 14
)

// leastForm is the form that an instruction starts in, unless it is pinned.
func leastForm(k kind) form {
	if k.relaxes() {
		return short
	}
	return near
}

// reaches reports whether an instruction that has been placed can reach its label.
func (b *Builder) reaches(it *item) bool {
	distance := b.displacement(it.end(), it.label)
	switch it.form {
	case short:
		return distance == int64(int8(distance))
	case near:
		return distance == int64(int32(distance))
	}
	return true
}

func (b *Builder) reachError(it *item) error {
	return fmt.Errorf("label %d, at a distance of %d bytes, %w", it.label, b.displacement(it.end(), it.label), ErrOutOfRange)
}

// referenceLen is the length of what appendReference adds.
func (b *Builder) referenceLen(it *item) int {
	switch it.form {
	case short:
		return shortJumpLen
	case far:
		return [...]int{jumpItem: farJumpLen, jumpIfItem: 2 + farJumpLen, counterItem: 4 + farJumpLen, callItem: 16, addressItem: 10}[it.kind]
	}
	switch b.e.Mode() {
	case encoder.Mode16:
		return [...]int{jumpItem: 3, jumpIfItem: 4, counterItem: 7, callItem: 3, addressItem: 3, storeItem: 9}[it.kind]
	case encoder.Mode32:
		return [...]int{jumpItem: 5, jumpIfItem: 6, counterItem: 9, callItem: 5, addressItem: 5, storeItem: 10}[it.kind]
	}
	return [...]int{jumpItem: 5, jumpIfItem: 6, counterItem: 9, callItem: 5, addressItem: 7, storeItem: 10}[it.kind]
}

func (b *Builder) appendReference(code []byte, it *item) []byte {
	if it.kind == counterItem && it.form != short {
		// When taken, it skips a short jump over the long one that follows.
		code = append(code, it.operand, shortJumpLen, 0xeb, byte(it.size-2*shortJumpLen))
	}
	switch it.form {
	case short:
		opcode := [...]byte{jumpItem: 0xeb, jumpIfItem: 0x70 | it.operand, counterItem: it.operand}[it.kind]
		return append(code, opcode, byte(b.displacement(it.end(), it.label)))
	case near:
		return b.appendNear(code, it)
	}
	return b.appendFar(code, it)
}

func (b *Builder) appendNear(code []byte, it *item) []byte {
	mode := b.e.Mode()
	field := uint64(b.displacement(it.end(), it.label))
	switch {
	case it.kind == jumpItem, it.kind == counterItem:
		code = append(code, 0xe9)
	case it.kind == jumpIfItem:
		code = append(code, 0x0f, 0x80|it.operand)
	case it.kind == callItem:
		code = append(code, 0xe8)
	case it.kind == addressItem && mode == encoder.Mode64:
		code = append(code, 0x48|it.operand>>3<<2, 0x8d, it.operand&7<<3|5)
	case it.kind == addressItem:
		code = append(code, 0xb8|it.operand)
	case mode == encoder.Mode16:
		code = append(code, 0x66, 0xc7, 0x06)
	default:
		code = append(code, 0xc7, 0x05)
	}
	if it.traits&branches == 0 && mode != encoder.Mode64 {
		field = b.target(it.label)
	}
	code = appendInteger(code, field, min(int(mode)/8, 4))
	if it.kind == storeItem {
		code = binary.LittleEndian.AppendUint32(code, it.value)
	}
	return code
}

func (b *Builder) appendFar(code []byte, it *item) []byte {
	switch it.kind {
	case addressItem:
		code = append(code, 0x48|it.operand>>3, 0xb8|it.operand&7)
	case callItem:
		code = append(code, 0xff, 0x15, 2, 0, 0, 0, 0xeb, 8) // CALL [RIP+2], which returns to a JMP over the pointer
	case jumpIfItem:
		code = append(code, 0x70|(it.operand^1), farJumpLen) // the opposite condition
		fallthrough
	default:
		code = append(code, 0xff, 0x25, 0, 0, 0, 0) // JMP [RIP]
	}
	return binary.LittleEndian.AppendUint64(code, b.target(it.label))
}
