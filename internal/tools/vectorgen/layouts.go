package main

import (
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	gasJCC       = "gas/-mbranches-within-32B-boundaries"
	llvmPrefixes = "llvm-mc/-x86-branches-within-32B-boundaries -x86-pad-max-prefix-size=5"
)

// An assembledLayout has its bytes from a tool. A request here is BASE ITEM...
type assembledLayout struct{ name, tool, request, why string }

// assembledLayouts are right, in each mode in which the tool takes them.
var assembledLayouts = []assembledLayout{
	{"over-alignment", "gas", "4096 jne:0 op:fc align:8 label:0 op:c3", "a branch goes over padding to the label after it"},
	{"label-before-alignment", "gas", "0 jmp:0 op:fc label:0 align:16 op:c3", "a label before an alignment is before its padding"},
	{"labels-between-alignments", "gas", "1 jmp:0 jmp:1 align:4 label:0 align:16 label:1 op:c3", "each label is between its own two paddings"},
	{"long-in-reach", "gas", "126 jmp:0 align:256 label:0 op:c3", "a short jump does not reach, though the long one's displacement fits a byte"},
	{"reach-forward", "gas", "0 jmp:0 nop:127 label:0 op:c3", "a short jump reaches 127 bytes forward"},
	{"past-reach-forward", "gas", "0 jne:0 nop:128 label:0 op:c3", "128 bytes forward take a long jump"},
	{"reach-back", "gas", "0 label:0 nop:126 jne:0", "a short jump reaches 128 bytes back from its end"},
	{"past-reach-back", "gas", "0 label:0 nop:127 jmp:0", "129 bytes back take a long jump"},
	{"chain", "gas", "0 jmp:0 jmp:1 nop:125 label:0 nop:3 label:1 op:c3", "the first jump must grow because the second does"},
	{"padding-shrinks", "gas", "0 jmp:0 op:fc align:16 nop:120 label:0 op:c3", "padding after a jump shrinks as the jump grows"},
	{"self-and-end", "nasm", "0 label:0 jmp:0 call:1 label:1", "a jump to itself, and a call of the very end"},
	{"address", "nasm", "4099 addr:0 align:16 label:0 data:00ff", "the address of data after padding"},
	{"limit", "gas", "9 align-max:16:6 op:fc align-max:16:6 op:c3", "7 bytes are over the limit, and 6 are not"},
	{"jcc-nops", gasJCC + " -malign-branch-prefix-size=0", "31 label:0 jmp:0", "an assembler may add a NOP for the JCC erratum"},
	{"jcc-prefixes", gasJCC, "28 label:0 op:8b4508 jmp:0", "or a prefix that names the segment which is used anyway"},
	{"after-sti", llvmPrefixes, "30 label:0 op:fb jmp:0", "a jump after STI may stay where it is"},
	{"wide-jumps", "llvm-mc/-x86-pad-for-align", "0 label:0 jne:0 align:8 op:c3", "a branch that is longer than it need be is right"},
}

// A writtenLayout has its bytes from the documents. One with no rule is right.
type writtenLayout struct {
	name                string
	mode                oracle.Mode
	request, code, rule string
	why                 string
}

var writtenLayouts = []writtenLayout{
	{"inverted-jne", 16, "0 jne:0 op:fc label:0", "7403 e90100 fc", "", "where there is no long JNE, a JE skips a JMP"},
	{"skips-padding", 64, "0 jmp:0 op:fc label:0 align:8 op:c3", "eb06 fc 0f1f440000 c3", "", "a branch may land after padding that follows its label"},
	{"jump-over-padding", 32, "1 label:0 align:16 jmp:0", "eb0d cc*13 ebef", "", "padding may be a jump over any bytes"},
	{"nop-before-label", 64, "0 op:fc label:0 jmp:0", "fc 0f1f00 ebfe", "", "an assembler may align a label unasked"},
	{"branch-hint", 64, "0 label:0 jne:0", "3e75fd", "", "3E on a conditional jump is only a hint"},
	{"offset", 64, "0 align-offset:8:5 call:0 label:0", "0f1f00 e800000000", "", "the end of the call is aligned"},
	{"patch", 64, "0 patch:5 op:c3", "0f1f440000 c3", "", "a patch site is one NOP"},
	{"before-lock", 64, "29 lock label:0 op:fc jmp:0 unlock", "0f1f00 fc ebfd", "", "padding for a locked jump goes before its group"},
	{"high", 64, "18446744071562067969 addr:0 align:16 label:0", "488d0508000000 0f1f84 00*5", "", "code at a kernel's address"},

	{"reach-128", 64, "0 jmp:0 nop:128 label:0", "eb80 90*128", "branch-target", "a displacement of 128 is -128"},
	{"into-padding", 64, "0 jmp:0 label:0 nop:3 op:c3", "eb01 0f1f00 c3", "branch-target", "the jump lands inside a NOP"},
	{"before-padding", 32, "0 jmp:0 align:4 op:fc label:0", "eb01 9090 fc", "branch-target", "the displacement leaves out the padding"},
	{"address-without-base", 32, "4096 addr:0 label:0", "b805000000", "branch-target", "the address is an offset into the buffer"},
	{"stale", 32, "4 jmp:0 align:8 op:fc nop:128 label:0", "e983000000 9090 fc 90*128", "exact-length", "the padding was sized while the jump was short"},
	{"at-limit", 64, "9 align-max:16:7 op:c3", "c3", "exact-length", "7 bytes are within a limit of 7"},
	{"dropped-jump", 64, "0 jmp:0 label:0 op:c3", "c3", "item-order", "a jump to the next instruction is left out"},
	{"split", 64, "0 patch:5 op:c3", "0f1f00 6690 c3", "patch-site", "a thread may be between the two NOPs"},
	{"nop", 64, "30 label:0 lock op:fc jmp:0 unlock", "fc 90 ebfc", "locked-group", "the padding for the jump is inside its group"},
	{"mov-ss", 32, "29 label:0 op:8ed0 jmp:0", "8ed0 90 ebfb", "interrupt-shadow", "the NOP, not the next instruction, is safe from interrupts"},
	{"ds-on-ebp", 32, "0 op:8b4508", "3e8b4508", "prefix-padding", "[ebp+8] is in SS, and the prefix makes it DS"},
	{"cs-on-movs", 16, "0 op:a4", "2ea4", "prefix-padding", "MOVS now reads from CS"},
	{"after-rex", 64, "0 op:4889c8", "482e89c8", "prefix-padding", "a REX counts only directly before the opcode"},
	{"too-long", 64, "0 op:48c784b34433221178563412", "2e*4 48c784b34433221178563412", "prefix-padding", "16 bytes fault"},
	{"66-on-vex", 64, "0 op:c5f458c2", "66c5f458c2", "prefix-padding", "66 before VEX faults"},
	{"jump", 64, "30 jcc label:0 jmp:0", "ebfe", "jcc-erratum", "the jump ends on a 32-byte boundary"},
	{"instruction", 32, "15 bundles:16 op:89c8", "89c8", "bundle-crossing", "the MOV lies in two bundles"},
}

// reportedFaults were measured on programs that vectorgen does not run.
var reportedFaults = []struct {
	name, culprit, version, request, code, rule, why string
	source                                           corpus.Source
}{
	{"iasm-stale-padding", "iasm", "0.2.0", "0 jne:0 jmp:1 align:16 data:" + strings.Repeat("00", 120) + " label:1 op:b801000000 label:0 op:c3",
		"0f8587000000 e980000000 90*8 00*120 b801000000 c3", "branch-target",
		"padding and labels are sized before the jumps have grown: the padding ends at 19, and the JNE lands inside the MOV",
		corpus.Source{Kind: corpus.FromTool, Name: "github.com/cloudwego/iasm v0.2.0"}},
	{"go-pcalign", "go", "1.24.4", "0 jmp:0 op:fc label:0 align:16 op:c3", "eb00 fc 660f1f84 00*5 0f1f4000 c3", "branch-target",
		"a jump to a label on PCALIGN goes to the wrong place (golang/go issue 74648); gone in 1.26.8",
		corpus.Source{Kind: corpus.FromTool, Name: "go 1.24.4"}},
	{"asmjit-base", "asmjit", "0.0~git20221210", "4100 align:16 op:c3", "c3", "exact-length",
		"alignment counts from the start of the buffer, not from the base address", corpus.Source{Kind: corpus.FromTool, Name: "asmjit 0.0~git20221210.5b5b0b3"}},
}

func (b *builder) layouts() {
	for _, l := range slices.Concat(assembledLayouts, assembledReferences) {
		for _, mode := range allModes {
			r := ask(mode, "layout %s", l.request)
			v := about(corpus.Layout, "right/"+l.name, r, l.why, b.toolSource(l.tool))
			v.Bytes, v.Result = b.assemble(l.tool, r)[r.Key()], corpus.Valid
			if v.Bytes != nil {
				b.vectors = append(b.vectors, v)
			}
		}
	}
	for _, l := range slices.Concat(writtenLayouts, writtenReferences) {
		v := about(corpus.Layout, "right/"+l.name, ask(l.mode, "layout %s", l.request), l.why, xedISA)
		if strings.Contains(l.request, "leb:") {
			v.Truth = []corpus.Source{leb128}
		}
		setReply(&v, l.code)
		v.Result = corpus.Valid
		if l.rule != "" {
			v.Name, v.Result, v.Rule = strings.Replace(v.Name, "right", l.rule, 1), corpus.Invalid, l.rule
		}
		b.vectors = append(b.vectors, v)
	}
	for _, f := range reportedFaults {
		v := about(corpus.Fault, f.name, ask(oracle.Mode64, "layout %s", f.request), f.why, f.source)
		v.Bytes, v.Result, v.Rule = unhex(f.code), corpus.Invalid, f.rule
		v.Regression, v.Culprit = true, &corpus.Culprit{Name: f.culprit, Version: f.version}
		b.vectors = append(b.vectors, v)
	}
	// These have no reply to record.
	for _, f := range []struct{ name, tool, version, request, why string }{
		{"go-pcalign-hang", "go", "1.26.8", "layout 0 jmp:0 jmp:1 label:0 align:256 label:1", "Go's assembler hangs on these two jumps before PCALIGN"},
		{"gas-jcc-bundle-lock", gasJCC, "2.40", "bundle 16 0 10", "with JCC padding on, GNU as refuses a locked group that fits"},
	} {
		r := ask(oracle.Mode64, "%s", f.request)
		name, _, _ := strings.Cut(f.tool, "/")
		v := about(corpus.Request, f.name, r, f.why, corpus.Source{Kind: corpus.FromTool, Name: name + " " + f.version})
		v.Name = "request/" + f.name + "/64" // with no request spelt out
		v.Regression, v.Culprit = true, &corpus.Culprit{Name: f.tool, Version: f.version}
		b.vectors = append(b.vectors, v)
	}
}
