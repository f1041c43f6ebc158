package assembler

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var gas = driver{
	name:     "gas",
	tool:     "as",
	install:  "apt-get install binutils",
	version:  []string{"--version"},
	modes:    allModes,
	contexts: allContexts,
	syntax:   &gnuSyntax,
	pad: func(r layout.Request) code {
		if r.Op == layout.BundleEnd {
			return code{}
		}
		return gnuPad(r)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat([]string{byMode(mode, "--32", "--64")}, flags, []string{in, "-o", out})
	},
	matrix: func(output func(...string) string) []variant {
		var variants []variant
		for _, list := range gasCPULists.FindAllStringSubmatch(output("--help"), -1) {
			cpus := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(list[2], ",", " ")), func(word string) bool {
				return word == "default" || word == "push" || word == "pop" // for the .arch directive only
			})
			variants = append(variants, flagVariants(list[1], cpus...)...)
		}
		return variants
	},
}

var gasCPULists = regexp.MustCompile(`(?s)(-march=|-mtune=)CPU.*?CPU is one of:\s+((?:\w+,\s+)+\w+)`)

var gnuSyntax = syntax{
	source: "case.s",
	output: "case.o",
	begin: func(mode oracle.Mode) string {
		const att = ".att_syntax prefix\n" // whatever the flags say
		if mode == oracle.Mode16 {         // the command line chooses between the other two
			return att + ".code16\n"
		}
		return att
	},
	switchTo:    func(mode oracle.Mode) string { return fmt.Sprintf(".code%d\n", mode) },
	bundles:     func(size int) string { return fmt.Sprintf(".bundle_align_mode %d\n", log2(size)) },
	cld:         "cld\n",
	hlt:         "hlt\n",
	incEAX:      "inc %eax\n",
	byteData:    ".byte %#x\n",
	quadData:    ".quad %#x\n",
	fill:        func(n int) string { return fmt.Sprintf(".fill %d,1,0xcc\n", n) },
	alignAnyhow: func(boundary int) string { return fmt.Sprintf(".balign %d,0xcc\n", boundary) },
	show: func(mode oracle.Mode, output string) string {
		if mode == oracle.Mode16 {
			return "objdump -dz -M i8086 " + output
		}
		return "objdump -dz " + output
	},
}

// gnuPad has every operation that any assembler of this syntax has.
func gnuPad(r layout.Request) code {
	switch r.Op {
	case layout.Nop:
		return code{fmt.Sprintf(".nops %d\nhlt\n", r.Length), hltByte}
	case layout.Align:
		return code{fmt.Sprintf(".p2align %d\nhlt\n", log2(r.Boundary)), hltByte}
	case layout.Trap:
		return code{fmt.Sprintf(".p2align %d,0xcc\nhlt\n", log2(r.Boundary)), hltByte}
	case layout.Bundle:
		return lockedGroup(".bundle_lock\n", r)
	case layout.BundleEnd:
		return lockedGroup(".bundle_lock align_to_end\n", r)
	}
	return code{}
}

// lockedGroup makes a group of r.Length bytes. Only instructions count in one, and long ones keep the source small.
func lockedGroup(lock string, r layout.Request) code {
	if r.Boundary == 1 { // .bundle_align_mode 0 turns bundles off
		return code{}
	}
	mov := "\xb8\x11\x11\x11\x11"
	if r.Mode == oracle.Mode16 {
		mov = "\x66" + mov
	}
	movs, hlts := r.Length/len(mov), r.Length%len(mov)
	return code{
		source: lock + strings.Repeat("mov $0x11111111,%eax\n", movs) + strings.Repeat("hlt\n", hlts) + ".bundle_unlock\n",
		after:  strings.Repeat(mov, movs) + strings.Repeat(hltByte, hlts),
	}
}

func log2(powerOfTwo int) int { return bits.TrailingZeros(uint(powerOfTwo)) }
