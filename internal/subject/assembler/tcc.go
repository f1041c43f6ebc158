package assembler

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var tcc = driver{
	name:     "tcc",
	tool:     "tcc",
	install:  "apt-get install tcc",
	version:  []string{"-v"},
	modes:    flatModes,
	contexts: oneModeContexts,
	syntax:   tccSyntax(),
	pad: func(r layout.Request) code {
		if r.Op != layout.Align && r.Op != layout.Trap {
			return code{}
		}
		return gnuPad(r)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat([]string{byMode(mode, "-m32", "-m64")}, flags, []string{"-c", in, "-o", out})
	},
}

// tccSyntax does not name itself: tcc has no other, and no directive for it.
func tccSyntax() *syntax {
	s := gnuSyntax
	s.begin = func(oracle.Mode) string { return "" }
	return &s
}
