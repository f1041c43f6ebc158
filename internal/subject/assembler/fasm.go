package assembler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var fasm = driver{
	name:       "fasm",
	tool:       "fasm",
	install:    "apt-get install fasm",
	modes:      allModes,
	contexts:   withoutBundles,
	syntax:     fasmSyntax(),
	maxLayouts: 256, // its memory is fixed
	command: func(_ oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat(flags, []string{in, out})
	},
}

// fasmSyntax is a dialect of NASM's.
func fasmSyntax() *syntax {
	s := nasmSyntax
	s.items = maps.Clone(s.items)
	s.begin = func(mode oracle.Mode) string { return fmt.Sprintf("use%d\n", mode) }
	s.switchTo = s.begin
	s.items[layout.TrapItem], s.items[layout.AlignFillItem] = "", "" // its ALIGN takes no fill
	s.addr = maps.Clone(s.addr)
	s.addr[oracle.Mode64] = "lea rax, [L#]\n"
	// It predicts a label from how far the last one moved, which must not be a neighbour's.
	s.section = func(n int, origin uint64) string { return fmt.Sprintf("org %#x\ns%d:\n", origin, n) }
	s.fill = func(n int, b byte) string { return fmt.Sprintf("db %d dup %#x\n", n, b) }
	s.alignAnyhow = func(boundary int) string { return fmt.Sprintf("align %d\n", boundary) }
	return &s
}
