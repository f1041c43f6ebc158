package assembler

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

var tcc = driver{
	name:     "tcc",
	tool:     "tcc",
	install:  "apt-get install tcc",
	version:  []string{"-v"},
	modes:    flatModes,
	contexts: oneModeContexts,
	syntax:   &gnuSyntax,
	pad: func(r subject.Request) code {
		if r.Op != subject.Align && r.Op != subject.Trap {
			return code{}
		}
		return gnuPad(r)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat([]string{byMode(mode, "-m32", "-m64")}, flags, []string{"-c", in, "-o", out})
	},
}
