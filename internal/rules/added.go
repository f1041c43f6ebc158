package rules

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// changedByPrefixes compares an instruction of a layout with what it was without the added prefixes.
func changedByPrefixes(s *step) *Violation {
	if s.span.Part.Unprefixed == nil {
		return nil
	}
	bare, code := s.span.Part.Unprefixed, s.Code[s.span.At:s.span.End]
	was, is := prefixed{model.Decode(bare, s.Image.Mode), bare}, prefixed{model.Decode(code, s.Image.Mode), code}
	changed := is.Prefixes ^ was.Prefixes
	var cause, why string
	switch harm := PrefixHarm(code, &is.Inst); {
	case harm != "" && (is.Flaw == model.TooLong || is.Encoding != model.Legacy):
		return &Violation{Cause: harm, Offset: s.span.At, Message: fmt.Sprintf("% X %s", code, harm)}
	case changed&model.Lock != 0:
		cause, why = "lock", "include LOCK"
	case is.REX != was.REX && was.REX != 0 && is.REX == 0:
		cause, why = "rex", "follow its REX, which the CPU then ignores"
	case (is.REX^was.REX)&was.usedREXBits() != 0, was.REX == 0 && is.REX != 0 && was.mayNameHighByte():
		cause, why = "rex", "change its REX"
	case changed&model.OperandSize != 0 && !was.ignoresOperandSize() && (is.REX&rexW == 0 || was.mayHaveMandatoryPrefix()):
		cause, why = "size", "change the size of its operands, or its opcode"
	case changed&model.AddressSize != 0 && (was.namesMemory() || was.isString() || was.isOneOf("\xe2\xe3")):
		cause, why = "address", "change the size of its address or its counter"
	case changed&(model.Rep|model.RepNE) != 0 && (is.Prefixes&model.RepNE != 0 || was.Flow() != model.Return):
		cause, why = "rep", "add or change a REP, which repeats it or makes it another instruction"
	case is.segment() != was.segment():
		cause, why = "segment", fmt.Sprintf("change its segment from %s to %s", was.segment(), is.segment())
	case is.isNotrack() && !was.isNotrack():
		cause, why = "notrack", "include 3E, which here is NOTRACK: it turns CET off for this branch"
	case was.isNotrack() && !is.isNotrack():
		cause, why = "notrack", "overrule its NOTRACK"
	default:
		return nil
	}
	return &Violation{Cause: cause, Offset: s.span.At, Message: fmt.Sprintf("the prefixes added in % X %s", code, why)}
}

// BranchHint notes padding that a CPU may read as a prediction.
var BranchHint = &Rule{Name: "branch-hint", Note: true, roles: []layout.Role{layout.Instruction},
	Doc: "A note: 2E or 3E, added to a conditional jump as padding, is a branch hint.",
	item: func(s *step) *Violation {
		if s.span.Part.Unprefixed == nil {
			return nil
		}
		if was := model.Decode(s.span.Part.Unprefixed, s.Image.Mode); was.Flow() != model.Branch {
			return nil
		}
		code := s.Code[s.span.At:s.span.End]
		if prefixes := code[:layout.CountPrefixes(code, s.Image.Mode)]; bytes.IndexByte(prefixes, 0x2e) < 0 && bytes.IndexByte(prefixes, 0x3e) < 0 {
			return nil
		}
		return whole("", "the prefixes added in % X are a branch hint", code)
	}}

// prefixed is an instruction and its bytes.
type prefixed struct {
	model.Inst
	code []byte
}

func (p *prefixed) isOneOf(opcodes string) bool {
	return p.Encoding == model.Legacy && p.Map == 0 && strings.IndexByte(opcodes, p.Opcode) >= 0
}

// ignoresOperandSize holds for the instructions on bytes or single flags, a load of a segment, and HLT and INT3.
func (p *prefixed) ignoresOperandSize() bool {
	return p.worksOnBytes() || p.isOneOf("\xf5\xf8\xf9\xfa\xfb\xfc\xfd\x8e\xf4\xcc")
}

// worksOnBytes knows the first map only.
func (p *prefixed) worksOnBytes() bool {
	return p.Encoding == model.Legacy && p.Map == 0 && (p.Opcode < 0x40 && p.Opcode&1 == 0 && p.Opcode&7 != 6 || p.Opcode&0xf8 == 0xb0) ||
		p.isOneOf("\x80\x84\x86\x88\x8a\xa0\xa2\xa4\xa6\xa8\xaa\xac\xae\xc0\xc6\xd0\xd2\xd7\xf6\xfe")
}

// mayHaveMandatoryPrefix reports whether 66 could make it another instruction. CMOVcc, Jcc, IMUL, MOVZX and MOVSX are safe.
func (p *prefixed) mayHaveMandatoryPrefix() bool {
	return p.Map > 1 || p.Map == 1 && p.Opcode&0xf0 != 0x40 && p.Opcode&0xf0 != 0x80 && p.Opcode != 0xaf && p.Opcode&0xf6 != 0xb6
}

// isGroup reports whether the reg field of ModRM is part of the opcode. It knows the first map only.
func (p *prefixed) isGroup() bool {
	return p.isOneOf("\x80\x81\x83\x8f\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3\xd8\xd9\xda\xdb\xdc\xdd\xde\xdf\xf6\xf7\xfe\xff")
}

// The bits of a REX.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW // overrides 66, which may therefore pad
)

// usedREXBits are those that the instruction may heed.
func (p *prefixed) usedREXBits() (bits byte) {
	if p.HasModRM() || p.Map == 0 && (p.Opcode&0xf0 == 0x50 || p.Opcode&0xf8 == 0x90 || p.Opcode&0xf0 == 0xb0) || p.Map == 1 && p.Opcode&0xf8 == 0xc8 {
		bits |= rexB
	}
	if p.DispAt > p.SIBAt {
		bits |= rexX
	}
	if p.HasModRM() && !p.isGroup() {
		bits |= rexR
	}
	if !p.ignoresOperandSize() && (!p.isAlwaysWide() || p.Prefixes&model.OperandSize != 0) {
		bits |= rexW
	}
	return bits
}

// isAlwaysWide holds for near branches, PUSH, POP and LEAVE, which have 64 bits without a REX.
func (p *prefixed) isAlwaysWide() bool {
	reg := p.ModRM >> 3 & 7
	return p.Map == 0 && (p.Opcode&0xf0 == 0x50 || p.Opcode&0xf0 == 0x70) || p.Map == 1 && p.Opcode&0xf0 == 0x80 ||
		p.isOneOf("\x68\x6a\x8f\xc2\xc3\xc9\xe8\xe9\xeb") || p.Is(0, 0xff) && (reg == 2 || reg == 4 || reg == 6)
}

// mayNameHighByte reports whether an empty REX could turn AH to BH into other registers.
func (p *prefixed) mayNameHighByte() bool {
	if !p.HasModRM() {
		return p.isOneOf("\xb4\xb5\xb6\xb7")
	}
	inReg, inRM := p.ModRM&0x20 != 0 && !p.isGroup(), p.ModRM&0xc4 == 0xc4
	// In the second map: CMPXCHG and XADD; and with a byte in r/m alone, SETcc, MOVZX and MOVSX. CRC32 has one too.
	both := p.worksOnBytes() || p.Is(1, 0xb0) || p.Is(1, 0xc0)
	return both && inReg || inRM && (both || p.Map == 1 && (p.Opcode&0xf0 == 0x90 || p.Opcode&0xf7 == 0xb6) || p.Is(2, 0xf0))
}

func (p *prefixed) namesMemory() bool {
	return p.HasModRM() && p.ModRM < 0xc0 && p.Family() != model.LongNop || p.isOneOf("\xa0\xa1\xa2\xa3")
}

// isString includes all that have an address in a fixed register.
func (p *prefixed) isString() bool {
	return p.readsFixedAddress() || p.isOneOf("\xaa\xab\xae\xaf\x6c\x6d")
}

// readsFixedAddress holds for those of them whose segment can be overridden: MOVS, CMPS, LODS, OUTS, XLAT, MASKMOV and MONITOR.
func (p *prefixed) readsFixedAddress() bool {
	return p.isOneOf("\xa4\xa5\xa6\xa7\xac\xad\x6e\x6f\xd7") || p.Map == 1 && (p.Opcode == 0xf7 || p.Opcode == 0x01 && p.ModRM == 0xc8)
}

// override returns the segment prefix that counts, or 0. It is the last, but in 64-bit mode FS and GS outrank the others.
func (p *prefixed) override() (last byte) {
	for _, prefix := range p.code[:layout.CountPrefixes(p.code, p.Mode)] {
		if IsSegment(prefix) && (p.Mode != oracle.Mode64 || prefix&0xfe == 0x64 || last&0xfe != 0x64) {
			last = prefix
		}
	}
	return last
}

// segment names the one through which the instruction reaches memory, or is "" if no prefix can change that.
func (p *prefixed) segment() string {
	const sp, bp = 4, 5
	mod, rm, override := p.ModRM>>6, p.ModRM&7, p.override()
	switch {
	case !p.namesMemory() && !p.readsFixedAddress(), p.Family() == model.LoadAddress:
		return ""
	case override&0xfe == 0x64, override != 0 && p.Mode != oracle.Mode64:
		return map[byte]string{0x26: "ES", 0x2e: "CS", 0x36: "SS", 0x3e: "DS", 0x64: "FS", 0x65: "GS"}[override]
	case p.Mode == oracle.Mode64, !p.HasModRM(), mod == 3:
	case p.AddressBits() == 16:
		if rm == 2 || rm == 3 || rm == 6 && mod != 0 {
			return "SS"
		}
	case rm == bp && mod != 0, rm == sp && (p.SIB&7 == sp || p.SIB&7 == bp && mod != 0):
		return "SS"
	}
	return "DS"
}

// isNotrack reports a near indirect jump or call that CET does not track.
func (p *prefixed) isNotrack() bool {
	reg, override := p.ModRM>>3&7, p.override()
	anywhere := p.Mode == oracle.Mode64 && override&0xfe != 0x64 && bytes.IndexByte(p.code[:p.OpcodeAt], 0x3e) >= 0
	return p.Is(0, 0xff) && (reg == 2 || reg == 4) && (override == 0x3e || anywhere)
}
