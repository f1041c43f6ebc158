// Package feature finds out what it is about an instruction that a decoder gets wrong.
//
// One fault in a decoder shows on thousands of encodings, and a report should have it once. So each
// failing input is made plainer, one part at a time, for as long as the decoder stays wrong about it.
// What cannot be taken away is what brings the fault about, and [Name] names the most telling of it.
//
// The steps and their order are fixed, so the name depends on the input and the decoder alone, never on
// what else was asked. The early steps jump to forms that many inputs share, which keeps the experiments few.
package feature

import (
	"bytes"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Trial is a plainer form of a failing input. An empty Input is to be passed over.
type Trial struct {
	Input oracle.Input
	// Control, unless it is empty, must fail too.
	Control oracle.Input
	// OnlyForLength says that the form counts only if the decoder gives it a wrong length.
	OnlyForLength bool
}

// A Step appends the trials for an input, the plainest first. The first that fails takes the input's place.
type Step func(trials []Trial, input *oracle.Input, mode oracle.Mode) []Trial

// Steps are to be taken in this order.
var Steps = []Step{
	mend, Bare, onParts(onePrefix), onParts(fewerValues), onParts(otherEncoding), onParts(intoFamily),
	onParts(plainerOperand), onParts(sameLength), onParts(fewerPrefixes), shorterRun, onParts(intoFamily), onParts(plainerOperand),
	onParts(plainerPrefixes), onParts(commonOpcode),
}

// Bare is the step that keeps only the opcode, its ModRM.reg, and whether the operand is a register.
var Bare = onParts(bare)

// onParts makes a step that leaves alone what is no whole instruction.
func onParts(step func(p parts, inst *model.Inst, try func(Trial))) Step {
	return func(trials []Trial, input *oracle.Input, mode oracle.Mode) []Trial {
		if p, inst, whole := split(input.Code(), mode); whole {
			step(p, &inst, func(t Trial) { trials = append(trials, t) })
		}
		return trials
	}
}

func (p parts) trial() Trial { return Trial{Input: p.join()} }

// mend makes a whole instruction of one that is cut off, too long or has a misplaced REX2. A decoder that
// takes an instruction for shorter than it is accepts all these, and that is no second fault.
func mend(trials []Trial, input *oracle.Input, mode oracle.Mode) []Trial {
	code := input.Code()
	flaw := model.Decode(code, mode).Flaw
	if flaw != model.CutOff && flaw != model.TooLong && flaw != model.IllegalREX2 {
		return trials
	}
	at := layout.CountPrefixes(code, mode)
	var heeded []byte
	for i, prefix := range code[:at] {
		isLast := bytes.LastIndexByte(code[:at], prefix) == i
		if isLast && prefix != lock && !rules.IsSegment(prefix) && (!isREX(prefix) || i == at-1) {
			heeded = append(heeded, prefix)
		}
	}
	code = withoutLock(code, at)
	withRegister := slices.Concat(code, []byte{0xf0}) // for an opcode that does not take the ModRM 00
	firstPrefixes := slices.Concat(code[:min(at, oracle.MaxLength-1)], []byte{0x90})
	eachKind := append(distinct(code[:at]), 0x90)
	lastPrefixes := slices.Concat(code[max(0, at-oracle.MaxLength/2):at], []byte{0x90})
	for _, mended := range [][]byte{code[at:], slices.Concat(heeded, code[at:]), code, withRegister, firstPrefixes, lastPrefixes, eachKind} {
		if whole := filled(mended); whole != *input {
			trials = append(trials, Trial{Input: whole, OnlyForLength: true})
		}
	}
	if flaw == model.TooLong {
		trials = append(trials, Trial{Input: oracle.NewInput(append(bytes.Repeat([]byte{0x66}, oracle.MaxLength), 0x90))})
	}
	return trials
}

// shorterRun takes a few prefixes off the ends of a run that brings an instruction near the limit
// of 15 bytes or past it, for the same reason as mend. The fault may need most of the run.
func shorterRun(trials []Trial, input *oracle.Input, mode oracle.Mode) []Trial {
	const mostMissized = 4
	code := input.Code()
	inst, at := model.Decode(code, mode), layout.CountPrefixes(code, mode)
	length := int(inst.Length)
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		length = len(code) + 1
	}
	if at <= mostMissized || length+mostMissized <= oracle.MaxLength {
		return trials
	}
	code = withoutLock(code, at)
	for fewer := mostMissized; fewer > 0; fewer-- {
		for first := range fewer + 1 {
			shorter := slices.Concat(code[first:at-(fewer-first)], code[at:])
			trials = append(trials, Trial{Input: filled(shorter), OnlyForLength: true})
		}
	}
	return trials
}

// filled adds zeros up to 15 bytes.
func filled(code []byte) oracle.Input {
	in := oracle.NewInput(code)
	in.Len = max(in.Len, oracle.MaxLength)
	return in
}

// withPlainOperand tries an instruction on the plainest memory, and then on a register if it had one.
func withPlainOperand(p parts, try func(Trial)) {
	try(p.withoutValues().withOperand(0, 0).trial())
	if p.hasRegisterOperand() {
		try(p.withoutValues().withOperand(0xc0, 0).trial())
	}
}

func bare(p parts, _ *model.Inst, try func(Trial)) { withPlainOperand(p.withPrefixes(), try) }

// onePrefix keeps the opcode and one prefix.
func onePrefix(p parts, _ *model.Inst, try func(Trial)) {
	for _, prefix := range distinct(p.prefixes) {
		withPlainOperand(p.withPrefixes(prefix), try)
	}
}

// distinct lists each prefix once, in an order that does not depend on where it stands.
func distinct(prefixes []byte) []byte { return slices.Compact(slices.Sorted(slices.Values(prefixes))) }

// fewerValues clears the displacement, the immediate and what follows them: all three, or else all but one.
func fewerValues(p parts, _ *model.Inst, try func(Trial)) {
	none := p.withoutValues()
	disp, imm, atTheEnd, tail, both := none, none, none, none, p
	disp.disp = p.disp
	imm.imm = p.imm
	atTheEnd.padded, atTheEnd.tail = false, nil
	tail.padded = p.padded
	both.padded = true
	try(none.trial())
	for _, form := range []parts{disp, imm, both} {
		try(form.trial())
	}
	if len(p.tail) == 0 {
		try(atTheEnd.trial())
	} else {
		try(tail.trial())
	}
}

// otherEncoding moves the prefixes to 90, where they stand alone, and spells a REX2 as a REX.
func otherEncoding(p parts, inst *model.Inst, try func(Trial)) {
	if len(p.prefixes) > 0 || !p.padded {
		try(p.on90().trial())
	}
	if inst.Prefixes&model.REX2 != 0 {
		p.prefixes = append(slices.Clone(p.prefixes), inst.REX)
		p.opcode = []byte{0x0f, inst.Opcode}[1-inst.Map:]
		try(p.trial())
	}
}

// intoFamily leaves an opcode outside the padding family for one inside, where LOCK would fault.
func intoFamily(p parts, inst *model.Inst, try func(Trial)) {
	if inst.Family() != model.Outside {
		return
	}
	p.prefixes = withoutLock(p.prefixes, len(p.prefixes))
	if p.hasModRM || inst.Flow() == model.Branch {
		try(Trial{Input: p.onCommonOpcode().join(), OnlyForLength: true})
	}
}

// plainerOperand tries each feature of an address alone.
func plainerOperand(p parts, inst *model.Inst, try func(Trial)) {
	if !p.hasModRM {
		return
	}
	mod, rm := p.modrm&0xc0, p.modrm&7
	operands := [][2]byte{{0, 0}, {mod, 0}}
	if mod == 0 && inst.ImmAt > inst.DispAt { // The displacement may matter, rather than the lack of a base.
		operands = append(operands, [2]byte{0x80, 0})
	}
	if inst.DispAt > inst.SIBAt {
		operands = append(operands, [2]byte{4, 0}, [2]byte{mod | 4, 0}, [2]byte{4, p.sib & 0xf8})
	}
	if !p.hasRegisterOperand() {
		operands = append(operands, [2]byte{rm, p.sib})
	}
	for _, operand := range operands {
		try(p.withOperand(operand[0], operand[1]).trial())
	}
}

// sameLength asks whether only the length of a long instruction matters. Two NOPs of that
// length, one with few prefixes and one with many, have nothing else in common.
func sameLength(p parts, inst *model.Inst, try func(Trial)) {
	longNop := parts{mode: p.mode, opcode: []byte{0x0f, 0x1f}, hasModRM: true, modrm: 0x84, padded: true}
	plain := longNop.join()
	missing := int(inst.Length) - int(model.Decode(plain.Code(), p.mode).Length)
	if missing >= 0 {
		run := bytes.Repeat([]byte{inertPrefix}, int(inst.Length)-1)
		try(Trial{Input: longNop.on90().withPrefixes(run...).join(), Control: longNop.withPrefixes(run[:missing]...).join()})
	}
}

// fewerPrefixes tries no prefix, each one, and each two in their order.
func fewerPrefixes(p parts, _ *model.Inst, try func(Trial)) {
	if len(p.prefixes) == 0 {
		return
	}
	try(p.withPrefixes().trial())
	kinds := distinct(p.prefixes)
	for _, prefix := range kinds {
		try(p.withPrefixes(prefix).trial())
	}
	for _, first := range kinds {
		for _, second := range kinds {
			if bytes.IndexByte(p.prefixes, first) < bytes.LastIndexByte(p.prefixes, second) {
				try(p.withPrefixes(first, second).trial())
			}
		}
	}
}

// plainerPrefixes asks whether the kinds of the prefixes matter, or any would do.
func plainerPrefixes(p parts, _ *model.Inst, try func(Trial)) {
	var runs [][]byte
	switch run := p.prefixes; len(run) {
	case 0:
	case 1:
		runs = append(runs, []byte{inertPrefix})
		for _, rex := range plainerREX(run[0]) {
			runs = append(runs, []byte{rex})
		}
	case 2:
		runs = [][]byte{{inertPrefix, inertPrefix}, {inertPrefix, 0x66}, {0x66, inertPrefix}, {inertPrefix, run[1]}, {run[0], inertPrefix}}
		for _, rex := range plainerREX(run[1]) {
			runs = append(runs, []byte{run[0], rex})
		}
	default:
		// In a longer run only a REX before another prefix is named, so it remains to see whether that matters.
		runs = [][]byte{withSegmentsFor(run, len(run)-1, isREX)}
	}
	for _, run := range runs {
		try(p.withPrefixes(run...).trial())
	}
}

// plainerREX lists a REX with no bits, with just its W, and without its W. Of another prefix it lists nothing.
func plainerREX(prefix byte) []byte {
	if !isREX(prefix) {
		return nil
	}
	return []byte{0x40, prefix &^ 7, prefix &^ rexW}
}

func withoutLock(code []byte, prefixes int) []byte {
	return withSegmentsFor(code, prefixes, func(prefix byte) bool { return prefix == lock })
}

// withSegmentsFor replaces some of the first bytes of code. It takes segment prefixes that code lacks, while there are any,
// since a decoder may count the kinds of prefix.
func withSegmentsFor(code []byte, first int, replaces func(prefix byte) bool) []byte {
	const segments = "\x2e\x3e\x26\x36\x64\x65"
	code = slices.Clone(code)
	for i, prefix := range code[:first] {
		if replaces(prefix) {
			lacking := slices.IndexFunc([]byte(segments), func(segment byte) bool { return !slices.Contains(code, segment) })
			code[i] = segments[max(lacking, 0)]
		}
	}
	return code
}

// commonOpcode asks whether a fault on a bare opcode is one on every instruction, or on every ModRM.
func commonOpcode(p parts, _ *model.Inst, try func(Trial)) {
	if len(p.prefixes) > 0 || p.disp != 0 || p.imm != 0 {
		return
	}
	try(p.on90().trial())
	if p.hasModRM {
		try(Trial{Input: p.onCommonOpcode().join(), OnlyForLength: true})
	}
}
