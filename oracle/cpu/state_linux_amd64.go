package cpu

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/nopdiff/nopdiff/oracle"
)

// registers are R8..R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX and RSP.
type registers [16]uint64

// A state is what a candidate starts from.
type state struct {
	regs  registers
	flags uint64
}

const (
	fixedFlags  = 0x202   // IF, and the bit that is always set
	statusFlags = 0xcd5   // OF, DF, SF, ZF, AF, PF and CF
	trapFlag    = 0x100   // single-step
	resumeFlag  = 0x10000 // exceptions set it in the flags that they save
)

// draws are the states in which every candidate runs. The tests prove of this
// seed that no MOV, XCHG or LEA with an effect leaves both unchanged.
var draws = func() [2]state {
	random := rand.New(rand.NewPCG(1, 0))
	return [2]state{
		{drawRegisters(random), fixedFlags},
		{drawRegisters(random), fixedFlags | statusFlags},
	}
}()

// drawRegisters makes all 128 bytes different, and none zero.
func drawRegisters(random *rand.Rand) (regs registers) {
	var bytes []byte
	for _, b := range random.Perm(255) {
		bytes = append(bytes, byte(b+1))
	}
	for i := range regs {
		regs[i] = binary.LittleEndian.Uint64(bytes[8*i:])
	}
	return regs
}

// addressable is a state whose addresses are canonical but unmapped. Here an
// access to memory is a page fault, where the draws give the same exception as
// an instruction that is too long.
var addressable = state{flags: fixedFlags}

// changes compares the state after an instruction with the one before.
func (s *state) changes(after *context, mode oracle.Mode) (effect oracle.Effect) {
	first, width := 0, ^uint64(0)
	if mode != oracle.Mode64 {
		first, width = 8, 1<<32-1
	}
	for i := first; i < len(s.regs); i++ {
		if (s.regs[i]^after.regs[i])&width != 0 {
			effect |= oracle.ChangesRegisters
		}
	}
	if (s.flags^after.flags)&^(trapFlag|resumeFlag) != 0 {
		effect |= oracle.ChangesFlags
	}
	return effect
}
