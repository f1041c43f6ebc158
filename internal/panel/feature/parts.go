package feature

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

const (
	lock        = 0xf0
	inertPrefix = 0x2e // CS, which changes no length and no effect
	rexW        = 0x08
)

// Parts are a whole instruction taken apart, so that one part can change while the others stay.
type parts struct {
	mode       oracle.Mode
	prefixes   []byte
	opcode     []byte // with its escapes, or its REX2, VEX, EVEX or XOP
	hasModRM   bool
	modrm, sib byte
	disp, imm  int64 // the distance of a jump is an immediate

	// Tail is what follows the instruction. If padded, zeros up to 15 bytes do.
	tail   []byte
	padded bool
}

// measure decodes an instruction and finds its end, even if it faults. The end is 0 if there is none.
func measure(code []byte, mode oracle.Mode) (inst model.Inst, end int) {
	inst.Decode(code, mode)
	switch inst.Flaw {
	case model.IllegalLock:
		unlocked := oracle.NewInput(code)
		for i := range prefixesEnd(&inst) {
			if code[i] == lock {
				unlocked.Bytes[i] = inertPrefix
			}
		}
		plain, end := measure(unlocked.Code(), mode)
		if _, second := plain.Answers(); end == 0 { // Only the CPUs that take 66 on a jump find it whole.
			end = int(second.Length)
		}
		return inst, end
	case model.NoAddress:
		return inst, int(inst.ImmAt)
	}
	return inst, int(inst.Length)
}

// prefixesEnd is where the prefixes end, and a REX2 or the opcode begins.
func prefixesEnd(inst *model.Inst) int {
	if inst.Prefixes&model.REX2 != 0 && inst.ModRMAt > 0 {
		return int(inst.OpcodeAt) - 2
	}
	return int(inst.OpcodeAt)
}

// split takes the first instruction of code apart, unless that is cut off, too long or unknown.
func split(code []byte, mode oracle.Mode) (p parts, inst model.Inst, whole bool) {
	inst, end := measure(code, mode)
	if end == 0 {
		return parts{}, inst, false
	}
	at, tail := prefixesEnd(&inst), code[end:]
	return parts{
		mode: mode, prefixes: code[:at], opcode: code[at:inst.ModRMAt],
		hasModRM: inst.HasModRM(), modrm: inst.ModRM, sib: inst.SIB,
		disp: signed(code[inst.DispAt:inst.ImmAt]), imm: signed(code[inst.ImmAt:end]),
		tail: tail, padded: len(code) == oracle.MaxLength && !slices.ContainsFunc(tail, func(b byte) bool { return b != 0 }),
	}, inst, true
}

func signed(field []byte) (value int64) {
	for i, b := range slices.Backward(field) {
		if i == len(field)-1 {
			value = int64(int8(b))
		} else {
			value = value<<8 | int64(b)
		}
	}
	return value
}

func putSigned(field []byte, value int64) {
	for i := range field {
		field[i] = byte(value >> (8 * i))
	}
}

// join puts the parts together. The displacement and the immediate take the sizes that the other parts now give them.
// The result is empty if the parts make no whole instruction.
func (p parts) join() oracle.Input {
	var in oracle.Input
	code := append(append(in.Bytes[:0], p.prefixes...), p.opcode...)
	if p.hasModRM {
		code = append(code, p.modrm, p.sib)
	}
	inst, end := measure(in.Bytes[:], p.mode)
	if end == 0 {
		return oracle.Input{}
	}
	clear(in.Bytes[inst.DispAt:max(len(code), int(inst.DispAt))])
	putSigned(in.Bytes[inst.DispAt:inst.ImmAt], p.disp)
	putSigned(in.Bytes[inst.ImmAt:end], p.imm)
	in.Len = oracle.MaxLength
	if !p.padded {
		in.Len = uint8(end + copy(in.Bytes[end:], p.tail))
	}
	return in
}

func (p parts) withPrefixes(prefixes ...byte) parts {
	p.prefixes = prefixes
	return p
}

// withOperand keeps the reg of the ModRM, which may be part of the opcode.
func (p parts) withOperand(modrm, sib byte) parts {
	p.modrm, p.sib = p.modrm&0x38|modrm&0xc7, sib
	return p
}

func (p parts) withoutValues() parts {
	p.disp, p.imm, p.padded = 0, 0, true
	return p
}

// on90 keeps only the prefixes and the tail.
func (p parts) on90() parts {
	return parts{mode: p.mode, prefixes: p.prefixes, opcode: []byte{0x90}, tail: p.tail, padded: p.padded}
}

// onCommonOpcode keeps all but the opcode, and takes that of a NOP or, without a ModRM, of a jump.
func (p parts) onCommonOpcode() parts {
	p.opcode = []byte{0xe9}
	if p.hasModRM {
		p.opcode = []byte{0x0f, 0x1f}
	}
	return p
}

func (p parts) hasRegisterOperand() bool { return p.hasModRM && p.modrm >= 0xc0 }

// isREX is for a byte that is known to be a prefix.
func isREX(prefix byte) bool { return prefix&0xf0 == 0x40 }
