package assembler

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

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
	lacks:    func(it layout.Item) bool { return gnuLacks(it) || it.Kind == layout.NopItem && it.N == 0 },
	jccFlag:  llvmJCC,

	bundlesStopJCC: true,
	// Where it pads with prefixes, it also widens an 8-bit immediate.
	recodes: func(inst x86asm.Inst, flags []string) bool {
		return slices.Contains([]uint32{0x6a, 0x6b, 0x83}, inst.Opcode>>24) && padsWithPrefixes(flags)
	},
	group: func(r layout.Request) code {
		if r.Length == 0 || r.Boundary > 256 { // it refuses an empty group, and keeps a group's padding in a byte
			return code{}
		}
		return lockedGroup(r)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		args := []string{"-filetype=obj"}
		if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "triple") }) {
			args = append(args, byMode(mode, "-triple=i386", "-triple=x86_64"))
		}
		return slices.Concat(args, flags, []string{in, "-o", out})
	},
	refusal: regexp.MustCompile(`is not a recognized (processor|feature)`),
	switches: flagVariants("", "-mc-relax-all", "-x86-pad-for-align", "-x86-pad-for-align"+llvmMaxPrefixes, llvmJCC, llvmJCC+llvmMaxPrefixes,
		llvmJCC+" -x86-pad-for-align"+llvmMaxPrefixes, llvmEveryBranch+"32", llvmEveryBranch+"64"+llvmMaxPrefixes),
	cpus: func(output func(...string) string) (variants []variant) {
		for _, cpu := range llvmCPUs.FindAllStringSubmatch(output("-triple=x86_64", "-mcpu=help"), -1) {
			variants = append(variants, flagVariants("-mcpu=", cpu[1])...)
		}
		return variants
	},
}

const (
	llvmJCC         = "-x86-branches-within-32B-boundaries"
	llvmMaxPrefixes = " -x86-pad-max-prefix-size=5"
	llvmEveryBranch = "-x86-align-branch=fused+jcc+jmp+call+ret+indirect -x86-align-branch-boundary="
)

var llvmCPUs = regexp.MustCompile(`Select the (\S+) processor`)

// padsWithPrefixes reports the switch with which llvm-mc may change any instruction before a padding.
func padsWithPrefixes(flags []string) bool {
	return strings.Contains(strings.Join(flags, " "), "pad-max-prefix-size")
}
