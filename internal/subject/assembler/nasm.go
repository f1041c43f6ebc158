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

var nasm = driver{
	name:         "nasm",
	tool:         "nasm",
	install:      "apt-get install nasm",
	version:      []string{"-v"},
	modes:        allModes,
	contexts:     withoutBundles,
	syntax:       &nasmSyntax,
	lacks:        slices.Concat(libraryKinds, gnuKinds),
	cannot:       nasmCannot,
	truncates:    true, // the warning number-overflow
	maxPlain:     64,   // it searches the sections for each byte that it writes
	maxReferring: 48,   // a file takes as many passes as its slowest layout
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		// A chain of jumps that make each other grow takes a pass for each, and by default it gives up after 1,000.
		return append([]string{"--limit-stalled-passes", "4096"}, nasmCommand(mode, flags, in, out)...)
	},
	variants: []variant{smartalign("nop"), smartalign("generic"), smartalign("k7"), smartalign("k8"), smartalign("p6")},
	switches: flagVariants("-O", "0", "1"),
}

func smartalign(mode string) variant {
	return variant{name: "smartalign-" + mode, preamble: "%use smartalign\nalignmode " + mode + "\n", takes: smartalignTakes}
}

// smartalignTakes leaves out what a macro on the position cannot change: traps, the
// padding after data, and how jumps grow in long layouts. Past the reach of a short
// jump, paddings differ only in a count and nasm writes them slowly, so of those
// over 256 bytes only the longest of each boundary is asked.
func smartalignTakes(r layout.Request) bool {
	const long = 256
	if r.Op == layout.Layout {
		return len(r.Items) <= 12 && layout.Has(r.Items, layout.AlignItem) &&
			!slices.ContainsFunc(r.Items, func(it layout.Item) bool { return it.Boundary > long })
	}
	length := r.RightLength()
	return r.Op == layout.Align && r.Context != layout.AfterData && (length <= long || length == r.Boundary-1)
}

var nasmSyntax = syntax{
	source:   "case.asm",
	output:   "case.bin",
	begin:    nasmBits,
	switchTo: nasmBits,
	open:     nasmSections,
	lines:    nasmLines,
	spell:    nasmSpellings,
	local:    "L",
	absolute: true,
	cld:      "cld\n",
	hlt:      "hlt\n",
	incEAX:   "inc eax\n",
	data:     [...]string{1: "db ", 2: "dw ", 4: "dd ", 8: "dq "},
	fill:     nasmFill,
	show:     func(_ oracle.Mode, output string) string { return "od -Ax -v -tx1 " + output },
}

func nasmLines(mode oracle.Mode) lines {
	addr, place := "mov eax, <address>\n", "[<address>]"
	switch mode {
	case oracle.Mode16:
		addr = "mov ax, <address>\n"
	case oracle.Mode64:
		addr, place = "lea rax, [rel <label>]\n", "[rel <label>]"
	}
	return lines{
		layout.LabelItem:   "<label>:\n",
		layout.ExternItem:  "<label> equ <outside>\n",
		layout.SectionItem: "section s<case>_<n>\n",

		layout.JmpItem:      "jmp <label>\n",
		layout.CallItem:     "call <label>\n",
		layout.LoopItem:     "loop <label>\n",
		layout.JcxzItem:     counterJumps[mode] + " <label>\n",
		layout.JmpShortItem: "jmp short <label>\n",
		layout.JneShortItem: "jne short <label>\n",
		layout.JmpNearItem:  "jmp near <label>\n",
		layout.JneNearItem:  "jne near <label>\n",

		layout.AddrItem:    addr,
		layout.StoreItem:   "mov dword " + place + ", <value>\n",
		layout.PointerItem: "<word><address>\n",
		layout.DeltaItem:   "<data><difference>\n",

		layout.AlignItem:     "align <boundary>\n",
		layout.TrapItem:      "align <boundary>, int3\n",
		layout.AlignFillItem: "align <boundary>, db <n>\n",
	}.withConditions()
}

// nasmSections declares the sections of a case, each after the one before it, in the file and in memory.
// ALIGN counts from the start of a section, so each starts on its largest boundary.
func nasmSections(p placement) string {
	first := fmt.Sprintf("s%d_0", p.number)
	if p.of.sectionOf == nil {
		return fmt.Sprintf("section %s vstart=%#x\n", first, p.origin)
	}
	text, previous := fmt.Sprintf("section %s vstart=%#x align=%d\n", first, p.origin, p.of.period), first
	closing := layout.Item{Kind: layout.SectionItem, N: closingSection, Boundary: 1}
	for _, s := range append(p.of.asked.InCodeOrder(), closing) {
		if s.Kind != layout.SectionItem || s.N == 0 {
			continue
		}
		name := fmt.Sprintf("s%d_%d", p.number, s.N)
		text += fmt.Sprintf("section %s follows=%[2]s vfollows=%[2]s align=%[3]d valign=%[3]d\n", name, previous, s.Boundary)
		previous = name
	}
	return text + "section " + first + "\n"
}

// nasmCannot reports a difference of labels in two sections, which its manual calls no scalar.
func nasmCannot(e *entry, it *layout.Item) bool {
	return it.Kind == layout.DeltaItem && e.sectionOf[it.N] != e.sectionOf[it.Minus]
}

// nasmFill takes large steps in a long fill, since each costs a repetition in every pass.
func nasmFill(n int, b byte) string {
	if n < 64 {
		return fmt.Sprintf("times %d db %#x\n", n, b)
	}
	return fmt.Sprintf("times %d dq %#x\n", n/8, uint64(b)*everyByte) + nasmFill(n%8, b)
}

func nasmBits(mode oracle.Mode) string { return fmt.Sprintf("bits %d\n", mode) }

// nasmSpellings has Intel's syntax with a segment inside the brackets, then the same without sizes, then without operands.
func nasmSpellings(inst x86asm.Inst) []string {
	text := intelAddress.ReplaceAllString(x86asm.IntelSyntax(inst, 0, nil), "[$1")
	text = strings.NewReplacer("xmmword ", "", "ymmword ", "", "zmmword ", "", "st0, ", "").Replace(text)
	mnemonic, _, _ := strings.Cut(intelSize.ReplaceAllString(text, ""), " [")
	return []string{text, intelSize.ReplaceAllString(text, ""), mnemonic}
}

var (
	intelAddress = regexp.MustCompile(`ptr (\w+:)?\[`)
	intelSize    = regexp.MustCompile(`\b(byte|[dq]?word) `)
)

func nasmCommand(_ oracle.Mode, flags []string, in, out string) []string {
	return slices.Concat([]string{"-f", "bin"}, flags, []string{in, "-o", out})
}
