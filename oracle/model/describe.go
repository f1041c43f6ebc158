package model

import (
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// Describe says in plain words what the instruction does, to follow its bytes
// in a sentence: "is a LEA of ESI to itself, which clears the top half of RSI".
func (in *Inst) Describe() string {
	words := in.describeFirstAnswer()
	switch {
	case in.Flaw == UnknownOpcode && in.NeedsAPX():
		return "faults on a CPU without APX"
	case in.Effect&oracle.Varies == 0, in.Family() == DirectJump && in.Flaw == Sound:
		return words
	case in.Prefixes&REX2 != 0:
		return words + "; without APX it faults"
	case in.Family() == OneByteNop:
		return "is PAUSE on Intel, but an exchange with R8 on AMD"
	}
	second := in.Records()[1]
	return fmt.Sprintf("%s; on %s it %s", words, second.CPUs, second.Does)
}

func (in *Inst) describeFirstAnswer() string {
	if in.Flaw != Sound {
		return [...]string{
			CutOff:        "is cut off: the instruction needs more bytes",
			TooLong:       "is longer than 15 bytes, which faults",
			IllegalLock:   "has a LOCK prefix that it does not take, which faults",
			NoAddress:     "is a LEA with a register in place of an address, which faults",
			UnknownOpcode: fmt.Sprintf("is no instruction in %d-bit mode", in.Mode),
			IllegalREX2:   "has a REX2 prefix where APX allows none, which faults",
		}[in.Flaw]
	}
	switch {
	case in.Class == oracle.Nop:
		return "is a NOP"
	case in.Class == oracle.Hint && in.HintName() != "":
		return "is " + in.HintName() + ", a hint"
	case in.Class == oracle.Hint:
		return "is a reserved hint, to which a CPU may give a meaning"
	case in.Class == oracle.Trap:
		return "is " + map[byte]string{0xf4: "HLT", 0xcc: "INT3", 0x0b: "UD2"}[in.Opcode] + ", which traps"
	}
	switch in.Family() {
	case OneByteNop:
		bits, cause := in.OperandBits(), "REX.B"
		if in.Prefixes&REX2 != 0 {
			cause = "REX2"
		}
		return fmt.Sprintf("exchanges %s with %s, because of %s", registerName(0, bits), registerName(in.extend(0, rexB), bits), cause)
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
