package assembler

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/arch/x86/x86asm"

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
		open:     func(p placement) string { return fmt.Sprintf("TEXT f%d(SB),4,$0\n", p.number) },
		lines:    goLines,
		spell:    goSpellings,
		local:    "L",
		unthread: "NOP\n", // which has no bytes
		cld:      "CLD\n",
		hlt:      "HLT\n",
		incEAX:   "INCL AX\n",
		data:     [...]string{1: "BYTE $", 8: "QUAD $"},
		fill: func(n int, b byte) string {
			return strings.Repeat(fmt.Sprintf("QUAD $%#x\n", uint64(b)*everyByte), n/8) + strings.Repeat(fmt.Sprintf("BYTE $%#x\n", b), n%8)
		},
		listFlag: "-S", // go tool objdump would first have to be built
	},
	// It calls only functions, and a label is no value.
	lacks: slices.Concat(libraryKinds, gnuKinds, pinnedShort, []*layout.Kind{
		layout.JmpNearItem, layout.JneNearItem, layout.CallItem, layout.AddrItem, layout.StoreItem, layout.PointerItem, layout.DeltaItem,
		layout.ExternItem, layout.SectionItem, layout.TrapItem, layout.AlignFillItem,
	}),
	cannot: func(_ *entry, it *layout.Item) bool {
		return it.Kind == layout.AlignItem && (it.Boundary < 8 || it.Boundary > 2048)
	},
	// Go takes its CPU from the environment, as in GO386=softfloat.
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		settings := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !isSetting(flag) })
		return slices.Concat([]string{"GOOS=linux", "GOARCH=" + byMode(mode, "386", "amd64")}, settings,
			[]string{"tool", "asm", "-p", "main"}, slices.DeleteFunc(slices.Clone(flags), isSetting), []string{"-o", out, in})
	},
	defaultTimeout: time.Second,
	// The go command takes several times as long to start as the assembler takes to run.
	newShortcut: func(output func(...string) string) func([]string) []string {
		asm := sync.OnceValue(func() string { return strings.TrimSpace(output("tool", "-n", "asm")) })
		return func(goToolAsm []string) []string { return append([]string{asm()}, goToolAsm[3:]...) }
	},
	switches: append(flagVariants("GO386=", "softfloat"), flagVariants("GOAMD64=", "v2", "v3", "v4")...),
}

func goLines(mode oracle.Mode) lines {
	all := lines{
		layout.LabelItem: "<label>:\n",
		layout.JmpItem:   "JMP <label>\n",
		layout.LoopItem:  "LOOP <label>\n",
		layout.JcxzItem:  byMode(mode, "JCXZL", "JCXZQ") + " <label>\n",
		layout.AlignItem: "PCALIGN $<boundary>\n",
	}
	for i, name := range strings.Fields("JOS JOC JCS JCC JEQ JNE JLS JHI JMI JPL JPS JPC JLT JGE JLE JGT") {
		all[layout.Conditions[i]] = name + " <label>\n"
	}
	return all
}

// goSpellings has what Go's disassembler prints, then the same without operands.
func goSpellings(inst x86asm.Inst) []string {
	text := x86asm.GoSyntax(inst, 0, nil)
	if strings.HasPrefix(text, "PUSH") || strings.HasPrefix(text, "POP") || inst.Op == x86asm.CALL { // it keeps a frame for these
		return nil
	}
	mnemonic, _, _ := strings.Cut(text, " ")
	return []string{text, mnemonic}
}
