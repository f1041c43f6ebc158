package gen

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// lookalikes are one mistake away from being taken for a NOP, or are one followed by more code.
const lookalikes = `
	f30f1efa f30f1efb f30f1ec8 f3480f1ec8 660f1800 0f1800 0f1808 0f1810 0f1818 0f0d00 0f0d08 0f1900 0f1dc0
	87c0 87db 4887c0 6687c0 86c0 87c1 91 97 89c0 89f6 8bff 4889f6 4c89f6 4989f6 89f7 88c4 8936
	8d7600 8d742600 8db600000000 8d7601 8d7e00 488d7600 67488d7600 8d7400 8d36 8d0500000000 8dc0
	f4 cc 0f0b c3 0000 eb00 eb01 e900000000 7400 b090 b81f0f9090 0f90c0 660f90c0 0f1000 0f2f00 0f9f00 0f381e00
	1f 0e1f00 c5f890c1 0f77 9b d9d0 f8 f5 50 bb6f000000646790
	90 9090 90f0 90f390 9041 6690cc 0f1f00f0 419090 f39090 f09090 c390`

// HardIsNop returns the encodings on which IsNop predicates go wrong. In none
// is the first instruction cut short. Callers share the list.
var HardIsNop = onceForEachMode(hardIsNop)

func hardIsNop(mode oracle.Mode) []string {
	var all []string
	add := func(code string) { all = append(all, string(Complete([]byte(code), mode))) }
	for field := range strings.FieldsSeq(lookalikes) {
		code, _ := hex.DecodeString(field)
		add(string(code))
	}
	for modrm := range 256 {
		add("\x0f\x1f" + string([]byte{byte(modrm)}))
	}
	// Outside 64-bit mode a REX is an INC or DEC, which is the point of asking.
	for _, body := range []string{"\x90", "\x0f\x1f"} {
		for _, run := range slices.Concat(runs(legacyPrefixes+rexPrefixes, 1), runs("\x66\x67\x2e\x64\xf0\xf2\xf3\x40\x41\x48\x49", 2)) {
			add(run + body)
		}
	}
	for _, run := range runs("\x66\xf0\xf2\xf3\x41\x48", 3) {
		add(run + "\x90")
	}
	// In the hint space, the prefix and the operand decide what is assigned: MPX, CLDEMOTE, CET, the prefetches.
	for _, opcode := range []string{"\x0d", "\x18", "\x19", "\x1a", "\x1b", "\x1c", "\x1d", "\x1e"} {
		for _, prefix := range []string{"", "\x66", "\xf2", "\xf3"} {
			for _, operand := range []string{"\x00", "\x04\x24", "\x08", "\x38", "\xc1", "\xc8"} {
				add(prefix + "\x0f" + opcode + operand)
			}
		}
	}
	// One bit of a REX, a scale or an index makes a filler an assignment between two registers.
	for _, prefix := range []string{"", "\x66", "\x41", "\x44", "\x45", "\x48", "\x49", "\x4a", "\x4c", "\x4d", "\x66\x44"} {
		for _, body := range []string{
			"\x8d\x00", "\x8d\x01", "\x8d\x40", "\x8d\x24\x24", "\x8d\x74\x26", "\x8d\x34\x35", "\x8d\x34\x75", "\x8d\x34\x36",
			"\x87\xdb", "\x88\xc0", "\x89\xc0", "\x8b\xc0",
		} {
			add(prefix + body)
		}
	}
	nearTheLimit(mode, func(code []byte) { add(string(code)) })
	slices.Sort(all)
	return slices.Compact(all)
}

// Complete adds zeros to code until its first instruction is whole, even if that is over 15 bytes.
func Complete(code []byte, mode oracle.Mode) []byte {
	isPrefix := func(b byte) bool { return strings.IndexByte(Prefixes(mode), b) >= 0 }
	start := 0
	for start < len(code) && isPrefix(code[start]) {
		start++
	}
	// Of all the prefixes, only these change the length of what follows them.
	var essence []byte
	for _, prefix := range []byte{0x66, 0x67, 0xf2} {
		if slices.Contains(code[:start], prefix) {
			essence = append(essence, prefix)
		}
	}
	if start > 0 && code[start-1]&0xf0 == 0x40 {
		essence = append(essence, code[start-1])
	}
	essence = append(essence, code[start:]...)
	for model.Decode(essence, mode).Class == oracle.Truncated {
		essence, code = append(essence, 0), append(code, 0)
	}
	return code
}
