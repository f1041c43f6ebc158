package trial

import (
	"encoding/binary"
	"math/rand/v2"
)

// Registers are R8..R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX and RSP.
type Registers [16]uint64

// A State is what a candidate starts from.
type State struct {
	Regs  Registers
	Flags uint64
}

// Parts of the flags register.
const (
	FixedFlags  = 0x202 // IF, and the bit that is always set
	StatusFlags = 0xcd5 // OF, DF, SF, ZF, AF, PF and CF
)

// Draws are the states in which every candidate runs. The tests prove of this
// seed that no MOV, XCHG or LEA with an effect leaves both unchanged.
var Draws = func() [2]State {
	random := rand.New(rand.NewPCG(1, 0))
	return [2]State{
		{drawRegisters(random), FixedFlags},
		{drawRegisters(random), FixedFlags | StatusFlags},
	}
}()

// drawRegisters makes all 128 bytes different, and none zero.
func drawRegisters(random *rand.Rand) (regs Registers) {
	var bytes []byte
	for _, b := range random.Perm(255) {
		bytes = append(bytes, byte(b+1))
	}
	for i := range regs {
		regs[i] = binary.LittleEndian.Uint64(bytes[8*i:])
	}
	return regs
}
