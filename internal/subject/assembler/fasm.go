package assembler

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var fasm = driver{
	name:     "fasm",
	tool:     "fasm",
	install:  "apt-get install fasm",
	modes:    allModes,
	contexts: withoutBundles,
	syntax: &syntax{
		source:   "case.asm",
		output:   "case.bin",
		begin:    fasmUse,
		switchTo: fasmUse,
		items: [layout.Kinds]string{ // its ALIGN takes no fill
			layout.LabelItem: "L#:\n", layout.JmpItem: "jmp L#\n", layout.JneItem: "jne L#\n", layout.CallItem: "call L#\n", layout.AlignItem: "align @\n",
		},
		addr:  map[oracle.Mode]string{oracle.Mode16: "mov ax, L#\n", oracle.Mode32: "mov eax, L#\n", oracle.Mode64: "lea rax, [L#]\n"},
		spell: nasmSpellings,
		// It predicts a label from how far the last one moved, which must not be a neighbour's.
		section:     func(n int, origin uint64) string { return fmt.Sprintf("org %#x\ns%d:\n", origin, n) },
		absolute:    true,
		cld:         "cld\n",
		hlt:         "hlt\n",
		incEAX:      "inc eax\n",
		byteData:    "db %#x\n",
		quadData:    "dq %#x\n",
		fill:        func(n int, b byte) string { return fmt.Sprintf("db %d dup %#x\n", n, b) },
		alignAnyhow: func(boundary int) string { return fmt.Sprintf("align %d\n", boundary) },
		show:        dumpFlat,
	},
	maxLayouts: 256, // its memory is fixed
	command: func(_ oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat(flags, []string{in, out})
	},
}

func fasmUse(mode oracle.Mode) string { return fmt.Sprintf("use%d\n", mode) }
