package fuzz

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// The panel lets the model decide what the CPU cannot see, and some machines
// lend no CPU. So here the model answers to witnesses that share no code with it.

// witnessed holds what the model says of code to the corpus, to the bytes, and to the decoders.
func (h *harness) witnessed(in *model.Inst, code []byte) error {
	if fault := cmp.Or(againstCorpus(in, code), againstBytes(in, code), againstX86asm(in, code), againstOlderSpelling(in, code),
		againstRecords(in), h.againstZydis(in, code), h.againstClaims(in, code)); fault != "" {
		return fmt.Errorf("the model says that % X in %d-bit mode %s (%s), but %s", code, in.Mode, in.Describe(), in.Result, fault)
	}
	return nil
}

func againstCorpus(in *model.Inst, code []byte) string {
	v := recorded().encodings[encoded{in.Mode, string(code)}]
	onIntel, _ := in.On(model.Intel).Answers() // and without MPX
	sameOnBoth := onIntel == in.On(model.AMD)
	if v == nil || v.Result == corpus.Acceptable || in.Class == v.Class && int(in.Length) == v.Length && sameOnBoth {
		return ""
	}
	return "the vector " + v.Name + " records " + v.Summary()
}

// againstBytes checks that the parts of an instruction are where the model says.
func againstBytes(in *model.Inst, code []byte) string {
	if in.Length == 0 {
		if in.Flow() != model.Straight || in.ModRMAt == 0 && in.Is(in.Map, in.Opcode) || in.Flaw == model.NoAddress && in.SelfAssigns() {
			return "what is no instruction has no flow, opcode or address"
		}
		return ""
	}
	prefixes := prefixSet(code[:in.OpcodeAt])
	if in.Prefixes&model.REX2 != 0 {
		prefixes = prefixSet(code[:in.OpcodeAt-2]) | model.REX2
	}
	switch {
	case model.Decode(slices.Clip(code[:in.Length]), in.Mode) != *in:
		return "it says otherwise without the bytes that follow"
	case model.Decode(slices.Clip(code[:in.Length-1]), in.Mode).Class != oracle.Truncated:
		return "it does not miss the last byte"
	case in.Prefixes != prefixes:
		return fmt.Sprintf("the prefixes are %b, not %b", prefixes, in.Prefixes)
	case code[in.ModRMAt-1] != in.Opcode, in.Is(in.Map, in.Opcode) != (in.Encoding == model.Legacy), in.Is(in.Map, ^in.Opcode), in.Is(in.Map+1, in.Opcode):
		return "the opcode is another"
	case in.HasModRM() && code[in.ModRMAt] != in.ModRM, in.HasModRM() != (in.SIBAt == in.ModRMAt+1):
		return "ModRM is another"
	}
	return ""
}

func prefixSet(prefixes []byte) (set model.Prefixes) {
	repNE, rep := bytes.LastIndexByte(prefixes, 0xf2), bytes.LastIndexByte(prefixes, 0xf3)
	for i, b := range prefixes {
		switch {
		case b == 0x66:
			set |= model.OperandSize
		case b == 0x67:
			set |= model.AddressSize
		case b == 0xf0:
			set |= model.Lock
		case b == 0xf2 && repNE > rep:
			set |= model.RepNE
		case b == 0xf3 && rep > repNE:
			set |= model.Rep
		case b == 0xf2, b == 0xf3:
			set |= model.OverruledRep
		case b>>4 != 4:
			set |= model.Segment
		case i == len(prefixes)-1:
			set |= model.ActiveREX
		default:
			set |= model.StaleREX
		}
	}
	return set
}

// againstX86asm works out flow, class and words from the operands that x86asm reads.
// Where the two differ in length, the panel has judged already.
func againstX86asm(in *model.Inst, code []byte) string {
	if in.Length == 0 || in.Encoding != model.Legacy || in.Prefixes&model.StaleREX != 0 {
		return ""
	}
	x, err := x86asm.Decode(code[:in.Length], int(in.Mode))
	if err != nil || x.Op == 0 || x.Len != int(in.Length) {
		return ""
	}
	rel, relative := x.Args[0].(x86asm.Rel)
	class, words := meaning(&x, code[in.OpcodeAt])
	switch {
	case in.Flow() != flowOf(&x):
		return fmt.Sprintf("%v has flow %d, not %d", x, flowOf(&x), in.Flow())
	case relative && x.Op != x86asm.XBEGIN && int32(rel) != in.Disp:
		return fmt.Sprintf("%v has no displacement of %d", x, in.Disp)
	case in.Effect&oracle.Varies != 0:
		if !vendorsDiffer(&x, in) {
			return fmt.Sprintf("no CPUs differ on %v", x)
		}
	case in.Class == oracle.Hint: // few of which x86asm knows
	case in.Class != class || !strings.Contains(in.Describe(), words):
		return fmt.Sprintf("%v is of class %s, and %q", x, class, words)
	}
	return ""
}

func vendorsDiffer(x *x86asm.Inst, in *model.Inst) bool {
	_, relative := x.Args[0].(x86asm.Rel)
	return x.Op == x86asm.UD0 || x.Op == x86asm.UD1 || x.Op == x86asm.PREFETCHW ||
		relative && x.Mode == 64 && x.DataSize == 16 || in.Opcode == 0x90 && in.Prefixes&model.Rep != 0 && in.REX&1 != 0
}

func flowOf(x *x86asm.Inst) model.Flow {
	_, relative := x.Args[0].(x86asm.Rel)
	switch op := x.Op; {
	case op == x86asm.JMP && relative:
		return model.Jump
	case op == x86asm.CALL && relative:
		return model.Call
	case op == x86asm.JMP, op == x86asm.LJMP:
		return model.IndirectJump
	case op == x86asm.CALL, op == x86asm.LCALL:
		return model.IndirectCall
	case op == x86asm.RET, op == x86asm.LRET, op == x86asm.IRET, op == x86asm.IRETD, op == x86asm.IRETQ:
		return model.Return
	case relative && op != x86asm.XBEGIN:
		return model.Branch
	}
	return model.Straight
}

// meaning gives the class of an instruction, and words that its description must have.
func meaning(x *x86asm.Inst, opcode byte) (oracle.Class, string) {
	first, _ := x.Args[0].(x86asm.Reg)
	second, _ := x.Args[1].(x86asm.Reg)
	_, toMemory := x.Args[0].(x86asm.Mem)
	switch flow := flowOf(x); {
	case x.Op == x86asm.NOP, opcode == 0x90 && first == second:
		return oracle.Nop, "is a NOP"
	case opcode == 0x90:
		return oracle.Other, "exchanges " + name(second) + " with " + name(first)
	case x.Op == x86asm.HLT, x.Op == x86asm.UD2, opcode == 0xcc:
		return oracle.Trap, x.Op.String()
	case opcode == 0xbb:
		return oracle.Other, "overwrites " + name(first)
	case x.Op == x86asm.LEA, opcode >= 0x86 && opcode <= 0x8b && first != 0 && second != 0:
		return assignment(x)
	case flow == model.Jump && x.Mode != 16 && x.DataSize == 16:
		return oracle.Other, map[int]string{32: "cuts EIP", 64: "cuts RIP"}[x.Mode]
	case flow == model.Jump:
		return oracle.Other, fmt.Sprintf("jumps to %+d ", int32(x.Len)+int32(x.Args[0].(x86asm.Rel)))
	case flow != model.Straight:
		return oracle.Other, "branch, call or return"
	case opcode == 0 && toMemory:
		return oracle.Other, "ADD to memory"
	case opcode>>4 == 4:
		return oracle.Other, "INC or DEC"
	}
	return oracle.Other, "not a padding instruction"
}

// assignment is meaning for a LEA, or a MOV or XCHG of registers.
func assignment(x *x86asm.Inst) (oracle.Class, string) {
	target := x.Args[0].(x86asm.Reg)
	number, bits := numbered(target)
	same, kept := x.Args[1] == target, bits
	if address, ok := x.Args[1].(x86asm.Mem); ok {
		addend := address.Base
		if address.Index != 0 {
			if addend = 0; address.Base == 0 && address.Scale == 1 {
				addend = address.Index
			}
		}
		source, _ := numbered(addend)
		same, kept = source == number && address.Disp<<(64-bits) == 0, min(bits, x.AddrSize)
	}
	what := x.Op.String()
	switch {
	case !same && x.Op == x86asm.XCHG: // which changes both, and is named after the one in ModRM.reg
		return oracle.Other, what + " that changes " + name(x.Args[1].(x86asm.Reg))
	case !same:
		return oracle.Other, what + " that changes " + name(target)
	case kept < bits, bits == 32 && x.Mode == 64:
		return oracle.Other, fmt.Sprintf("%s of %s to itself, which clears the top half of %s", what, name(register(number, kept)), name(register(number, 2*kept)))
	}
	return oracle.Filler, what + " of " + name(target) + " to itself, with no effect"
}

// numbered gives the number and width of a register of 16 bits or more, and else -1 and 8.
func numbered(r x86asm.Reg) (number, bits int) {
	if r < x86asm.AX || r > x86asm.R15 {
		return -1, 8
	}
	return int(r-x86asm.AX) % 16, 16 << ((r - x86asm.AX) / 16)
}

func register(number, bits int) x86asm.Reg { return x86asm.AX + x86asm.Reg(bits/32*16+number) }

// name spells a register as Intel does.
func name(r x86asm.Reg) string {
	switch text := r.String(); {
	case r >= x86asm.SPB && r <= x86asm.DIB:
		return text[:2] + "L"
	case r >= x86asm.R8L && r <= x86asm.R15L:
		return strings.TrimSuffix(text, "L") + "D"
	default:
		return text
	}
}

// hintNames gives the model's name for a hint by the start of Zydis's mnemonic.
var hintNames = map[string]string{
	"nop": "", "pause": "PAUSE", "prefetch": "a prefetch", "bnd": "an MPX instruction",
	"cldemote": "CLDEMOTE", "endbr64": "ENDBR64", "endbr32": "ENDBR32", "rdssp": "RDSSP", "ibhf": "IBHF",
}

// againstZydis checks two things that only Zydis knows enough for: the names
// of hints, and that the model, which may abstain, has a length for every instruction.
func (h *harness) againstZydis(in *model.Inst, code []byte) string {
	if h.zydis == nil || in.Class != oracle.Hint && in.Flaw != model.UnknownOpcode {
		if in.Class != oracle.Hint && in.HintName() != "" {
			return "only a hint has a hint's name"
		}
		return ""
	}
	text := h.zydis.Describe(in.Mode, code)
	if text == "" || in.Effect&oracle.Varies != 0 {
		return ""
	}
	for _, word := range strings.Fields(text) {
		for start, want := range hintNames {
			if !strings.HasPrefix(word, start) {
				continue
			}
			want = cmp.Or(want, newerHint(in))
			if in.HintName() == want && strings.Contains(in.Describe(), cmp.Or(want, "reserved")) {
				return ""
			}
		}
	}
	return "Zydis reads " + text
}

// newerHint names what XED's data files assign, and Zydis 4 still takes for a NOP.
func newerHint(in *model.Inst) string {
	switch reg := in.ModRM >> 3 & 7; {
	case in.Opcode == 0x18 && in.ModRM < 0xc0 && (reg == 4 || reg >= 6):
		return "a prefetch" // PREFETCHRST2, PREFETCHIT1 and PREFETCHIT0
	case in.Opcode == 0x1e && in.ModRM == 0xf8 && in.Prefixes&model.Rep != 0 && in.REX >= 0x48:
		return "IBHF"
	}
	return ""
}
