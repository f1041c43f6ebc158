package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/internal/vectors/curate"
	"github.com/nopdiff/nopdiff/oracle"
)

func document(name string) corpus.Source { return corpus.Source{Kind: corpus.FromDocument, Name: name} }

// Documents, as a GitHub repository and a path in it.
var (
	xedISA       = document("intelxed/xed datafiles/xed-isa.txt")
	xedHints     = document("intelxed/xed datafiles/")
	xedNops      = document("intelxed/xed datafiles/xed-nops.txt")
	xedChips     = document("intelxed/xed datafiles/xed-chips.txt")
	v8IA32       = document("v8/v8 src/codegen/ia32/assembler-ia32.cc")
	subzero      = document("google/swiftshader third_party/subzero/src/IceAssemblerX8632.cpp")
	subzeroNode  = document("google/swiftshader third_party/subzero/src/IceCfgNode.cpp at dc61925cf")
	nacl         = document("DaemonEngine/native_client src/trusted/validator_ragel/validator_x86_32.rl")
	goAsm        = document("golang/go src/cmd/internal/obj/x86/asm6.go")
	linuxNops    = document("torvalds/linux arch/x86/include/asm/nops.h")
	linuxPatch   = document("torvalds/linux arch/x86/kernel/alternative.c")
	hotSpot      = document("openjdk/jdk src/hotspot/cpu/x86/assembler_x86.cpp")
	webKit       = document("WebKit/WebKit Source/JavaScriptCore/assembler/X86Assembler.h")
	spiderMonkey = document("mozilla-firefox/firefox js/src/jit/x86-shared/BaseAssembler-x86-shared.h")
	xbyak        = document("herumi/xbyak xbyak/xbyak.h")
	leb128       = document("llvm/llvm-project llvm/include/llvm/Support/LEB128.h")
	uiCA         = document("andreas-abel/XED-to-XML examples/xed-examples-util.c")
)

func unhex(text string) corpus.Hex { return testenv.Hex(text) }

// ask reads a request that lacks its mode, such as "align 16 3".
func ask(mode oracle.Mode, format string, args ...any) layout.Request {
	op, operands, _ := strings.Cut(fmt.Sprintf(format, args...), " ")
	request, err := layout.ParseRequest(fmt.Sprint(op, " ", mode, " ", operands))
	if err != nil {
		panic(err)
	}
	return request
}

// about starts a vector of a request. Its name spells the request out, unless that is a layout.
func about(kind corpus.Kind, group string, r layout.Request, why string, truth ...corpus.Source) corpus.Vector {
	v := curate.Request(r, why)
	v.Kind, v.Name, v.Truth = kind, fmt.Sprintf("%s/%s/%d", kind, group, r.Mode), truth
	if r.Op != layout.Layout {
		v.Length = leastPadding(r)
		v.Name += "/" + strings.Join(slices.Delete(strings.Fields(v.Request), 1, 2), "-")
	}
	return v
}

func (b *builder) tool(name string) subject.Subject {
	if b.tools[name] == nil {
		subjects, err := assembler.Open(name, assembler.Options{})
		if err != nil {
			panic(err)
		}
		b.tools[name] = subjects[0]
	}
	return b.tools[name]
}

func (b *builder) version(tool string) string { return b.tool(tool).(subject.Versioned).Version() }

func (b *builder) toolSource(tool string) corpus.Source {
	name, variant, _ := strings.Cut(tool, "/")
	return corpus.Source{Kind: corpus.FromTool, Name: strings.TrimSpace(name + " " + b.version(tool) + " " + variant)}
}

// assemble returns an assembler's bytes for those of the requests that it takes.
func (b *builder) assemble(tool string, requests ...layout.Request) map[layout.Key]corpus.Hex {
	taken := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool { return !subject.Takes(b.tool(tool), r) })
	replies, err := b.tool(tool).Ask(context.Background(), taken)
	if err != nil {
		b.failf("%s: %w", tool, err)
	}
	codes := map[layout.Key]corpus.Hex{}
	for i, reply := range replies {
		if reply.Status == layout.Bytes {
			codes[taken[i].Key()] = append(corpus.Hex{}, reply.Code...)
		}
	}
	return codes
}

func (b *builder) judge(o oracle.Oracle, mode oracle.Mode, code []byte) oracle.Result {
	result, err := oracle.JudgeOne(o, mode, code)
	if err != nil {
		b.failf("%s: %w", o.Info(), err)
	}
	return result
}

func (b *builder) cpuSource() corpus.Source {
	return corpus.Source{Kind: corpus.FromCPU, Name: b.cpu.Info().Version}
}

// execute steps through padding on the CPU. Harmless means that it arrives at
// the end with nothing changed. Seen is false if the CPU would not run a part.
func (b *builder) execute(mode oracle.Mode, code []byte) (harmless, seen bool) {
	for len(code) > 0 {
		got := b.judge(b.cpu, mode, code)
		step := int(got.Length)
		if got.Effect&oracle.Jumps != 0 {
			step = int(got.Next)
		}
		switch {
		case got.Status == oracle.Abstained:
			return false, false
		case got.Status != oracle.Accepted, got.Class == oracle.Trap, got.Effect&oracle.ChangesState != 0, step <= 0, step > len(code):
			return false, true
		}
		code = code[step:]
	}
	return true, true
}

// addHarmless adds a vector of right padding, if the CPU agrees that it is.
func (b *builder) addHarmless(v corpus.Vector) {
	if harmless, _ := b.execute(v.Mode, v.Bytes); !harmless || len(v.Bytes) != v.Length {
		b.failf("%s: %s is not %d harmless bytes on the CPU", v.Name, v.Bytes, v.Length)
	} else if len(v.Bytes) > 0 {
		v.Truth = append(v.Truth, b.cpuSource())
	}
	b.vectors = append(b.vectors, v)
}
