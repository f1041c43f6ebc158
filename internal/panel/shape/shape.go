// Package shape reduces an encoding to the few features on which decoders go
// wrong, so that millions of encodings fall into a few thousand shapes.
package shape

import (
	"fmt"
	"math/bits"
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

// Shape spells the key out.
func (k Key) Shape() Shape {
	return Shape{Traits(k), oracle.Mode(k >> 16), model.Flaw(k >> 24), model.Encoding(k >> 56), uint8(k >> 32), byte(k >> 40), byte(k >> 48)}
}

// Traits is a set of features of the prefixes: model.Prefixes, then the bits of REX, then the two below.
type Traits uint16

const (
	rexShift        = 10
	repeated Traits = 1 << (rexShift + 4) // more prefixes than kinds of them
	rexW     Traits = 8 << rexShift
	b4              = repeated << 1
)

// traitTable is in the order of the bits.
var traitTable = []struct{ name, phrase, bytes string }{
	{"66", "66", "\x66"},
	{"67", "67", "\x67"},
	{"segment", "a segment prefix", "\x2e"},
	{"lock", "LOCK", "\xf0"},
	{"f2", "F2", "\xf2"},
	{"f3", "F3", "\xf3"},
	{"f2+f3", "both F2 and F3", ""},
	{"rex", "a REX", ""},
	{"stale-rex", "a REX before another prefix", ""},
	{"rex2", "a REX2", ""},
	{"rex.b", "REX.B", ""},
	{"rex.x", "REX.X", ""},
	{"rex.r", "REX.R", ""},
	{"rex.w", "REX.W", ""},
	{"repeated", "a repeated prefix", ""},
	{"b4", "APX's B4", ""},
}

// UnmarshalText reads names separated by spaces, as in "f3 rex.w".
func (t *Traits) UnmarshalText(text []byte) error {
	*t = 0
next:
	for name := range strings.FieldsSeq(string(text)) {
		for bit, trait := range traitTable {
			if strings.EqualFold(name, trait.name) {
				*t |= 1 << bit
				continue next
			}
		}
		return fmt.Errorf("unknown prefix trait %q", name)
	}
	return nil
}

// String names the traits for a sentence, as in "F3 and REX.W".
func (t Traits) String() string {
	var phrases []string
	for bit, trait := range traitTable {
		if t>>bit&1 != 0 {
			phrases = append(phrases, trait.phrase)
		}
	}
	return strings.Join(phrases, " and ")
}

// Keeping lists the shapes that have just count of the traits of s, in a fixed order.
func (s Shape) Keeping(count int) (shapes []Shape) {
	all := s.Traits
	for s.Traits = 0; ; s.Traits = (s.Traits - all) & all {
		if bits.OnesCount16(uint16(s.Traits)) == count {
			shapes = append(shapes, s)
		}
		if s.Traits == all {
			return shapes
		}
	}
}

// Instance builds the plainest encoding of a shape. It is empty for VEX, EVEX
// and XOP, whose prefix holds more than a shape keeps.
func (s Shape) Instance() oracle.Input {
	if s.Encoding != model.Legacy {
		return oracle.Input{}
	}
	has := func(p model.Prefixes) bool { return s.Traits&Traits(p) != 0 }
	code := make([]byte, 0, 32)
	if has(model.StaleREX) {
		code = append(code, 0x48)
		if s.Traits == Traits(model.StaleREX) {
			code = append(code, 0x2e)
		}
	}
	if has(model.OverruledRep) && has(model.RepNE) {
		code = append(code, 0xf3)
	} else if has(model.OverruledRep) {
		code = append(code, 0xf2, 0xf3)
	}
	for bit, trait := range traitTable {
		if s.Traits>>bit&1 != 0 {
			code = append(code, trait.bytes...)
		}
	}
	if s.Traits&repeated != 0 {
		if code = append(code, code...); len(code) == 0 {
			code = append(code, 0x2e, 0x2e)
		}
	}
	switch rex := byte(s.Traits >> rexShift & 0x0f); {
	case has(model.REX2) || s.Traits&b4 != 0:
		code = append(code, 0xd5, s.Map<<7|byte(s.Traits/b4)<<4|rex, s.Opcode)
	case rex != 0 || has(model.ActiveREX):
		code = s.AppendOpcode(append(code, 0x40|rex))
	default:
		code = s.AppendOpcode(code)
	}
	if code = append(code, s.ModRM); s.LacksBase() {
		code = append(code, 0x25)
	}
	return oracle.NewInput(code[:oracle.MaxLength])
}

// AppendOpcode appends the escape bytes and the opcode, as a legacy encoding has them.
func (s Shape) AppendOpcode(code []byte) []byte {
	return append(append(code, [...]string{"", "\x0f", "\x0f\x38", "\x0f\x3a"}[s.Map&3]...), s.Opcode)
}

// Family tells which part of the padding family the shape is in.
func (s Shape) Family() model.Family {
	inst := model.Inst{Encoding: s.Encoding, Map: s.Map, Opcode: s.Opcode, ModRM: s.ModRM}
	return inst.Family()
}

// HintName is that of the shape's encodings.
func (s Shape) HintName() string {
	s.Traits &= Traits(model.OperandSize|model.Rep|model.RepNE) | rexW // the rest select no hint
	input := s.Instance()
	inst := model.Decode(input.Code(), s.Mode)
	return inst.HintName()
}

// LacksBase reports a SIB byte that names no base. Only shapes with B4 keep that, which could be taken to name one.
func (s Shape) LacksBase() bool { return s.ModRM&0xc7 == 4 }
