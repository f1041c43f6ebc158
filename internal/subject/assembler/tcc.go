package assembler

import (
	"maps"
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
	layoutFlags: []string{"-shared", "-nostdlib"}, // only its linker fills in a forward jump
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
	s.items = maps.Clone(s.items)
	s.begin = func(oracle.Mode) string { return "" }
	s.section, s.seal = nil, "" // in its one pass, nothing moves
	s.bundles, s.items[layout.LockItem], s.items[layout.UnlockItem] = nil, "", ""
	s.items[layout.NopItem], s.items[layout.AlignMaxItem] = "", ""
	return &s
}
