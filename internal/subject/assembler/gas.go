package assembler

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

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
	lacks:     gnuLacks,
	jccFlag:   gasJCC,
	rebundles: true,
	group: func(r layout.Request) code {
		if r.Op == layout.BundleEnd {
			return code{}
		}
		return lockedGroup(r)
	},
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

const gasJCC = "-mbranches-within-32B-boundaries"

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
	switchTo: func(mode oracle.Mode) string { return fmt.Sprintf(".code%d\n", mode) },
	bundles:  func(size int) string { return fmt.Sprintf(".bundle_align_mode %d\n", log2(size)) },
	items: map[*layout.Kind]string{
		layout.LabelItem: ".L#:\n", layout.JmpItem: "jmp .L#\n", layout.JneItem: "jne .L#\n", layout.CallItem: "call .L#\n",
		layout.NopItem: ".nops #\n", layout.AlignItem: ".p2align ^\n", layout.AlignMaxItem: ".p2align ^,,#\n",
		layout.TrapItem: ".p2align ^,0xcc\n", layout.AlignFillItem: ".p2align ^,#\n",
		layout.LockItem: ".bundle_lock\n", layout.UnlockItem: ".bundle_unlock\n",
	},
	addr: map[oracle.Mode]string{oracle.Mode64: "lea .L#(%rip),%rax\n"}, // only a linker knows an absolute one
	spell: func(inst x86asm.Inst) []string {
		return []string{x86asm.GNUSyntax(inst, 0, nil), ".intel_syntax noprefix; " + x86asm.IntelSyntax(inst, 0, nil) + "; .att_syntax"}
	},
	section:     func(n int, _ uint64) string { return fmt.Sprintf(".section .text.%d,\"ax\"\n", n) },
	seal:        ".org .\n",
	cld:         "cld\n",
	hlt:         "hlt\n",
	incEAX:      "inc %eax\n",
	byteData:    ".byte ",
	quadData:    ".quad ",
	fill:        func(n int, b byte) string { return fmt.Sprintf(".fill %d,1,%#x\n", n, b) },
	alignAnyhow: func(boundary int) string { return fmt.Sprintf(".balign %d,0xcc\n", boundary) },
	show: func(mode oracle.Mode, output string) string {
		if mode == oracle.Mode16 {
			return "objdump -dz -M i8086 " + output
		}
		return "objdump -dz " + output
	},
}

// gnuLacks reports the items whose lines mean something else: a limit of 0 is none, and a fill of 90 asks for any NOPs.
func gnuLacks(it layout.Item) bool {
	return it.Kind == layout.AlignMaxItem && it.N == 0 || it.Kind == layout.AlignFillItem && it.N == 0x90
}

// lockedGroup makes a group of r.Length bytes. Only instructions count in one, and long ones keep the source small.
func lockedGroup(r layout.Request) code {
	if r.Boundary == 1 { // .bundle_align_mode 0 turns bundles off
		return code{}
	}
	lock := ".bundle_lock\n"
	if r.Op == layout.BundleEnd {
		lock = ".bundle_lock align_to_end\n"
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
