package assembler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var nasm = driver{
	name:       "nasm",
	tool:       "nasm",
	install:    "apt-get install nasm",
	version:    []string{"-v"},
	modes:      allModes,
	contexts:   withoutBundles,
	syntax:     &nasmSyntax,
	maxLayouts: 48, // a file takes as many passes as its slowest layout
	command:    nasmCommand,
	variants:   []variant{smartalign("nop"), smartalign("generic"), smartalign("k7"), smartalign("k8"), smartalign("p6")},
	switches:   flagVariants("-O", "0", "1"),
}

func smartalign(mode string) variant {
	return variant{name: "smartalign-" + mode, preamble: "%use smartalign\nalignmode " + mode + "\n", takes: smartalignTakes}
}

// smartalignTakes leaves out what a macro on the position cannot change: traps, the
// padding after data, and how jumps grow in long layouts. Past the reach of a short
// jump, paddings differ only in a count and nasm writes them slowly, so of those
// over 256 bytes only the longest of each boundary is asked.
func smartalignTakes(r layout.Request) bool {
	const long = 256
	if r.Op == layout.Layout {
		return len(r.Items) <= 12 && layout.Has(r.Items, layout.AlignItem) &&
			!slices.ContainsFunc(r.Items, func(it layout.Item) bool { return it.Boundary > long })
	}
	length := r.RightLength()
	return r.Op == layout.Align && r.Context != layout.AfterData && (length <= long || length == r.Boundary-1)
}

var nasmSyntax = syntax{
	source:   "case.asm",
	output:   "case.bin",
	begin:    nasmBits,
	switchTo: nasmBits,
	items: map[*layout.Kind]string{
		layout.LabelItem: "L#:\n", layout.JmpItem: "jmp L#\n", layout.JneItem: "jne L#\n", layout.CallItem: "call L#\n",
		layout.AlignItem: "align @\n", layout.TrapItem: "align @, int3\n", layout.AlignFillItem: "align @, db #\n",
	},
	addr:     map[oracle.Mode]string{oracle.Mode16: "mov ax, L#\n", oracle.Mode32: "mov eax, L#\n", oracle.Mode64: "lea rax, [rel L#]\n"},
	spell:    nasmSpellings,
	section:  func(n int, origin uint64) string { return fmt.Sprintf("section s%d vstart=%#x\n", n, origin) },
	absolute: true,
	cld:      "cld\n",
	hlt:      "hlt\n",
	incEAX:   "inc eax\n",
	byteData: "db ",
	quadData: "dq ",
	fill:     nasmFill,
	// ALIGN is a macro, and far slower.
	alignAnyhow: func(boundary int) string { return fmt.Sprintf("times ($$-$)&%d db 0xcc\n", boundary-1) },
	show:        dumpFlat,
}

// nasmFill takes large steps in a long fill, since each costs a repetition in every pass.
func nasmFill(n int, b byte) string {
	if n < 64 {
		return fmt.Sprintf("times %d db %#x\n", n, b)
	}
	return fmt.Sprintf("times %d dq %#x\n", n/8, uint64(b)*everyByte) + nasmFill(n%8, b)
}

func nasmBits(mode oracle.Mode) string { return fmt.Sprintf("bits %d\n", mode) }

// nasmSpellings has Intel's syntax with a segment inside the brackets, then the same without sizes, then without operands.
func nasmSpellings(inst x86asm.Inst) []string {
	text := intelAddress.ReplaceAllString(x86asm.IntelSyntax(inst, 0, nil), "[$1")
	text = strings.NewReplacer("xmmword ", "", "ymmword ", "", "zmmword ", "", "st0, ", "").Replace(text)
	mnemonic, _, _ := strings.Cut(intelSize.ReplaceAllString(text, ""), " [")
	return []string{text, intelSize.ReplaceAllString(text, ""), mnemonic}
}

var (
	intelAddress = regexp.MustCompile(`ptr (\w+:)?\[`)
	intelSize    = regexp.MustCompile(`\b(byte|[dq]?word) `)
)

func nasmCommand(_ oracle.Mode, flags []string, in, out string) []string {
	return slices.Concat([]string{"-f", "bin"}, flags, []string{in, "-o", out})
}
