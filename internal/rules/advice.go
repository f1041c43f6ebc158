package rules

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ManyInstructions notes padding that runs more instructions than the plainest table for the CPU would.
var ManyInstructions = &Rule{Name: "many-instructions", Note: true,
	Doc: "A note: padding runs more instructions than NOPs of up to 8 bytes would need.",
	padding: func(s *step) *Violation {
		if s.next != s.span.End || !s.ShowsStyle {
			return nil
		}
		size, longest := s.span.End-s.span.At, 8
		if s.Mode == oracle.Mode16 {
			longest = 4
		} else if s.options.CPU.lacks&reservedNops != 0 && s.Mode == oracle.Mode32 {
			longest = 7
		}
		if enough := (size + longest - 1) / longest; s.count > enough {
			return whole("", "padding of length %d runs %d instructions where %d would do", size, s.count, enough)
		}
		return nil
	}}

// ManyPrefixes notes an instruction that the CPU is slow to decode.
var ManyPrefixes = &Rule{Name: "many-prefixes", Note: true,
	Doc: "A note: an instruction has more prefixes than the CPU named with --cpu decodes quickly.",
	padding: func(s *step) *Violation {
		if fast := s.options.CPU.fastPrefixes; fast != 0 && int(s.OpcodeAt) > fast && s.ShowsStyle {
			return whole("", "% X has %d prefixes, and %s decodes %d quickly", s.code, s.OpcodeAt, s.options.CPU.Name, fast)
		}
		return nil
	}}

// NaClAccepts reports whether Native Client's validator takes an instruction of
// right padding. The NOPs are those of its nops.def. Fillers and jumps are
// ordinary instructions to it, taken here as accepted if they have no legacy prefix.
func NaClAccepts(code []byte, inst *model.Inst) bool {
	const i8 = "\x0f\x1f\x84\x00\x00\x00\x00\x00"
	unprefixed := inst.Prefixes&^model.ActiveREX == 0
	switch inst.Family() {
	case model.OneByteNop:
		return len(code) == 1 || len(code) == 2 && (code[0] == 0x66 || code[0] == 0x40 || code[0] == 0x48)
	case model.LongNop:
		if unprefixed {
			return inst.ModRM>>3&7 == 0
		}
		return string(code) == "\x66\x0f\x1f\x44\x00\x00" || string(code) == "\x66"+i8 ||
			code[0] == 0x66 && string(bytes.TrimLeft(code, "\x66")) == "\x2e"+i8
	}
	return unprefixed && !inst.Is(0, 0xcc)
}
