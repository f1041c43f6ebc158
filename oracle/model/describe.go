package model

import (
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// Describe says in plain words what the instruction does, to follow its bytes
// in a sentence: "is a LEA of ESI to itself, which clears the top half of RSI".
func (in *Inst) Describe() string {
	if in.Flaw != Sound {
		return [...]string{
			CutOff:        "is cut off: the instruction needs more bytes",
			TooLong:       "is longer than 15 bytes, which faults",
			IllegalLock:   "has a LOCK prefix that it does not take, which faults",
			NoAddress:     "is a LEA with a register in place of an address, which faults",
			UnknownOpcode: fmt.Sprintf("is no instruction in %d-bit mode", in.Mode),
		}[in.Flaw]
	}
	switch {
	case in.Class == oracle.Nop:
		return "is a NOP"
	case in.Is(0, 0x90) && in.Effect&oracle.Varies != 0:
		return "is PAUSE on Intel, but an exchange with R8 on AMD"
	case in.Class == oracle.Hint && in.HintName() != "":
		return "is " + in.HintName() + ", a hint"
	case in.Class == oracle.Hint:
		return "is a reserved hint, to which a CPU may give a meaning"
	case in.Class == oracle.Trap:
		return "is " + map[byte]string{0xf4: "HLT", 0xcc: "INT3", 0x0b: "UD2"}[in.Opcode] + ", which traps"
	}
	switch in.Family() {
	case OneByteNop:
		bits := in.OperandBits()
		return fmt.Sprintf("exchanges %s with %s, because of REX.B", registerName(0, bits), registerName(8, bits))
	case LoadAddress, Move:
		return in.describeAssignment()
	case DirectJump:
		return in.describeJump()
	}
	switch {
	case in.Is(0, 0x00) && in.ModRM < 0xc0:
		return "is an ADD to memory"
	case in.Flow() != Straight:
		return "is a branch, call or return"
	case in.Encoding == Legacy && in.Map == 0 && in.Opcode&0xf0 == 0x40:
		return fmt.Sprintf("is an INC or DEC in %d-bit mode, not a REX prefix", in.Mode)
	}
	return "is not a padding instruction"
}

func (in *Inst) describeJump() string {
	switch {
	case in.Effect&oracle.Varies != 0:
		return "is a jump whose length differs between Intel and AMD"
	case in.Effect&oracle.CutsIP != 0 && in.Mode == oracle.Mode64:
		return "is a 16-bit jump on AMD, which cuts RIP to 16 bits"
	case in.Effect&oracle.CutsIP != 0:
		return "is a 16-bit jump, which cuts EIP to 16 bits"
	}
	return fmt.Sprintf("jumps to %+d from its first byte", in.Next)
}

func (in *Inst) describeAssignment() string {
	name := "a MOV"
	switch in.Opcode {
	case 0xbb:
		return "is a MOV that overwrites " + registerName(in.extend(3, rexB), in.OperandBits())
	case 0x8d:
		name = "a LEA"
	case 0x86, 0x87:
		name = "an XCHG"
	}
	written := in.register()
	if in.Opcode == 0x88 || in.Opcode == 0x89 {
		written = in.extend(in.ModRM&7, rexB)
	}
	target := registerName(written, in.OperandBits())
	if in.byteSized() {
		target = byteRegisterName(written, in.REX != 0)
	}
	switch kept := in.keptBits(); {
	case !in.SelfAssigns():
		return fmt.Sprintf("is %s that changes %s", name, target)
	case kept != 0:
		return fmt.Sprintf("is %s of %s to itself, which clears the top half of %s",
			name, registerName(written, kept), registerName(written, 2*kept))
	}
	return fmt.Sprintf("is %s of %s to itself, with no effect", name, target)
}

var wordRegisters = [8]string{"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"}

func registerName(number, bits int) string {
	if number >= 8 {
		return fmt.Sprint("R", number) + map[int]string{8: "B", 16: "W", 32: "D"}[bits]
	}
	return map[int]string{32: "E", 64: "R"}[bits] + wordRegisters[number]
}

func byteRegisterName(number int, hasREX bool) string {
	switch {
	case number >= 8:
		return registerName(number, 8)
	case number >= 4 && !hasREX:
		return wordRegisters[number-4][:1] + "H"
	}
	return strings.TrimSuffix(wordRegisters[number], "X") + "L"
}

// HintName names a hint to which some CPU gives a meaning. It is "" for a
// reserved hint and for any other class. The assignments are those of XED's
// data files (github.com/intelxed/xed, datafiles/).
func (in *Inst) HintName() string {
	if in.Class != oracle.Hint {
		return ""
	}
	memory, reg := in.ModRM < 0xc0, in.ModRM>>3&7
	selectors := in.Prefixes & (OperandSize | Rep | RepNE)
	rep := selectors&Rep != 0
	switch op := in.Opcode; {
	case op == 0x90:
		return "PAUSE"
	case op == 0x0d && memory, op == 0x18 && memory && reg != 5:
		return "a prefetch"
	case op == 0x1a && (memory || selectors != 0), op == 0x1b && (memory || selectors != 0 && !rep):
		return "an MPX instruction"
	case op == 0x1c && memory && reg == 0 && selectors == 0:
		return "CLDEMOTE"
	case op != 0x1e || !rep:
		return ""
	case in.ModRM == 0xfa:
		return "ENDBR64"
	case in.ModRM == 0xfb:
		return "ENDBR32"
	case !memory && reg == 1:
		return "RDSSP"
	case in.ModRM == 0xf8 && in.REX&rexW != 0:
		return "IBHF"
	}
	return ""
}
