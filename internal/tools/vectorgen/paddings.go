package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/vectors/curate"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
)

// rightPaddings are unlike any style, to catch a checker that knows only one table.
var rightPaddings = []struct {
	name, modes, why, codes string
	source                  corpus.Source
}{
	{"k8", "16 32 64", "AMD K8 pads with up to three 66 before each 90", "666690,66666690,666690 6690,66666690 666690", linuxNops},
	{"k7", "32", "AMD K7 pads with MOV and LEA of EAX", "8bc0,8d0420,8d442000,8d80 00*4,8d0405 00*4,3e8d442000", linuxNops},
	{"linux", "32", "Linux pads 32-bit code with MOV and LEA of ESI", "89f6,3e8d742600,90 8db426 00*4", linuxNops},
	{"linux-jump", "32 64", "bytes that are jumped over may be anything", "eb00,eb0e cc*14,eb7f cc*127,e97d000000 cc*125", linuxPatch},
	{"hotspot", "32 64", "HotSpot ends long padding with a K8 NOP", "66*3 0f1f84 00*5 66666690,0f1f84 00*5 66666690", hotSpot},
	{"webkit", "64", "the displacement of a NOP need not be zero", "0f1f4008,0f1f440008,0f1f8000020000,662e0f1f840000020000", webKit},
	{"spidermonkey", "32 64", "the short NOP may come first", "0f1f00 0f1f80 00*4,90 0f1f80 00*4 0f1f80 00*4", spiderMonkey},
	{"zen", "32 64", "AMD's table goes on to 15 bytes", "66*4 0f1f84 00*5,66*7 0f1f84 00*5", xbyak},
	{"undocumented", "16 32 64", "0F 1F is a NOP with any reg field, and with a register", "0f1fc0,0f1f38,0f1fc8 90", xedISA},
	{"stale-rex", "64", "REX.B before another prefix is ignored", "416690,414090", xedISA},
	{"wide-filler", "64", "with REX.W or 66 a filler keeps the whole register", "4889f6,488d7600,6687c0,668d7600", xedISA},
	{"chain", "16 32 64", "a jump may land on another, or on a NOP", "eb01 cc eb01 cc,90 eb02 0000 6690,eb01 66 90", xedISA},
}

// wrongPaddings each break one rule. With no request, that is nop of their length.
var wrongPaddings = []struct{ rule, modes, request, code, why string }{
	{"exact-length", "16 32 64", "nop 3", "6690", "one byte short"},
	{"exact-length", "16 32 64", "nop 3", "6690 6690", "one byte too many"},
	{"exact-length", "16 32 64", "nop 0", "90", "a loop that always runs once"},
	{"exact-length", "32 64", "nop 257", "90", "a length cut to 8 bits"},
	{"exact-length", "16 32 64", "align 16 3", "90*3", "the remainder in place of the distance"},
	{"exact-length", "32 64", "bundle 32 30 7", "", "the group still crosses"},
	{"exact-length", "32 64", "bundle-end 32 30 7", "6690", "the group starts on the boundary in place of ending there"},
	{"exact-length", "32 64", "jcc 26 6", "", "the jump still ends on the boundary"},
	{"least-length", "16 32 64", "align 8 8", "90*8", "a whole boundary where the position is aligned already"},
	{"least-length", "32 64", "bundle 32 25 7", "0f1f80 00*4", "a group that ends on the boundary is moved"},
	{"least-length", "32 64", "trap 4 4", "f4*4", "a whole boundary of traps where none is needed"},
	{"whole-instructions", "16 32 64", "", "90 66", "a trailing prefix joins the next instruction"},
	{"whole-instructions", "16 32 64", "", "0f1f", "a NOP without its ModRM"},
	{"whole-instructions", "32 64", "", "0f1f4400", "a 16-bit NOP lacks its displacement here"},
	{"whole-instructions", "32 64", "", "0f1f84 00*4", "a displacement that is one byte short"},
	{"whole-instructions", "64", "", "90 48", "a trailing REX joins the next instruction"},
	{"whole-instructions", "16", "", "0f1f06", "in 16-bit mode rm 6 takes a displacement"},
	{"valid-encoding", "16 32 64", "", "f090", "LOCK as a filler prefix"},
	{"valid-encoding", "16 32 64", "", "f00f1f00", "LOCK on a long NOP, which most decoders accept"},
	{"valid-encoding", "16 32 64", "", "66*15 90", "a 16-byte NOP"},
	{"valid-encoding", "32 64", "", "66*7 2e0f1f84 00*5", "LLVM's table taken to 16 bytes"},
	{"valid-encoding", "16 32 64", "", "8df6", "a LEA of a register"},
	{"no-effect", "64", "", "4190", "REX.B makes it an exchange with R8"},
	{"no-effect", "64", "", "664190", "REX.B after 66 exchanges AX"},
	{"no-effect", "64", "", "f3f24190", "F2 overrules F3, so REX.B exchanges"},
	{"no-effect", "64", "", "89f6", "a 32-bit MOV clears the top of RSI"},
	{"no-effect", "64", "", "87c0", "the long form of XCHG clears the top of RAX"},
	{"no-effect", "64", "", "8d742600", "a 32-bit filler in 64-bit code"},
	{"no-effect", "64", "", "67488d7600", "a 32-bit address clears the top of RSI"},
	{"no-effect", "64", "", "0f1f00 0f1f00 89f6", "a fault after right NOPs"},
	{"no-effect", "16 32", "", "4890", "48 is a DEC here"},
	{"no-effect", "16", "", "8d7600", "a 32-bit filler loads SI from BP here"},
	{"no-effect", "16", "", "0f1f84 00*5", "Intel's 8-byte NOP ends after 5 bytes here, and zeros follow"},
	{"no-effect", "16", "", "0f1f440000", "Intel's 5-byte NOP ends after 4 bytes here, and a zero follows"},
	{"no-effect", "32", "", "670f1f440000", "67 shortens the NOP, and a zero follows"},
	{"no-effect", "32 64", "", "8d7601", "a displacement of 1"},
	{"no-effect", "16 32 64", "", "00*4", "zero fill is an ADD to memory"},
	{"no-effect", "16 32 64", "", "cc*3", "trap fill where execution passes"},
	{"no-effect", "16 32 64", "", "f390", "PAUSE is a hint, and takes time"},
	{"no-effect", "32 64", "", "f30f1efa", "ENDBR64 makes a branch target"},
	{"no-effect", "32 64", "", "0f1900", "a reserved hint may get a meaning"},
	{"no-effect", "16 32 64", "", "eb01 cc cc", "a jump that lands one byte short, on a trap"},
	{"no-effect", "16 32 64", "", "7400", "a conditional jump"},
	{"jump-target", "16 32 64", "", "eb04 cc cc", "a displacement counted from the start of the jump"},
	{"jump-target", "16 32 64", "", "ebfe", "a jump to itself"},
	{"jump-target", "32 64", "", "eb80 cc*128", "128 does not fit in a short jump, and goes backward"},
	{"jump-target", "32", "", "66e90000", "a 16-bit jump cuts EIP"},
	{"jump-target", "64", "", "66e9 00*4", "66 E9 has one length on Intel and another on AMD"},
	{"bundle-crossing", "32 64", "bundle-end 32 30 7", "0f1f84 00*5 0f1f84 00*5 0f1f84 00*5 0f1f00", "one run of NOPs over the boundary"},
	{"bundle-crossing", "16 32 64", "bundle-end 4 3 2", "6690 90", "a 2-byte NOP over the boundary"},
	{"trap-padding", "16 32 64", "trap 4 1", "90*3", "NOPs let execution run into the next function"},
	{"trap-padding", "16 32 64", "trap 4 2", "0f0b", "UD2 does not trap when entered at its second byte"},
	{"trap-padding", "16 32 64", "trap 4 1", "f4 f4 00", "the last byte does not trap"},
	{"cpu-support", "16 32", "", "0f1f00", "the Pentium has no 0F 1F"},
}

// ruleSources says where each rule comes from.
var ruleSources = map[string]corpus.Source{
	"exact-length": subzero, "least-length": subzero, "whole-instructions": xedISA, "valid-encoding": xedISA, "no-effect": xedISA,
	"jump-target": xedISA, "bundle-crossing": nacl, "trap-padding": subzero, "cpu-support": xedChips, "isnop-agreement": xedISA,
	"interrupt-shadow": xedISA, "prefix-padding": xedISA,
	"branch-target": leb128, // only a fault in LEB128 is filed under it
}

func rightPadding(group string, r layout.Request, code corpus.Hex, suffix, why string, source corpus.Source) corpus.Vector {
	v := about(corpus.Padding, "right/"+group, r, why, source)
	v.Name, v.Bytes, v.Result = v.Name+suffix, code, corpus.Valid
	return v
}

func (b *builder) paddings(mode oracle.Mode) {
	for _, p := range rightPaddings {
		for _, text := range list(p.codes) {
			if code := unhex(text); strings.Contains(p.modes, fmt.Sprint(mode)) {
				b.addHarmless(rightPadding(p.name, ask(mode, "nop %d", len(code)), code, suffix(code), p.why, p.source))
			}
		}
	}
	requests := []layout.Request{ask(mode, "align 8 3"), ask(mode, "align 16 1"), ask(mode, "align 32 1"), ask(mode, "align 256 1")}
	for _, tool := range []string{"gas", "yasm", "nasm/smartalign-generic", "nasm/smartalign-k7", "nasm/smartalign-k8", "nasm/smartalign-p6"} {
		codes := b.assemble(tool, requests...)
		for _, r := range requests {
			if code, ok := codes[r.Key()]; ok {
				b.addHarmless(rightPadding(curate.Slug(tool), r, code, "", "what a real assembler gives", b.toolSource(tool)))
			}
		}
	}
	for _, text := range list("f4*3,cc*3,cc f4 cc") {
		code := unhex(text)
		b.vectors = append(b.vectors, rightPadding("trap", ask(mode, "trap 4 1"), code, suffix(code), "HLT and INT3 trap wherever they are entered", subzero))
	}
	b.wrongPaddings(mode)
}

func (b *builder) wrongPaddings(mode oracle.Mode) {
	for _, p := range wrongPaddings {
		if !strings.Contains(p.modes, fmt.Sprint(mode)) {
			continue
		}
		code := unhex(p.code)
		v := about(corpus.Padding, p.rule, ask(mode, "%s", cmp.Or(p.request, fmt.Sprint("nop ", len(code)))), p.why)
		v.Name, v.Bytes = v.Name+suffix(code), code
		b.addWrong(v, p.rule)
	}
}

// suffix tells apart the names of replies to one request.
func suffix(code corpus.Hex) string {
	switch {
	case len(code) == 0:
		return "/none"
	case len(code) > 8:
		return fmt.Sprintf("/%s-%s", code[:4], code[len(code)-2:])
	}
	return "/" + code.String()
}

// addWrong adds a wrong reply. It cites the CPU if that sees the harm.
func (b *builder) addWrong(v corpus.Vector, rule string) {
	v.Result, v.Rule, v.Truth = corpus.Invalid, rule, append(v.Truth, ruleSources[rule])
	if rule == "cpu-support" {
		v.CPU = "i586"
	}
	if replay.Request(&v).Op != layout.Layout { // which is never executed
		if harmless, seen := b.execute(v.Mode, v.Bytes); seen && !harmless && ruleSources[rule] == xedISA {
			v.Truth = append(v.Truth, b.cpuSource())
		}
	}
	b.vectors = append(b.vectors, v)
}

func (b *builder) marks(mode oracle.Mode) {
	if mode == oracle.Mode16 {
		return // the marks have no 16-bit form
	}
	for _, end := range []struct{ op, tag, other, ud2, misplaced string }{
		{"iaca-start", "6f", "de", "0f0b %s", "%s 0f0b"}, {"iaca-end", "de", "6f", "%s 0f0b", "0f0b %s"},
	} {
		add := func(name, code string, result corpus.Result, why string, source corpus.Source) {
			v := about(corpus.Mark, name, ask(mode, "%s", end.op), why, source)
			v.Bytes, v.Result = unhex(code), result
			if result == corpus.Invalid {
				v.Rule = "mark-bytes"
			}
			b.vectors = append(b.vectors, v)
		}
		plain := "bb" + end.tag + "000000 646790"
		add("plain", plain, corpus.Valid, "the form that uiCA looks for", uiCA)
		add("ud2", fmt.Sprintf(end.ud2, plain), corpus.Valid, "the form that Subzero emits, with UD2 outside the region", subzero)
		if mode == oracle.Mode64 {
			add("msvc", "65c60425"+end.tag+"000000"+end.tag, corpus.Valid, "the store through GS that MSVC emits", uiCA)
		}
		add("other-tag", "bb"+end.other+"000000 646790", corpus.Invalid, "the tag of the other mark", uiCA)
		add("big-endian", "bb000000"+end.tag+" 646790", corpus.Invalid, "the tag in the wrong byte order", uiCA)
		add("prefix-order", "bb"+end.tag+"000000 676490", corpus.Invalid, "the same NOP with its prefixes swapped, which no analyser matches", uiCA)
		add("other-register", "b8"+end.tag+"000000 646790", corpus.Invalid, "a MOV to EAX", uiCA)
		add("no-nop", "bb"+end.tag+"000000", corpus.Invalid, "the MOV alone", uiCA)
		add("ud2-inside", fmt.Sprintf(end.misplaced, plain), corpus.Invalid, "UD2 inside the measured region", subzero)
	}
}
