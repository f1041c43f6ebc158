// Package shape reduces an encoding to the few features by which known divergences
// are described, so that millions of encodings fall into a few thousand shapes.
package shape

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Shape is an encoding without its addresses, its constants, and the order
// and number of its prefixes.
type Shape struct {
	Traits   Traits
	Mode     oracle.Mode
	Flaw     model.Flaw
	Encoding model.Encoding
	Map      uint8
	Opcode   byte
	ModRM    byte // mod is 0 or 3; rm is 0, except in the register forms of 0F 1E, where it is an opcode, and as in LacksBase
}

// Of gives the shape of an instruction.
func Of(inst *model.Inst) Shape { return KeyOf(inst).Shape() }

// A Key is a shape in 60 bits, for hot loops.
type Key uint64

// KeyOf gives the key of an instruction's shape.
func KeyOf(inst *model.Inst) Key {
	modrm := inst.ModRM & 0x38
	if inst.ModRM >= 0xc0 {
		if modrm |= 0xc0; inst.Opcode == 0x1e {
			modrm = inst.ModRM
		}
	}
	traits := Traits(inst.Prefixes) | Traits(inst.REX&0x0f)<<rexShift
	if inst.REX2&0x10 != 0 {
		if traits |= b4; inst.ModRM&0xc7 == 4 && inst.SIB&7 == 5 {
			modrm |= 4
		}
	}
	if secondOfREX2 := int(min(inst.Prefixes&model.REX2, 1)); int(inst.OpcodeAt)-secondOfREX2 > bits.OnesCount16(uint16(inst.Prefixes)) {
		traits |= repeated
	}
	return Key(traits) | Key(inst.Mode)<<16 | Key(inst.Flaw)<<24 | Key(inst.Map)<<32 | Key(inst.Opcode)<<40 |
		Key(modrm)<<48 | Key(inst.Encoding)<<56
}

// WithoutTraits is the key of the same opcode and operand with no prefix.
func (k Key) WithoutTraits() Key { return k &^ 0xffff }

// Shape spells the key out.
func (k Key) Shape() Shape {
	return Shape{Traits(k), oracle.Mode(k >> 16), model.Flaw(k >> 24), model.Encoding(k >> 56), uint8(k >> 32), byte(k >> 40), byte(k >> 48)}
}

// Traits is a set of features of the prefixes: model.Prefixes, then the bits of REX, then the two below.
type Traits uint16

const (
	rexShift        = 10
	repeated Traits = 1 << (rexShift + 4) // more prefixes than kinds of them
	b4              = repeated << 1
)

// traitNames are in the order of the bits.
var traitNames = strings.Fields("66 67 segment lock f2 f3 f2+f3 rex stale-rex rex2 rex.b rex.x rex.r rex.w repeated b4")

// UnmarshalText reads names separated by spaces, as in "f3 rex.w".
func (t *Traits) UnmarshalText(text []byte) error {
	*t = 0
	for name := range strings.FieldsSeq(string(text)) {
		bit := slices.Index(traitNames, strings.ToLower(name))
		if bit < 0 {
			return fmt.Errorf("unknown prefix trait %q", name)
		}
		*t |= 1 << bit
	}
	return nil
}

// AppendOpcode appends the escape bytes and the opcode, as a legacy encoding has them.
func (s Shape) AppendOpcode(code []byte) []byte {
	return append(append(code, [...]string{"", "\x0f", "\x0f\x38", "\x0f\x3a"}[s.Map&3]...), s.Opcode)
}

// LacksBase reports a SIB byte that names no base. Only shapes with B4 keep that, which could be taken to name one.
func (s Shape) LacksBase() bool { return s.ModRM&0xc7 == 4 }
