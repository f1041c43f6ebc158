package fuzz

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// The decoders that apt gives do not know APX. But APX spells older instructions
// anew, so the witness is the model's own reading of the older spelling, which they do check.

// refusedAfterREX2 has the map of each opcode, and then one or both of its digits.
var refusedAfterREX2 = strings.Fields("04 07 0a 0e 13 18 00f 026 02e 036 03e 062 064 065 066 067 0c4 0c5 0d5 0f0 0f2 0f3")

// promotedFrom gives the opcodes that EVEX map 4 has moved or has kept with an immediate.
var promotedFrom = map[byte]string{
	0x24: "\x0f\xa4", 0x2c: "\x0f\xac", 0xd4: "\x0f\x3a\xcc", 0x69: "\x69", 0x6b: "\x6b",
	0x80: "\x80", 0x81: "\x81", 0x83: "\x83", 0xc0: "\xc0", 0xc1: "\xc1", 0xf6: "\xf6", 0xf7: "\xf7",
}

func againstOlderSpelling(in *model.Inst, code []byte) string {
	at := slices.IndexFunc(code, func(b byte) bool {
		return b>>4 != 4 && !bytes.Contains([]byte("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"), []byte{b})
	})
	if in.Mode != oracle.Mode64 || at < 0 || at+5 >= min(len(code), oracle.MaxLength) || in.Flaw == model.CutOff || in.Flaw == model.TooLong {
		return ""
	}
	prefixes, rest := code[:at], code[at:]
	switch {
	case in.NeedsAPX() != (rest[0] == 0xd5 || rest[0] == 0x62 && (rest[1]&7 == 4 || rest[1]&7 == 7)):
		return "APX has D5, and EVEX maps 4 and 7"
	case rest[0] == 0xd5:
		return againstREX(in, prefixes, rest[1], rest[2:])
	case rest[0] == 0x62 && rest[1]&7 == 7 && (rest[4] == 0xf6 || rest[4] == 0xf8) && (in.Length == 0 || in.Length != in.ImmAt+4):
		return "an MSR has a number of 32 bits"
	case at == 0 && rest[0] == 0x62 && rest[1]&7 == 4:
		size := map[byte]string{0x01: "\x66", 0x81: "\x66\x48"}[rest[2]&0x83]
		opcode, ok := promotedFrom[rest[4]]
		if !ok {
			opcode = "\x01"
		}
		older := model.Decode(append([]byte(size+opcode), rest[5:]...), in.Mode)
		if in.Length-in.ModRMAt != older.Length-older.ModRMAt {
			return fmt.Sprintf("the operands of %x have %d bytes", size+opcode, older.Length-older.ModRMAt)
		}
	}
	return ""
}

func againstREX(in *model.Inst, prefixes []byte, bits byte, rest []byte) string {
	name := fmt.Sprintf("%x%02x", bits>>7, rest[0])
	refused := slices.ContainsFunc(refusedAfterREX2, func(start string) bool { return strings.HasPrefix(name, start) })
	isJump := name == "0a1" && bits&8 == 0 && prefixSet(prefixes)&^(model.Segment|model.StaleREX|model.ActiveREX) == 0
	if refused = refused && !isJump || prefixSet(prefixes)&model.ActiveREX != 0; refused != (in.Flaw == model.IllegalREX2) {
		return fmt.Sprintf("whether APX refuses it is %v", refused)
	}
	older := model.Decode(slices.Concat(prefixes, []byte{0x40 | bits&15}, []byte("\x0f")[:bits>>7], rest), in.Mode)
	first, second := in.Answers()
	switch {
	case refused, older.Encoding != model.Legacy:
	case isJump != (in.Flow() != older.Flow()):
		return "only JMPABS has another flow than with a REX"
	case older.Flaw != in.Flaw || older.Length != 0 && in.Length != older.Length+1-bits>>7:
		return fmt.Sprintf("with a REX it is %v", older.Result)
	case bits&0x70 == 0 && first.Class != older.Class, first.Class.Pads() && !older.Class.Pads():
		return fmt.Sprintf("with a REX it is %v", older.Result)
	case name == "090" && bits&0x10 != 0 && first.Class == oracle.Nop, name == "089" && bits>>6 != bits>>4&1 && first.Class == oracle.Filler:
		return "R16 to R31 are other registers"
	case first.Status == oracle.Accepted && second.Status != oracle.Refused:
		return "it faults without APX"
	}
	return ""
}

// apx adds every opcode after REX2 and in EVEX map 4, and each register bit on padding.
func apx(add func(...byte)) {
	with := func(head ...byte) { add(append(head, 0, 0, 0, 0, 0, 0, 0, 0)...) }
	for op := range 256 {
		with(0xd5, 0x00, byte(op), 0xc0)
		with(0xd5, 0x80, byte(op), 0xc0)
	}
	for bit := range 7 {
		with(0xd5, 1<<bit, 0x90)
		with(0xd5, 1<<bit|8, 0x89, 0xf6)
		with(0xd5, 1<<bit, 0xa1)
		with("\x2e\x48\x66\x67\xf0\xf2\xf3"[bit], 0xd5, 0, 0xa1)
	}
	for _, op := range []byte{0x01, 0x24, 0x69, 0x81, 0xf6, 0xf7} {
		for _, third := range []byte{0x7c, 0x7d, 0xfd} {
			with(0x62, 0xf4, third, 0x08, op, 0xc0)
			with(0x62, 0xf4, third, 0x08, op, 0xd0)
		}
	}
	add(0x62, 0xf4, 0x7c, 0x08, 0xf7)
	with(0x62, 0xf7, 0x7f, 0x08, 0xf8, 0xc0)
	with(0x62, 0xf7, 0x7f, 0x08, 0xf6, 0xc0)
}
