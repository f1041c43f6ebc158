package main

import (
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// A group is encodings that make one point.
type group struct {
	name, why string
	only      oracle.Mode // or 0 for every mode
	codes     []string    // zeros complete each, unless the group is about cut-off input
}

const cutOff = "cut-off"

func list(codes string) []string { return strings.Split(codes, ",") }

// cross puts each head before each tail.
func cross(heads, tails []string) (codes []string) {
	for _, head := range heads {
		for _, tail := range tails {
			codes = append(codes, head+" "+tail)
		}
	}
	return codes
}

var (
	everyLegacy = list("26,2e,36,3e,64,65,66,67,f2,f3")
	someREX     = list("40,41,42,44,48,49,4e,4f")
	addressings = list("00,04 24,04 25,05,06,40,44,46,80,84,86,c0")
	everyReg    = list("00,08,10,18,20,28,30,38")
	hintOpcodes = list("0f18,0f19,0f1a,0f1b,0f1c,0f1d,0f1e")
	selfLEAs    = list("8d36,8d7600,8d7426,8d7400,8db6,8db4,8db426,8d3435,8d34,8d6d00,8d2424")
)

var groups = []group{
	{"recommended", "the long NOPs of Intel's, AMD's and LLVM's tables; most are shorter in 16-bit mode", 0,
		list("90,6690,0f1f00,0f1f4000,0f1f440000,660f1f440000,0f1f80,0f1f84,660f1f84,2e0f1f84,66*2 0f1f84,662e0f1f84,66*3 0f1f84,66*2 2e0f1f84,66*6 2e0f1f84")},
	{"prefixed-90", "of the legacy prefixes only F3 changes what 90 means", 0, append(cross(everyLegacy, list("90")), list("646790,666690,66666690")...)},
	{"rex-90", "REX.B makes 90 an exchange with R8, and the other bits do nothing", 64, cross(someREX, list("90"))},
	{"rex-order", "a REX counts only directly before the opcode, but always adds to the length", 64,
		list("416690,664190,414090,404190,412e90,2e4190,664890,486690,414190,48660f1f00,66480f1f00,41480f1f00,486689f6,664889f6,482e89f6")},
	{"rep-order", "the later of F2 and F3 wins, and F3 makes 90 a PAUSE", 0, list("f2f390,f3f290,f3f390,f36690,66f390,f3f20f1efa,f2f30f1efa")},
	{"pause-rex", "90 is a PAUSE only if F3 is the last repeat prefix; else REX.B exchanges", 64, list("f34890,f24190,f3f24190,41f390")},
	{"not-rex", "outside 64-bit mode 40..4F are INC and DEC", 32, list("40,41,48")},
	{"not-rex", "outside 64-bit mode 40..4F are INC and DEC", 16, list("40,41,48")},
	{"addressing", "the length of 0F 1F follows ModRM, SIB and the address size", 0, cross(list("0f1f,670f1f"), addressings)},
	{"nop-reg", "only /0 is documented, but 0F 1F runs with any reg field", 0, append(cross(list("0f1f"), everyReg), list("0f1fc8,0f1fff")...)},
	{"prefixed-0f1f", "no prefix but LOCK changes what 0F 1F means", 0, cross(everyLegacy, list("0f1f00"))},
	{"rex-0f1f", "REX changes neither the meaning nor the layout of 0F 1F", 64, append(cross(someREX, list("0f1f00")), list("410f1f0424,410f1f05,420f1f0425,480f1fc0")...)},
	{"unread-operand", "the operand of a NOP is never accessed, whatever its address", 0, list("0f1f80ffffffff,640f1f40ff,650f1f8400ffffff7f")},
	{"lock", "LOCK faults on every padding instruction", 0,
		list("f090,f0f390,66f090,f06690,f00f1f00,f00f1fc0,f00f1800,f00f0d08,f00f1900,f0f30f1efa,f08d36,f089f6,f087c0,f0f4,f0cc,f0eb00")},
	{"limit", "an instruction may have 15 bytes and no more", 0,
		list("66*13 90,66*14 90,66*15 90,66*16 90,2e*14 90,2e*15 90,f3*14 90,f3*15 90,66*12 0f1f00,66*13 0f1f00,66*7 0f1f84,66*8 0f1f84,66*10 0f1f84,66*11 0f1f84,2e*13 89f6,2e*14 89f6")},
	{"rex-limit", "an ignored REX counts towards the 15 bytes", 64, list("48*14 90,48*15 90,41 66*13 90,41 66*14 90")},
	{"prefetch", "0F 18 and 0F 0D with memory are prefetches, but for a reserved 0F 18 /5", 0, append(cross(list("0f18"), everyReg), list("0f0d00,0f0d08,0f0d10,0f0d38")...)},
	{"hint-space", "all of 0F 18..1E runs, and a CPU may give any of it a meaning", 0, cross(hintOpcodes, list("00,c0,7f"))},
	{"hint-prefix", "a prefix selects MPX, CLDEMOTE or nothing in the hint space", 0, cross(list("66,f2,f3"), list("0f1a00,0f1ac0,0f1b00,0f1bc0,0f1c00"))},
	{"cet", "ENDBR and RDSSP are F3 0F 1E with a few ModRM values; the rest is reserved", 0, list("f30f1efa,f30f1efb,f30f1ec8,f30f1ef8,f30f1efc,0f1efa,660f1efa,f20f1efa,f30f1e08")},
	{"cet-rex", "REX.W selects RDSSPQ and IBHF", 64, list("f3480f1ec8,f3480f1ef8,f3480f1efa,f3410f1efa")},
	{"vendors-differ", "0F 0D with a register runs on Intel and faults on AMD", 0, list("0f0dc0,0f0dc8")},
	{"vendors-differ", "66 E9 has a 32-bit displacement on Intel and a 16-bit one on AMD", 64, list("66e900000000")},
	{"vendors-differ", "F3 with REX.B is a PAUSE on Intel, and an exchange with R8 on AMD", 64, list("f34190,f34990,f2f34190")},
	{"lea", "a LEA is a filler only if it loads a register with itself at full width in this mode", 0, cross(list(",66,67"), selfLEAs)},
	{"lea-rex", "in 64-bit mode a LEA filler needs REX.W, and REX must name one register on both sides", 64,
		append(cross(list("48"), selfLEAs), list("67488d7600,4c8d7600,498d7600,4d8d7600,4a8d742600,2e488d742600")...)},
	{"lea-near-miss", "a displacement, a scale or another register gives a LEA an effect", 0, list("8d7601,8d7e00,8d7466,8d3475,668db600000100,8db600000100,8df6")},
	{"move", "MOV and XCHG of a register with itself are fillers unless they clear the top half", 0, cross(list(",66"), list("89f6,8bff,87c0,87db,88c0,8ae4,86c0,89f7,87c1,88c4"))},
	{"move-rex", "REX sets the width of a MOV or XCHG, and can make its two registers differ", 64, list("4889f6,488bff,4887c0,4c89f6,4989f6,4d89f6,4589f6,4088e4,4488c0,4588c0")},
	{"trap", "HLT, INT3 and UD2 trap, with or without prefixes", 0, list("f4,cc,0f0b,66f4,2ecc,660f0b")},
	{"jump", "a jump is not a NOP, and the operand size sets the length of E9", 0, list("eb00,eb7f,eb80,e9,2eeb00")},
	{"jump-16", "66 changes the length of E9", 32, list("66e9")},
	{"jump-16", "66 changes the length of E9", 16, list("66e9")},
	{"mark", "an IACA mark starts with a MOV that overwrites EBX", 0, list("bb6f000000,66bb6f000000")},
	{"lookalike", "not padding, though it is used as fill or is one byte from a NOP", 0, list("0000,91,97,c3,9b,d9d0,f8,0f90c0,b090,8907")},
	{cutOff, "the bytes end inside the instruction", 0, list("66,f3,0f,660f,0f1f,0f1f04,0f1f40,0f1f44,0f1f4400,0f1f8000,0f1f84000000,0f18,f30f1e,8d,8d76,89,eb,e900,66*14")},
	{cutOff, "a REX alone is no instruction", 64, list("48,4166")},
}

func (b *builder) encodings(mode oracle.Mode) {
	for _, g := range groups {
		if g.only != 0 && g.only != mode {
			continue
		}
		for _, text := range g.codes {
			code := unhex(text)
			for g.name != cutOff && b.endsEarly(mode, code) {
				code = append(code, 0)
			}
			v := b.measure(mode, code)
			if v.Length > 0 && g.name != "recommended" {
				v.Bytes = v.Bytes[:v.Length]
			}
			if g.name == cutOff && v.Class != oracle.Truncated {
				continue // whole in this mode
			}
			v.Name, v.Why = fmt.Sprintf("encoding/%s/%d/%s", g.name, mode, v.Bytes), g.why
			b.vectors = append(b.vectors, v)
		}
	}
}

// endsEarly reports whether the instruction needs more bytes. One that is too long would do so without its prefixes.
func (b *builder) endsEarly(mode oracle.Mode, code []byte) bool {
	if n := len(split(mode, code).prefixes); n > 3 {
		code = code[n-3:]
	}
	return b.judge(b.cpu, mode, code).Class == oracle.Truncated
}
