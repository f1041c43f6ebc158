package encoder

import (
	"fmt"
	"strings"
	"sync"
)

// Mode is the default operand and address size of the code, in bits.
type Mode int

// The processor modes.
const (
	Mode16 Mode = 16
	Mode32 Mode = 32
	Mode64 Mode = 64
)

func (m Mode) valid() bool { return m == Mode64 || m == Mode32 || m == Mode16 }

// Style names a table of padding instructions. Every style repeats its longest
// instruction while that fits, and puts the remainder last.
type Style string

// The styles. Only Single and LEA are right in 16-bit mode, where the operands
// of the others' 0F 1F forms have different lengths. They are also the only
// ones that run on processors without 0F 1F, such as the Pentium.
const (
	// V8 is AMD's recommended table up to 11 bytes, as V8's ia32 assembler emits.
	V8 Style = "v8"
	// Single uses only 90, as V8 does without SSE2.
	Single Style = "single"
	// Subzero is Intel's recommended table up to 8 bytes, as Subzero emits.
	Subzero Style = "subzero"
	// Intel is Intel's recommended table up to 9 bytes, as Go and V8 x64 emit.
	Intel Style = "intel"
	// LLVM7 is LLVM's table up to 7 bytes, its choice for Silvermont.
	LLVM7 Style = "llvm7"
	// LLVM10 is LLVM's table up to 10 bytes, its choice for most older processors.
	LLVM10 Style = "llvm10"
	// LLVM11 is LLVM's table up to 11 bytes, its choice for Bulldozer.
	LLVM11 Style = "llvm11"
	// LLVM15 is LLVM's table up to 15 bytes, its choice for Sandy Bridge and Zen.
	LLVM15 Style = "llvm15"
	// LEA loads SI or ESI with itself, in up to 4 bytes in 16-bit mode and 8 in
	// 32-bit mode. In 64-bit mode that would clear the top half of RSI, so [New]
	// refuses it. [IsNop] is false for its instructions of 3 bytes and more.
	LEA Style = "lea"
)

// String returns the style's name.
func (s Style) String() string { return string(s) }

// Styles returns every style, in a fixed order.
func Styles() []Style {
	all := make([]Style, len(styles))
	for i, s := range styles {
		all[i] = s.name
	}
	return all
}

// ParseStyle returns the style with the given name, in any letter case.
func ParseStyle(name string) (Style, error) {
	for _, s := range styles {
		if strings.EqualFold(name, string(s.name)) {
			return s.name, nil
		}
	}
	return "", unknownStyle(name)
}

// DefaultStyle returns [Single] for 16-bit mode and [V8] otherwise.
func DefaultStyle(mode Mode) Style {
	if mode == Mode16 {
		return Single
	}
	return V8
}

func unknownStyle(name string) error {
	names := make([]string, len(styles))
	for i, s := range styles {
		names[i] = string(s.name)
	}
	return fmt.Errorf("unknown style %q: the styles are %s", name, strings.Join(names, ", "))
}

// In each list, entry i is one instruction of i+1 bytes.
var (
	// The multi-byte sequences that Intel's manual recommends under NOP.
	intelNops = []string{
		"\x90",
		"\x66\x90",
		"\x0f\x1f\x00",
		"\x0f\x1f\x40\x00",
		"\x0f\x1f\x44\x00\x00",
		"\x66\x0f\x1f\x44\x00\x00",
		"\x0f\x1f\x80\x00\x00\x00\x00",
		"\x0f\x1f\x84\x00\x00\x00\x00\x00",
		"\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
	}
	amdNops  = extendIntel("\x66\x66\x0f\x1f\x84\x00\x00\x00\x00\x00", 11)
	llvmNops = extendIntel("\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00", 15)

	lea32Fillers = []string{
		"\x90",
		"\x66\x90",
		"\x8d\x76\x00",
		"\x8d\x74\x26\x00",
		"\x2e\x8d\x74\x26\x00",
		"\x8d\xb6\x00\x00\x00\x00",
		"\x8d\xb4\x26\x00\x00\x00\x00",
		"\x2e\x8d\xb4\x26\x00\x00\x00\x00",
	}
	lea16Fillers = []string{
		"\x90",
		"\x66\x90",
		"\x8d\x74\x00",
		"\x8d\xb4\x00\x00",
	}
)

// extendIntel continues Intel's list with a 10-byte NOP, then with ever more
// 66 prefixes on it.
func extendIntel(nop10 string, longest int) []string {
	nops := append([]string(nil), intelNops...)
	for nop := nop10; len(nop) <= longest; nop = "\x66" + nop {
		nops = append(nops, nop)
	}
	return nops
}

// lazyTable builds a table on first use, so that importing the package is free
// and encoders share their tables.
type lazyTable func() *table

func greedy(instructions []string) lazyTable {
	return sync.OnceValue(func() *table { return newTable(instructions) })
}

// styleTables holds a style's table for each mode; nil where it would be wrong.
type styleTables struct {
	name             Style
	in16, in32, in64 lazyTable
}

func longNopStyle(name Style, nops []string) styleTables {
	t := greedy(nops)
	return styleTables{name: name, in32: t, in64: t}
}

var only90 = greedy(intelNops[:1])

var styles = []styleTables{
	longNopStyle(V8, amdNops),
	{name: Single, in16: only90, in32: only90, in64: only90},
	longNopStyle(Subzero, intelNops[:8]),
	longNopStyle(Intel, intelNops),
	longNopStyle(LLVM7, llvmNops[:7]),
	longNopStyle(LLVM10, llvmNops[:10]),
	longNopStyle(LLVM11, llvmNops[:11]),
	longNopStyle(LLVM15, llvmNops),
	{name: LEA, in16: greedy(lea16Fillers), in32: greedy(lea32Fillers)},
}

func tableFor(mode Mode, style Style) (*table, error) {
	if !mode.valid() {
		return nil, fmt.Errorf("unknown mode %d: the modes are 16, 32 and 64", mode)
	}
	for _, s := range styles {
		switch {
		case s.name != style:
		case mode == Mode32:
			return s.in32(), nil
		case mode == Mode64 && s.in64 != nil:
			return s.in64(), nil
		case mode == Mode16 && s.in16 != nil:
			return s.in16(), nil
		case mode == Mode64:
			return nil, fmt.Errorf("style %s is wrong in 64-bit mode: its fillers clear the top half of RSI", style)
		default:
			return nil, fmt.Errorf("style %s is wrong in 16-bit mode: its 0F 1F NOPs have other lengths there; use %s or %s", style, Single, LEA)
		}
	}
	return nil, unknownStyle(string(style))
}
