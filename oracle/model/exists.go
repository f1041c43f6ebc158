package model

import (
	_ "embed" // the list of opcodes
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
)

// Decode sizes an opcode by its neighbours in the map, which lets a reader of binaries step over an
// extension newer than the model. Nobody can be held to such a guess, so this file says which opcodes exist.

//go:embed opcodes.txt
var opcodeList string

// An opcodeSpace is the 256 opcodes of one map, after one selecting prefix.
type opcodeSpace [256]operandSet

// An operandSet has a bit for each ModRM.reg that takes memory, and above those one for each that takes a register.
type operandSet uint16

// selectorNames are in the order of the two bits by which VEX, EVEX and XOP spell the selecting prefix.
var selectorNames = []string{"-", "66", "f3", "f2"}

// existing is by encoding, map and selecting prefix.
var existing = sync.OnceValue(func() (spaces *[XOP + 1][32][4]*opcodeSpace) {
	spaces = new([XOP + 1][32][4]*opcodeSpace)
	for line := range strings.Lines(opcodeList) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		number, _ := strconv.Atoi(fields[1])
		space := &spaces[slices.Index(encodingNames, fields[0])][number][slices.Index(selectorNames, fields[2])]
		if *space == nil {
			*space = new(opcodeSpace)
		}
		for _, run := range fields[5:] {
			first, _ := strconv.ParseUint(run[:2], 16, 8)
			last, _ := strconv.ParseUint(run[len(run)-2:], 16, 8)
			for opcode := first; opcode <= last; opcode++ {
				(*space)[opcode] = regsOf(fields[3]) | regsOf(fields[4])<<8
			}
		}
	}
	return spaces
})

func regsOf(digits string) (regs operandSet) {
	for _, digit := range strings.TrimPrefix(digits, "-") {
		regs |= 1 << (digit - '0')
	}
	return regs
}

// Exists reports whether some CPU has the instruction's opcode, with these prefixes and this
// kind of operand. Code is what was decoded. It is true of all the padding family, and of code that
// ends before its opcode, unless in a VEX, EVEX or XOP prefix. Fields that do not bear on the length, such as VEX.L, are not looked at.
func (in *Inst) Exists(code []byte) bool {
	switch {
	case in.ModRMAt == 0:
		return in.Encoding == Legacy
	case in.Flaw == IllegalREX2, in.Family() != Outside:
		return true
	case in.Flaw == UnknownOpcode:
		return false
	case in.HasPrefixThatVEXForbids(), in.Prefixes&Lock != 0 && !in.takesLock() && (in.HasModRM() || in.Flaw != CutOff):
		return false
	}
	space := existing()[in.Encoding][in.Map][in.selectorBits(code)]
	switch {
	case space == nil:
		return false
	case !in.HasModRM():
		return space[in.Opcode] != 0
	case in.ModRM >= 0xc0:
		return space[in.Opcode]>>8>>(in.ModRM>>3&7)&1 != 0
	}
	return space[in.Opcode]>>(in.ModRM>>3&7)&1 != 0
}

// Verdict is the instruction's Result, except that it abstains on an opcode that does not exist. Code is what was decoded.
func (in *Inst) Verdict(code []byte) oracle.Result {
	if in.Status != oracle.Accepted && !in.Exists(code) {
		return oracle.Result{Class: oracle.Invalid}
	}
	return in.Result
}

// HasPrefixThatVEXForbids reports a 66, F2, F3, LOCK or REX before VEX, EVEX or XOP, which faults.
func (in *Inst) HasPrefixThatVEXForbids() bool {
	return in.Encoding != Legacy && in.Prefixes&(OperandSize|Rep|RepNE|Lock|ActiveREX) != 0
}

// selectorBits is the index in selectorNames of the prefix that chooses among the instructions of one opcode.
func (in *Inst) selectorBits(code []byte) int {
	switch {
	case in.Encoding == Legacy:
		return slices.Index([]Prefixes{0, OperandSize, Rep, RepNE}, in.selector())
	case code[in.OpcodeAt] == 0xc5:
		return int(code[in.OpcodeAt+1] & 3)
	}
	return int(code[in.OpcodeAt+2] & 3)
}

// takesLock is true of the instructions that read and then write memory, as Intel's manual lists them under LOCK.
func (in *Inst) takesLock() bool {
	op, reg := in.Opcode, in.ModRM>>3&7
	switch {
	case in.Map > 1, in.ModRM >= 0xc0:
		return false
	case in.Map == 1:
		return op == 0xab || op == 0xb3 || op == 0xbb || op == 0xba && reg >= 5 || // BTS, BTR, BTC
			op&0xfe == 0xb0 || op == 0xc7 && reg == 1 || op&0xfe == 0xc0 // CMPXCHG, XADD
	}
	return op < 0x38 && op&6 == 0 || op&0xfc == 0x80 && reg != 7 || op&0xfe == 0x86 || // arithmetic, XCHG
		op&0xfe == 0xf6 && reg&6 == 2 || op&0xfe == 0xfe && reg < 2 // NOT, NEG, INC, DEC
}
