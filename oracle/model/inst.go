package model

import "github.com/nopdiff/nopdiff/oracle"

// An Inst is the first instruction of some bytes, taken apart. Where the bytes
// end or go wrong early, the later fields are zero.
type Inst struct {
	oracle.Result
	Disp     int32 // of the memory operand, or of a direct jump or call
	Prefixes Prefixes
	Mode     oracle.Mode
	Flaw     Flaw
	Encoding Encoding
	Map      uint8 // 0 for one-byte opcodes, 1 for 0F, 2 for 0F 38, 3 for 0F 3A, or the map that VEX, EVEX or XOP names
	Opcode   byte
	ModRM    byte
	SIB      byte
	REX      byte // the one directly before the opcode, or 0; of a REX2, the REX with the same four low bits
	REX2     byte // what follows D5; of an EVEX prefix, just its B4, in the same place

	// Each part ends where the next begins, so an absent part is empty.
	// Prefixes come first, and the immediate ends at Length.
	OpcodeAt, ModRMAt, SIBAt, DispAt, ImmAt uint8
}

// Prefixes is the set of prefixes before an opcode.
type Prefixes uint16

// The prefixes.
const (
	OperandSize  Prefixes = 1 << iota // 66
	AddressSize                       // 67
	Segment                           // 26, 2E, 36, 3E, 64 or 65
	Lock                              // F0
	RepNE                             // F2, the last of any F2 and F3
	Rep                               // F3, the last of any F2 and F3
	OverruledRep                      // both F2 and F3: the earlier has no effect
	ActiveREX                         // a REX directly before the opcode
	StaleREX                          // a REX before another prefix: it only adds to the length
	REX2                              // APX's D5 and the byte after it, which stands in for both a REX and 0F
)

// Encoding is the scheme by which an instruction names its opcode.
type Encoding uint8

// The encodings. 3DNow! is Legacy 0F 0F with its opcode as an immediate.
const (
	Legacy Encoding = iota
	VEX
	EVEX
	XOP
)

var encodingNames = []string{"legacy", "VEX", "EVEX", "XOP"}

func (e Encoding) String() string { return encodingNames[e] }

// A Flaw is why some bytes are no instruction.
type Flaw uint8

// The flaws.
const (
	Sound         Flaw = iota
	CutOff             // the bytes end first
	TooLong            // over 15 bytes
	IllegalLock        // LOCK on an instruction that does not take it
	NoAddress          // LEA of a register
	UnknownOpcode      // nothing is assigned here; the model abstains, since a later CPU may differ
	IllegalREX2        // after a REX, or before a prefix, an escape or an opcode that does not take it
)

const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// HasModRM reports whether the instruction has a ModRM byte.
func (in *Inst) HasModRM() bool { return in.SIBAt > in.ModRMAt }

// Is reports whether the instruction has this opcode in this legacy map.
func (in *Inst) Is(opcodeMap uint8, opcode byte) bool {
	return in.Encoding == Legacy && in.Map == opcodeMap && in.Opcode == opcode && in.ModRMAt > 0
}

// OperandBits is the size that mode and prefixes give to an operand that is not a byte.
func (in *Inst) OperandBits() int {
	switch {
	case in.REX&rexW != 0:
		return 64
	case (in.Mode == oracle.Mode16) != (in.Prefixes&OperandSize != 0):
		return 16
	}
	return 32
}

// AddressBits is the size in which the instruction computes an address.
func (in *Inst) AddressBits() int {
	switch {
	case in.Prefixes&AddressSize == 0:
		return int(in.Mode)
	case in.Mode == oracle.Mode32:
		return 16
	}
	return 32
}

// AddressesStack reports whether the ModRM names memory with BP or SP as its base, so that the segment is SS by default.
func (in *Inst) AddressesStack() bool {
	const sp, bp = 4, 5
	mod, base := in.ModRM>>6, in.ModRM&7
	switch {
	case !in.HasModRM(), mod == 3:
		return false
	case in.AddressBits() == 16:
		return base == 2 || base == 3 || base == 6 && mod != 0
	case base == sp:
		base = in.SIB & 7
	}
	return in.extend(base, rexB) == sp || in.extend(base, rexB) == bp && mod != 0
}

// Flow is how an instruction passes control on.
type Flow uint8

// The kinds of flow. For Jump, Branch and Call the target is Length+Disp from the first byte.
const (
	Straight Flow = iota
	Jump
	Branch // conditional, including LOOP and JCXZ
	Call
	IndirectJump // including far jumps and APX's JMPABS
	IndirectCall // including far calls
	Return
)

// Flow tells how the instruction passes control on.
func (in *Inst) Flow() Flow {
	if in.Encoding != Legacy || in.Length == 0 || in.Map > 1 {
		return Straight
	}
	op, reg := in.Opcode, in.ModRM>>3&7
	switch {
	case in.Map == 1:
		if op&0xf0 == 0x80 {
			return Branch
		}
	case op&0xf0 == 0x70, op&0xfc == 0xe0:
		return Branch
	case op == 0xeb, op == 0xe9:
		return Jump
	case op == 0xe8:
		return Call
	case op == 0xc2, op == 0xc3, op == 0xca, op == 0xcb, op == 0xcf:
		return Return
	case op == 0xea, op == jumpAbs && in.Prefixes&REX2 != 0, op == 0xff && (reg == 4 || reg == 5):
		return IndirectJump
	case op == 0x9a, op == 0xff && (reg == 2 || reg == 3):
		return IndirectCall
	}
	return Straight
}
