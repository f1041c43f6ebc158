package assembler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var fasm = driver{
	name:         "fasm",
	tool:         "fasm",
	install:      "apt-get install fasm",
	modes:        allModes,
	contexts:     withoutBundles,
	syntax:       fasmSyntax(),
	lacks:        slices.Concat(libraryKinds, gnuKinds, []*layout.Kind{layout.TrapItem, layout.AlignFillItem, layout.SectionItem}),
	maxReferring: 256,
	maxDoubtful:  8, // it stops at the first error
	command: func(_ oracle.Mode, flags []string, in, out string) []string {
		// Its default limits on memory and passes are too low for the largest layouts.
		return slices.Concat([]string{"-m", "262144", "-p", "65536"}, flags, []string{in, out})
	},
}

// fasmSyntax is a dialect of NASM's.
func fasmSyntax() *syntax {
	s := nasmSyntax
	s.begin = func(mode oracle.Mode) string { return fmt.Sprintf("use%d\n", mode) }
	s.switchTo = s.begin
	// It predicts a label from how far the last one moved, which must not be a neighbour's.
	s.open = func(p placement) string { return fmt.Sprintf("org %#x\ns%d:\n", p.origin, p.number) }
	s.lines = func(mode oracle.Mode) lines {
		all := nasmLines(mode)
		all[layout.ExternItem] = "<label> = " + byMode(mode, "<value>", "<outside>") + "\n"
		for kind, line := range all { // in 64-bit mode an address is relative by default
			all[kind] = strings.Replace(line, "[rel ", "[", 1)
		}
		return all
	}
	s.fill = func(n int, b byte) string { return fmt.Sprintf("db %d dup %#x\n", n, b) }
	return &s
}
