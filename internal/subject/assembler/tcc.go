package assembler

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var tcc = driver{
	name:        "tcc",
	tool:        "tcc",
	install:     "apt-get install tcc",
	version:     []string{"-v"},
	modes:       flatModes,
	contexts:    oneModeContexts,
	syntax:      tccSyntax(),
	lacks:       slices.Concat(libraryKinds, gnuKinds, pinnedShort, []*layout.Kind{layout.JmpNearItem, layout.JneNearItem, layout.SectionItem, layout.PointerItem}),
	cannot:      tccCannot,
	onePass:     true,
	maxDoubtful: 8,                                // it stops at the first error
	linkFlags:   []string{"-shared", "-nostdlib"}, // only its linker fills in a forward jump
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		if !slices.Contains(flags, "-shared") {
			flags = append(flags, "-c")
		}
		return slices.Concat([]string{byMode(mode, "-m32", "-m64")}, flags, []string{in, "-o", out})
	},
}

// tccSyntax does not name itself: tcc has no other, and no directive for it.
func tccSyntax() *syntax {
	s := gnuSyntax
	s.begin = func(oracle.Mode) string { return "" }
	// In its one pass nothing moves, so the cases can share a section.
	s.open = func(p placement) string { return fmt.Sprintf(".balign %d,0xcc\n", p.of.period) }
	s.seal = ""
	return &s
}

func tccCannot(e *entry, it *layout.Item) bool {
	switch it.Kind {
	case layout.JcxzItem: // it has no JRCXZ
		return e.Mode == oracle.Mode64
	case layout.DeltaItem: // its 32-bit build has no 64-bit expressions
		return it.Width == 8 && e.Mode != oracle.Mode64
	case layout.AddrItem, layout.StoreItem:
		// Only its linker knows an absolute address, and a symbol far from the code may not fit in 32 bits.
		return e.Mode != oracle.Mode64 || e.spread >= 1<<30
	}
	return gnuCannot(e, it)
}
