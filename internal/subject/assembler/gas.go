package assembler

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var gas = driver{
	name:      "gas",
	tool:      "as",
	install:   "apt-get install binutils",
	version:   []string{"--version"},
	modes:     allModes,
	contexts:  allContexts,
	syntax:    &gnuSyntax,
	lacks:     slices.Concat(libraryKinds, pinnedShort, []*layout.Kind{layout.BundleEndPadding}),
	cannot:    gasCannot,
	truncates: true, // as its manual says of .2byte
	jccFlag:   gasJCC,
	rebundles: true,
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat([]string{byMode(mode, "--32", "--64")}, flags, []string{in, "-o", out})
	},
	switches: slices.Concat(flagVariants("", gasJCC),
		flagVariants(gasJCC+" -malign-branch-prefix-size=", "0", "1"),
		flagVariants("-malign-branch=jcc+fused+jmp+call+ret+indirect -malign-branch-boundary=", "16", "32", "64"),
		flagVariants("-O", "1", "2", "s")),
	cpus: func(output func(...string) string) (variants []variant) {
		for _, list := range gasCPULists.FindAllStringSubmatch(output("--help"), -1) {
			cpus := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(list[2], ",", " ")), func(word string) bool {
				return word == "default" || word == "push" || word == "pop" // for the .arch directive only
			})
			variants = append(variants, flagVariants(list[1], cpus...)...)
		}
		return variants
	},
}

// gasCannot reports a difference that may not fit in 32 signed bits, with which it computes for a 32-bit object.
func gasCannot(e *entry, it *layout.Item) bool {
	if it.Kind.Refers == layout.Difference && e.Mode == oracle.Mode32 {
		return e.spread >= 1<<31
	}
	return gnuCannot(e, it)
}

const gasJCC = "-mbranches-within-32B-boundaries"

var gasCPULists = regexp.MustCompile(`(?s)(-march=|-mtune=)CPU.*?CPU is one of:\s+((?:\w+,\s+)+\w+)`)
