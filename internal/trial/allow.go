package trial

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
)

// This file alone decides what may run. It shares nothing with the model, so
// that an error there cannot widen it.

// A kind is a group of opcodes that the allow-list treats alike.
type kind uint8

const (
	forbidden kind = iota
	prefix
	escape       // 0F
	plain        // 90
	anyOperand   // LEA, 0F 0D and 0F 18..1F, none of which touches its operand
	twoRegisters // MOV and XCHG, with a ModRM that names no memory
	immediate    // the marks' MOV to EBX

	// These never reach the next instruction.
	jump
	halt
	int3
	ud2
)

var oneByteKinds = func() (kinds [2][256]kind) {
	kinds[0] = [256]kind{
		0x26: prefix, 0x2e: prefix, 0x36: prefix, 0x3e: prefix, 0x64: prefix, 0x65: prefix,
		0x66: prefix, 0x67: prefix, 0xf0: prefix, 0xf2: prefix, 0xf3: prefix,
		0x86: twoRegisters, 0x87: twoRegisters, 0x88: twoRegisters,
		0x89: twoRegisters, 0x8a: twoRegisters, 0x8b: twoRegisters,
		0x0f: escape, 0x90: plain, 0x8d: anyOperand, 0xbb: immediate,
		0xe9: jump, 0xeb: jump, 0xf4: halt, 0xcc: int3,
	}
	kinds[1] = kinds[0] // 64-bit mode
	for rex := 0x40; rex <= 0x4f; rex++ {
		kinds[1][rex] = prefix
	}
	return kinds
}()

var twoByteKinds = [256]kind{
	0x0b: ud2, 0x0d: anyOperand,
	0x18: anyOperand, 0x19: anyOperand, 0x1a: anyOperand, 0x1b: anyOperand,
	0x1c: anyOperand, 0x1d: anyOperand, 0x1e: anyOperand, 0x1f: anyOperand,
}

// mostFreeBytes is how many bytes of SIB, displacement or immediate a kind can take.
var mostFreeBytes = [ud2 + 1]uint8{anyOperand: 5, immediate: 8, jump: 4}

// A Shape is what the allow-list knows of an input. The zero value is not allowed.
type Shape struct {
	kind kind

	// Head counts prefixes, opcode and ModRM, which are vetted. It may lie past
	// the end of the input. Later bytes are free: they may hold anything.
	Head uint8
}

// Allowed reports whether the input may run at all.
func (s Shape) Allowed() bool { return s.kind != forbidden }

// Jumps reports whether the opcode is a jump's.
func (s Shape) Jumps() bool { return s.kind == jump }

// Stops reports whether the opcode is a jump's or a trap's.
func (s Shape) Stops() bool { return s.kind >= jump }

// Longest is the most bytes that the instruction can have.
func (s Shape) Longest() int { return int(s.Head + mostFreeBytes[s.kind]) }

// Admit vets the first instruction of an input. One that ends inside its head
// has the shape of the completion that [Shape.Complete] gives it.
func Admit(in *oracle.Input, mode oracle.Mode) Shape {
	kinds, code := &oneByteKinds[mode>>6&1], in.Code()
	at := 0
	for at < len(code) && kinds[code[at]] == prefix {
		at++
	}
	k := plain
	if at < len(code) {
		k = kinds[code[at]]
	}
	at++
	if k == escape {
		if k = anyOperand; at < len(code) {
			k = twoByteKinds[code[at]]
		}
		at++
	}
	if k == twoRegisters && at < len(code) && code[at] < 0xc0 {
		return Shape{}
	}
	if k == anyOperand || k == twoRegisters {
		at++
	}
	return Shape{k, uint8(at)}
}

// Complete finishes, inside the family, a head that is cut off. The head must fit an input.
func (s Shape) Complete(in *oracle.Input) {
	switch missing := in.Bytes[in.Len:s.Head]; {
	case s.kind == plain:
		missing[0] = 0x90
	case s.kind == twoRegisters:
		missing[0] = 0xc0
	case len(missing) == 2:
		missing[0], missing[1] = 0x1f, 0
	default:
		missing[0] = 0
	}
}

// Traps is eight INT3.
const Traps = 0xcccccccccccccccc

// Disarm makes a skeleton of the instruction in code, which must have 16 bytes
// after its head. A skeleton has the same length, but each free byte raises an
// exception if it runs, so it is safe where the length may be misjudged.
func (s Shape) Disarm(code []byte) {
	free := code[s.Head:]
	lacksBase := free[0]&7 == 5
	binary.LittleEndian.PutUint64(free, Traps)
	binary.LittleEndian.PutUint64(free[8:], Traps)
	if lacksBase {
		free[0] = 0xed // as a SIB byte it has the same base, and as IN it faults
	}
}
