package link

import (
	"slices"
	"strconv"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Register is a general register, by its number in an instruction.
type Register uint8

// Registers are A, B and C of a sequence. Those that its form does not use are zero.
type Registers [3]Register

const (
	rax Register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r15 Register = 15

	registerCount = 32
)

// Name is the name of the register at the width of a mode.
func (r Register) Name(width oracle.Mode) string {
	if r >= 8 {
		name := "r" + strconv.Itoa(int(r))
		if width == oracle.Mode32 {
			name += "d"
		}
		return name
	}
	name := [...]string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"}[r]
	if width == oracle.Mode32 {
		return "e" + name
	}
	return "r" + name
}

// firstRegisters lists the first n registers, without some.
func firstRegisters(n Register, without ...Register) (registers []Register) {
	for r := range n {
		if !slices.Contains(without, r) {
			registers = append(registers, r)
		}
	}
	return registers
}

func choices(each ...[]Register) [][]Register { return each }

// gotBases are the registers that may hold the address of the GOT in 32-bit code, the usual one first.
var gotBases = []Register{rbx, rcx, rdx, rbp, rsi, rdi, rax}
