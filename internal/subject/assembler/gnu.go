package assembler

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// gnuSyntax is that of GNU as for ELF. llvm-mc shares it, and tcc has a part of it.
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
	open:     func(p placement) string { return ".section .text." + strconv.Itoa(p.number) + ",\"ax\"\n" },
	lines:    gnuLines,
	spell: func(inst x86asm.Inst) []string {
		return []string{x86asm.GNUSyntax(inst, 0, nil), ".intel_syntax noprefix; " + x86asm.IntelSyntax(inst, 0, nil) + "; .att_syntax"}
	},
	local:  ".L",
	seal:   ".org .\n",
	cld:    "cld\n",
	hlt:    "hlt\n",
	incEAX: "inc %eax\n",
	data:   [...]string{1: ".byte ", 2: ".short ", 4: ".long ", 8: ".quad "},
	fill: func(n int, b byte) string {
		return ".fill " + strconv.Itoa(n) + ",1,0x" + strconv.FormatUint(uint64(b), 16) + "\n"
	},
	showSections: "objdump -h ",
	show: func(mode oracle.Mode, output string) string {
		if mode == oracle.Mode16 {
			return "objdump -dz -M i8086 " + output
		}
		return "objdump -dz " + output
	},
}

func gnuLines(mode oracle.Mode) lines {
	near, addr, place := "{disp32}", "mov $<address>,%eax\n", "<address>"
	switch mode {
	case oracle.Mode16:
		near, addr = "{disp16}", "mov $<address>,%ax\n"
	case oracle.Mode64:
		addr, place = "lea <label>(%rip),%rax\n", "<label>(%rip)"
	}
	return lines{
		layout.LabelItem:   "<label>:\n",
		layout.ExternItem:  ".set <label>,<outside>\n",
		layout.SectionItem: ".subsection <n>\n",

		layout.JmpItem:     "jmp <label>\n",
		layout.CallItem:    "call <label>\n",
		layout.LoopItem:    "loop <label>\n",
		layout.JcxzItem:    counterJumps[mode] + " <label>\n",
		layout.JmpNearItem: near + " jmp <label>\n",
		layout.JneNearItem: near + " jne <label>\n",

		layout.AddrItem:    addr,
		layout.StoreItem:   "movl $<value>," + place + "\n",
		layout.PointerItem: "<word><address>\n",
		layout.DeltaItem:   "<data><difference>\n",
		layout.ULEBItem:    ".uleb128 <difference>\n",
		layout.SLEBItem:    ".sleb128 <difference>\n",

		layout.NopItem:       ".nops <n>\n",
		layout.AlignItem:     ".p2align <log2>\n",
		layout.AlignMaxItem:  ".p2align <log2>,,<n>\n",
		layout.TrapItem:      ".p2align <log2>,0xcc\n",
		layout.AlignFillItem: ".p2align <log2>,<n>\n",

		layout.JCCItem:          "", // a switch says it
		layout.BundlesItem:      "", // it is set before the case
		layout.LockItem:         ".bundle_lock\n",
		layout.UnlockItem:       ".bundle_unlock\n",
		layout.BundlePadding:    ".bundle_lock\n<group>.bundle_unlock\n",
		layout.BundleEndPadding: ".bundle_lock align_to_end\n<group>.bundle_unlock\n",
	}.withConditions()
}

// pinnedShort are the kinds that this syntax cannot ask for: {disp8} only prefers the short form.
var pinnedShort = []*layout.Kind{layout.JmpShortItem, layout.JneShortItem}

// gnuCannot reports the items whose lines mean something else.
func gnuCannot(_ *entry, it *layout.Item) bool {
	switch it.Kind {
	case layout.AlignMaxItem: // a limit of 0 is none
		return it.N == 0
	case layout.AlignFillItem: // a fill of 90 asks for any NOPs
		return it.N == 0x90
	case layout.BundlePadding, layout.BundleEndPadding: // a size of 1 turns bundles off
		return it.Boundary == 1
	}
	return false
}

// groupOf returns the source and the bytes of a group of some length. Only instructions count in one, and long ones keep the source small.
func groupOf(length int, mode oracle.Mode) (source, code string) {
	mov := "\xb8\x11\x11\x11\x11"
	if mode == oracle.Mode16 {
		mov = "\x66" + mov
	}
	movs, hlts := length/len(mov), length%len(mov)
	return strings.Repeat("mov $0x11111111,%eax\n", movs) + strings.Repeat("hlt\n", hlts), strings.Repeat(mov, movs) + strings.Repeat(hltByte, hlts)
}
