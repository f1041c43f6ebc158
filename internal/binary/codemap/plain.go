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
	hasREX := uint32(int32((head&0xf0^(0x140-uint32(mode>>6)<<8))-1) >> 31) // all ones for 4x in 64-bit mode
	bare, afterREX := head&0xffff, head>>8&0xffff|head&8<<13
	return bare ^ (bare^afterREX)&hasREX, hasREX & 1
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
		at += int(rexLength) + int(length)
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

// plainBranches is the like for direct jumps and calls that have no prefix,
// which are half of the rest. It is indexed by opcode, plus 256 after 0F.
type plainBranches [512]plainBranch

type plainBranch struct {
	length  uint8 // 0 until one is met
	passage Passage
}

func branchKey(code []byte) int {
	if code[0] == 0x0f {
		return 256 + int(code[1])
	}
	return int(code[0])
}

// learn remembers a direct jump or call, unless its size or reach depends on more than its opcode.
func (p *plainBranches) learn(in *model.Inst, code []byte) {
	if in.Prefixes == 0 && in.Mode != oracle.Mode16 && traitsOf(in)&odd == 0 {
		p[branchKey(code)] = plainBranch{in.Length, PassageOf(in)}
	}
}

// distance reads the displacement of a branch.
func (b plainBranch) distance(code []byte) int32 {
	if b.length == 2 {
		return int32(int8(code[1]))
	}
	return int32(binary.LittleEndian.Uint32(code[b.length-4:]))
}
