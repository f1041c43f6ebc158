package main

import (
	"context"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

var faults = []struct {
	name, tool string
	mode       oracle.Mode
	request    string
	context    layout.Context
	starts     string // the wrong bytes, to tell a release that is fixed
	rule, why  string
}{
	{"gas-tune-i686", "gas/-mtune=i686", 64, "nop 3", layout.Plain, "8d7600", "no-effect",
		"tuning for a 32-bit CPU picks the LEA fillers, which clear the top of RSI; gone in 2.43"},
	{"gas-code16-filler", "gas", 64, "align 4 1", layout.MixedMode, "8d7400", "whole-instructions",
		"the filler follows the mode at the end of the file, and swallows the next instruction; gone in 2.43"},
	{"gas-code16-jump", "gas", 32, "align 256 1", layout.MixedMode, "66e9f9000000", "jump-target",
		"the jump follows the mode at the end of the file, and cuts EIP to 16 bits; still in 2.46.1"},
	{"tcc-zero-fill", "tcc", 64, "align 4 1", layout.Plain, "000000", "no-effect", "code is aligned with zeros, which are an ADD to memory"},
	{"go-softfloat", "go/GO386=softfloat", 32, "align 8 1", layout.Plain, "0f1f8000000000", "cpu-support",
		"the setting for CPUs without SSE2 still pads with 0F 1F, which the Pentium lacks"},
	{"gas-bundle-align", "gas", 64, "align 64 1", layout.Bundled, "66662e0f1f84", "bundle-crossing",
		"alignment ignores .bundle_align_mode, and puts a long NOP over offset 32"},
	{"llvm-mc-bundle-align", "llvm-mc", 64, "align 64 1", layout.Bundled, "662e0f1f84", "bundle-crossing",
		"alignment ignores .bundle_align_mode, and puts a long NOP over offset 32"},
	{"gas-jcc-bundle-padding", gasJCC, 64, "bundle 16 3 9", layout.Plain, "9090", "least-length",
		"with JCC padding on, a locked group that fits is moved to the next bundle"},
	{"gas-sti-shadow", gasJCC, 64, "layout 29 align:2 op:fb jmp:0 label:0", layout.Plain, "90fb90", "interrupt-shadow",
		"the NOP for the JCC erratum uses up the interrupt shadow of STI; still in 2.46.1"},
	{"llvm-mc-notrack", llvmPrefixes, 32, "layout 28 op:ffe0 jne:0 label:0", layout.Plain, "3e3effe0", "prefix-padding",
		"the padding prefix is NOTRACK, which turns CET off for the jump; still in release 22"},
	{"llvm-mc-ds-on-bp", llvmPrefixes, 32, "layout 26 op:678b4608 jmp:0 label:0", layout.Plain, "3e3e67", "prefix-padding",
		"with 16-bit addressing, [bp+8] gets the prefix of DS, though it is in SS"},
	{"gas-sleb128", "gas", 64, "layout 0 label:0 data:000000 label:1 sleb:1:0", layout.Plain, "0000008380", "branch-target",
		"a difference of 3 is written as a huge negative number; still in 2.46.1"},
}

func (b *builder) faults() {
	for _, f := range faults {
		r := ask(f.mode, "%s", f.request)
		r.Context = f.context
		v := about(corpus.Fault, f.name, r, f.why, b.toolSource(f.tool))
		v.Bytes = b.assemble(f.tool, r)[r.Key()]
		if !strings.HasPrefix(v.Bytes.String(), f.starts) {
			continue // this release is right, and the recorded vector stays
		}
		demo, err := b.tool(f.tool).(subject.Demonstrator).Demonstrate(context.Background(), r, layout.Reply{Code: v.Bytes})
		if err != nil {
			b.failf("%s: %w", v.Name, err)
		}
		v.Regression = true
		v.Culprit = &corpus.Culprit{Name: f.tool, Version: b.version(f.tool), File: demo.File, Source: demo.Source, Command: demo.Command}
		b.addWrong(v, f.rule)
	}
	for _, mode := range flatModes {
		code := unhex("66*15 90")
		v := about(corpus.Fault, "v8-isnop", ask(mode, "isnop %s", code),
			"V8's IsNop skips any number of 66, so it is true for 16 bytes, which fault", v8IA32)
		if b.judge(b.cpu, mode, code).Class == oracle.Invalid {
			v.Truth = append(v.Truth, b.cpuSource())
		}
		v.Answer, v.Regression, v.Culprit = "yes", true, &corpus.Culprit{Name: "v8"}
		b.addWrong(v, "isnop-agreement")
	}
}
