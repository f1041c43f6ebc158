package assembler

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var llvmMC = driver{
	name:     "llvm-mc",
	tool:     "llvm-mc",
	install:  "apt-get install llvm",
	version:  []string{"--version"},
	modes:    allModes,
	contexts: allContexts,
	syntax:   &gnuSyntax,
	pad: func(r layout.Request) code {
		// It refuses ".nops 0" and an empty group, and keeps a group's padding in a byte.
		if (r.Op == layout.Nop || isBundle(r.Op)) && r.Length == 0 || isBundle(r.Op) && r.Boundary > 256 {
			return code{}
		}
		return gnuPad(r)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		args := []string{"-filetype=obj"}
		if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "triple") }) {
			args = append(args, byMode(mode, "-triple=i386", "-triple=x86_64"))
		}
		return slices.Concat(args, flags, []string{in, "-o", out})
	},
	refusal: regexp.MustCompile(`is not a recognized (processor|feature)`),
	matrix: func(output func(...string) string) []variant {
		var variants []variant
		for _, cpu := range llvmCPUs.FindAllStringSubmatch(output("-triple=x86_64", "-mcpu=help"), -1) {
			variants = append(variants, flagVariants("-mcpu=", cpu[1])...)
		}
		return variants
	},
}

var llvmCPUs = regexp.MustCompile(`Select the (\S+) processor`)
