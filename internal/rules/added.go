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
	if s.span.Part.Bare == nil {
		return nil
	}
	bare, code := s.span.Part.Bare, s.Code[s.span.At:s.span.End]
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
	case is.REX != was.REX && !was.ignoresOperandSize() && (is.REX|0x40 != was.REX|0x40 || was.mayNameHighByte()):
		cause, why = "rex", "change its REX"
	case changed&model.OperandSize != 0 && !was.ignoresOperandSize() && (was.REX&8 == 0 || was.Map != 0):
		cause, why = "size", "change the size of its operands, or its opcode"
	case changed&model.AddressSize != 0 && (was.namesMemory() || was.isString()):
		cause, why = "address", "change the size of its address"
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
var BranchHint = &Rule{Name: "branch-hint", Note: true,
	Doc: "A note: 2E or 3E, added to a conditional jump as padding, is a branch hint.",
	span: func(s *step) *Violation {
		if part := s.span.Part; part == nil || part.Bare == nil || part.Kind != layout.JneItem {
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

// ignoresOperandSize holds for the instructions on single flags, and HLT and INT3.
func (p *prefixed) ignoresOperandSize() bool {
	return p.isOneOf("\xf5\xf8\xf9\xfa\xfb\xfc\xfd\xf4\xcc")
}

// mayNameHighByte reports whether an empty REX could turn AH to BH into other registers. In the first map, an odd opcode has no byte operand.
func (p *prefixed) mayNameHighByte() bool {
	if !p.HasModRM() {
		return p.isOneOf("\xb4\xb5\xb6\xb7")
	}
	return (p.Map != 0 || p.Opcode&1 == 0) && (p.ModRM&0x20 != 0 || p.ModRM&0xc4 == 0xc4)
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
