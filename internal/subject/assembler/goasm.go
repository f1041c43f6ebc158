package assembler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var goAsm = driver{
	name:     "go",
	tool:     "go",
	install:  "see https://go.dev/doc/install",
	version:  []string{"version"},
	modes:    flatModes,
	contexts: oneModeContexts,
	syntax: &syntax{
		source:   "case.s",
		output:   "case.o",
		begin:    func(oracle.Mode) string { return "TEXT f(SB),4,$0\n" }, // 4 is NOSPLIT: no prologue
		cld:      "CLD\n",
		hlt:      "HLT\n",
		incEAX:   "INCL AX\n",
		byteData: "BYTE $%#x\n",
		quadData: "QUAD $%#x\n",
		fill: func(n int) string {
			return strings.Repeat("QUAD $0xcccccccccccccccc\n", n/8) + strings.Repeat("BYTE $0xcc\n", n%8)
		},
		alignAnyhow: func(boundary int) string { return fmt.Sprintf("PCALIGN $%d\n", boundary) },
		listFlag:    "-S", // go tool objdump would first have to be built
	},
	pad: func(r layout.Request) code {
		if r.Op != layout.Align || r.Boundary < 8 || r.Boundary > 2048 { // the range of PCALIGN
			return code{}
		}
		return code{fmt.Sprintf("PCALIGN $%d\nHLT\n", r.Boundary), hltByte}
	},
	// Go takes its CPU from the environment, as in GO386=softfloat.
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		settings := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !isSetting(flag) })
		return slices.Concat([]string{"GOOS=linux", "GOARCH=" + byMode(mode, "386", "amd64")}, settings,
			[]string{"tool", "asm", "-p", "main"}, slices.DeleteFunc(slices.Clone(flags), isSetting), []string{"-o", out, in})
	},
	matrix: func(func(...string) string) []variant {
		return append(flagVariants("GO386=", "softfloat"), flagVariants("GOAMD64=", "v2", "v3", "v4")...)
	},
}
