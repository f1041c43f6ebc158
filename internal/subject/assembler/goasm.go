package assembler

import (
	"fmt"
	"slices"
	"strings"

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
		source: "case.s",
		output: "case.o",
		begin:  func(oracle.Mode) string { return "TEXT f(SB),4,$0\n" }, // 4 is NOSPLIT: no prologue
		items: map[*layout.Kind]string{ // it calls only functions, and takes the address of no label
			layout.LabelItem: "L#:\n", layout.JmpItem: "JMP L#\n", layout.JneItem: "JNE L#\n", layout.AlignItem: "PCALIGN $@\n",
		},
		spell:    goSpellings,
		section:  func(n int, _ uint64) string { return fmt.Sprintf("TEXT f%d(SB),4,$0\n", n) },
		unthread: "NOP\n", // which has no bytes
		cld:      "CLD\n",
		hlt:      "HLT\n",
		incEAX:   "INCL AX\n",
		byteData: "BYTE $",
		quadData: "QUAD $",
		fill: func(n int, b byte) string {
			return strings.Repeat(fmt.Sprintf("QUAD $%#x\n", uint64(b)*everyByte), n/8) + strings.Repeat(fmt.Sprintf("BYTE $%#x\n", b), n%8)
		},
		alignAnyhow: func(boundary int) string { return fmt.Sprintf("PCALIGN $%d\n", boundary) },
		listFlag:    "-S", // go tool objdump would first have to be built
	},
	lacks: func(it layout.Item) bool {
		return it.Kind == layout.AlignItem && (it.Boundary < 8 || it.Boundary > 2048)
	},
	// Go takes its CPU from the environment, as in GO386=softfloat.
	command: func(mode oracle.Mode, flags []string, in, out string) []string {
		settings := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !isSetting(flag) })
		return slices.Concat([]string{"GOOS=linux", "GOARCH=" + byMode(mode, "386", "amd64")}, settings,
			[]string{"tool", "asm", "-p", "main"}, slices.DeleteFunc(slices.Clone(flags), isSetting), []string{"-o", out, in})
	},
	switches: append(flagVariants("GO386=", "softfloat"), flagVariants("GOAMD64=", "v2", "v3", "v4")...),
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
