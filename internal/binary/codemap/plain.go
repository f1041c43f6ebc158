package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An outline is an instruction in one byte: its length, its Passage, and on top whether it is a direct jump or call.
type outline uint8

func outlineOf(in *model.Inst, direct bool) outline {
	o := outline(in.Length) | outline(PassageOf(in))<<4
	if direct {
		o |= 1 << 7
	}
	return o
}

func (o outline) length() int      { return int(o & 15) }
func (o outline) passage() Passage { return Passage(o >> 4 & 3) }
func (o outline) isDirect() bool   { return o>>7 != 0 }

// longestPlain is the length of REX, opcode, ModRM, SIB, displacement and constant.
const longestPlain = 12

// plainKey is REX.W, the opcode and the next byte. It takes apart 4 bytes, without a branch that would be hard to predict.
func plainKey(code []byte, mode oracle.Mode) (key, rexLength uint32) {
	head := binary.LittleEndian.Uint32(code)
	hasREX := uint32(int32((head&0xf0^(0x140-uint32(mode>>6)<<8))-1) >> 31) // all ones for 4x in 64-bit mode
	bare, afterREX := head&0xffff, head>>8&0xffff|head&8<<13
	return bare ^ (bare^afterREX)&hasREX, hasREX & 1
}

// skipPlain reads on from at for as long as the instructions are remembered. Five in six are:
// direct jumps and calls, and those that are of no interest but for their length.
// Whether one is a branch is hard to predict, so each is noted as an exit, and only a branch is kept.
func (f *finder) skipPlain(m *Map, at, limit int) int {
	code, starts, mode, exits := m.Code, m.starts, m.Mode, f.exits
	for at >= 4 && at+longestPlain <= len(code) {
		key, rexLength := plainKey(code[at:at+4], mode)
		o := f.plain[key]
		end := at + int(rexLength) + o.length()
		if o == 0 || end > limit {
			break
		}
		distance := int32(binary.LittleEndian.Uint32(code[end-4 : end]))
		if distance == loaderAddend {
			break
		}
		if o.length() == 2 {
			distance >>= 24
		}
		starts.set(at)
		exits = append(exits, exit{end, distance, o + outline(rexLength)})[:len(exits)+int(o>>7)]
		at = end
	}
	f.exits = exits
	return at
}

// learn remembers an instruction if every one with its key has its length and is as plain.
func (f *finder) learn(in *model.Inst, code []byte) {
	if len(code) < longestPlain || in.Prefixes&^model.ActiveREX != 0 || in.Encoding != model.Legacy {
		return
	}
	mod, reg, rm := in.ModRM>>6, in.ModRM>>3&7, in.ModRM&7
	t := traitsOf(in)
	isPlain, direct := t&^common == 0, t&mayLeave != 0 && IsDirect(in.Flow())
	switch {
	case direct:
		isPlain = t&odd == 0 && in.Mode != oracle.Mode16 && !f.hasRelocations
	case in.Map != 0, mod == 0 && rm == 4: // a byte past the key decides the length
		return
	case in.Opcode >= 0x86 && in.Opcode <= 0x8b:
		isPlain = mod != 3 || reg != rm
	case in.Opcode == 0x8d:
		isPlain = in.Mode != oracle.Mode16 && reg != rm && rm != 4
	}
	if key, rexLength := plainKey(code, in.Mode); isPlain {
		f.plain[key] = outlineOf(in, direct) - outline(rexLength)
	}
}
