package assembler

import (
	"fmt"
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
	lacks:    slices.Concat(libraryKinds, pinnedShort),
	cannot:   llvmCannot,
	jccFlag:  llvmJCC,

	bundlesStopJCC: true,
	// Where it pads with prefixes, it also widens an 8-bit immediate.
	recodes: func(inst x86asm.Inst, flags []string) bool {
		return slices.Contains([]uint32{0x6a, 0x6b, 0x83}, inst.Opcode>>24) && padsWithPrefixes(flags)
	},
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		args := []string{"-filetype=obj"}
		if !slices.ContainsFunc(flags, isTriple) {
			args = append(args, byMode(mode, "-triple=i386", "-triple=x86_64"))
		}
		return slices.Concat(args, flags, []string{in, "-o", out})
	},
	refusal:  regexp.MustCompile(`is not a recognized (processor|feature)`),
	formats:  []*format{&coff, &machO},
	variants: []variant{{name: "coff", format: &coff, takes: showsAlignment}, {name: "macho", format: &machO, takes: showsAlignment}},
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

func isTriple(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "triple") }

func llvmCannot(e *entry, it *layout.Item) bool {
	switch it.Kind {
	case layout.NopItem:
		return it.N == 0
	case layout.ExternItem: // it is written as a distance, which from a later item may no longer be the shorter way round
		return e.Mode != oracle.Mode64 && shorterWay(e.Pos, it.Value, e.Mode)-int64(e.size) < -1<<(e.Mode-1)
	case layout.JmpNearItem, layout.JneNearItem: // it has no {disp16}
		return e.Mode == oracle.Mode16
	case layout.BundlePadding, layout.BundleEndPadding: // it refuses an empty group, and keeps a group's padding in a byte
		return it.N == 0 || it.Boundary > 256 || gnuCannot(e, it)
	}
	return gnuCannot(e, it)
}

// showsAlignment picks a few paddings of each boundary. Another object format changes only whether the section keeps it.
func showsAlignment(r layout.Request) bool {
	const short, large = 4, 4096
	return r.Op == layout.Align && r.Context == layout.Plain && (r.RightLength() <= short || r.Pos <= 1 || r.Boundary > large)
}

var coff = format{
	flag:         func(mode oracle.Mode) string { return "-triple=" + byMode(mode, "i386", "x86_64") + "-pc-windows-msvc" },
	chosenBy:     regexp.MustCompile(`triple[= ]\S*-(windows(-msvc|-gnu|-itanium|-cygnus)?|win32|mingw32|cygwin|coff|uefi)[\d.]*( |$)`),
	syntax:       otherThanELF(".L", ".section .text$%d,\"xr\"\n"),
	maxAlignment: 8192,
}

var machO = format{
	flag:        func(mode oracle.Mode) string { return "-triple=" + byMode(mode, "i386", "x86_64") + "-apple-darwin" },
	chosenBy:    regexp.MustCompile(`triple[= ]\S*-(darwin|macos|ios|macho)`),
	syntax:      otherThanELF("L", ".section __TEXT,__text%d,regular,pure_instructions\n"),
	maxSections: 250, // a symbol names its section in one byte
}

// otherThanELF is GNU's syntax for a format with its own names for labels and sections. Only ELF has subsections and bundles.
func otherThanELF(local, section string) *syntax {
	s := gnuSyntax
	s.local = local
	s.bundles = nil
	s.open = func(p placement) string { return fmt.Sprintf(section, p.number) }
	s.lines = func(mode oracle.Mode) lines {
		all := gnuLines(mode)
		for _, kind := range []*layout.Kind{layout.SectionItem, layout.BundlesItem, layout.BundlePadding, layout.BundleEndPadding} {
			delete(all, kind)
		}
		return all
	}
	s.show = func(_ oracle.Mode, output string) string { return "llvm-objdump -dz " + output }
	s.showSections = "llvm-readobj --sections "
	return &s
}
