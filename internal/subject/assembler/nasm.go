package assembler

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

var nasm = driver{
	name:     "nasm",
	tool:     "nasm",
	install:  "apt-get install nasm",
	version:  []string{"-v"},
	modes:    allModes,
	contexts: withoutBundles,
	syntax:   &nasmSyntax,
	pad:      nasmPad,
	command:  nasmCommand,
	variants: []variant{smartalign("nop"), smartalign("generic"), smartalign("k7"), smartalign("k8"), smartalign("p6")},
}

func smartalign(mode string) variant {
	return variant{name: "smartalign-" + mode, preamble: "%use smartalign\nalignmode " + mode + "\n", takes: smartalignTakes}
}

// smartalignTakes leaves out what a macro on the position cannot change:
// traps, and the padding after data. Past the reach of a short jump, paddings
// differ only in a count and nasm writes them slowly, so of those over 256
// bytes only the longest of each boundary is asked.
func smartalignTakes(r layout.Request) bool {
	length := rules.RightLength(r)
	return r.Op == layout.Align && r.Context != layout.AfterData && (length <= 256 || length == r.Boundary-1)
}

var nasmSyntax = syntax{
	source:   "case.asm",
	output:   "case.bin",
	begin:    nasmBits,
	switchTo: nasmBits,
	cld:      "cld\n",
	hlt:      "hlt\n",
	incEAX:   "inc eax\n",
	byteData: "db %#x\n",
	quadData: "dq %#x\n",
	fill:     func(n int) string { return fmt.Sprintf("times %d db 0xcc\n", n) },
	// ALIGN is a macro, and far slower.
	alignAnyhow: func(boundary int) string { return fmt.Sprintf("times ($$-$)&%d db 0xcc\n", boundary-1) },
	show:        dumpFlat,
}

func nasmBits(mode oracle.Mode) string { return fmt.Sprintf("bits %d\n", mode) }

func nasmPad(r layout.Request) code {
	switch r.Op {
	case layout.Align:
		return code{fmt.Sprintf("align %d\nhlt\n", r.Boundary), hltByte}
	case layout.Trap:
		return code{fmt.Sprintf("align %d, int3\nhlt\n", r.Boundary), hltByte}
	}
	return code{}
}

func nasmCommand(_ oracle.Mode, flags []string, in, out string) []string {
	return slices.Concat([]string{"-f", "bin"}, flags, []string{in, "-o", out})
}
