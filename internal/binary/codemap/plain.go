package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// plainLengths remembers what the model said of instructions that are of no
// interest but for their length, which two in three are. It is indexed by
// REX.W, opcode and the next byte, and holds the length without the REX, or 0.
type plainLengths [2 << 16]uint8

// longestPlain is the length of REX, opcode, ModRM, SIB, displacement and constant.
const longestPlain = 12

// plainKey takes apart at least 4 bytes, without a branch that would be hard to predict.
func plainKey(code []byte, mode oracle.Mode) (key, rexLength uint32) {
	head := binary.LittleEndian.Uint32(code)
	rexLength = ((head&0xf0 ^ 0x40) - 1) >> 31 & uint32(mode>>6) // 1 for 4x in 64-bit mode
	return (head>>(8*rexLength&8))&0xffff | (head>>3&rexLength&1)<<16, rexLength
}

// skip marks the starts of remembered instructions from at on, and returns where it meets another.
func (p *plainLengths) skip(m *Map, code []byte, at int) int {
	starts, mode := m.starts, m.Mode
	for at+longestPlain <= len(code) {
		key, rexLength := plainKey(code[at:at+4], mode)
		length := uint32(p[key])
		if length == 0 {
			break
		}
		starts.set(at)
		at += int(length + rexLength)
	}
	return at
}

// learn remembers an instruction if every one with its key has its length and is as plain.
func (p *plainLengths) learn(in *model.Inst, code []byte) {
	if len(code) < longestPlain || in.Prefixes&^model.ActiveREX != 0 || in.Map != 0 || in.Encoding != model.Legacy {
		return
	}
	mod, reg, rm := in.ModRM>>6, in.ModRM>>3&7, in.ModRM&7
	plain := traitsOf(in)&^common == 0
	switch {
	case mod == 0 && rm == 4: // the SIB byte decides whether there is a displacement
		return
	case in.Opcode >= 0x86 && in.Opcode <= 0x8b:
		plain = mod != 3 || reg != rm
	case in.Opcode == 0x8d:
		plain = in.Mode != oracle.Mode16 && reg != rm && rm != 4
	}
	if key, rexLength := plainKey(code, in.Mode); plain {
		p[key] = in.Length - uint8(rexLength)
	}
}
