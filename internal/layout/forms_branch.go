package layout

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A branch is judged by where it goes, so this file reads each way to write one and works out its target.
// Besides the one direct instruction, an assembler may write:
//
//	for a jump or call:     mov r11, target; jmp r11
//	for a jump:             jmp [p]; p: target
//	for a call:             call [p]; jmp over; p: target; over:
//	                        jmp over; p: target; over: call [p]
//	for a condition:        j<opposite> over; <any jump>; over:
//	for that, LOOP, JCXZ:   j<same> taken; jmp over; taken: <any jump>; over:
//
// It may also keep the target after the code: see forms_pool.go.

// The opcodes of a direct branch, before a displacement of a byte or of a word. A branch may lack either.
type opcodes struct{ short, near string }

var (
	jmpOpcodes  = opcodes{"\xeb", "\xe9"}
	callOpcodes = opcodes{near: "\xe8"}
)

func conditionOpcodes(condition int) opcodes {
	return opcodes{string([]byte{0x70 + byte(condition)}), string([]byte{0x0f, 0x80 + byte(condition)})}
}

// The values of ModRM's reg field with which FF is an indirect call or jump.
const (
	indirectCall = 2
	indirectJump = 4
)

// mostPointerGap is how many bytes may stand before a pointer, to align it.
const mostPointerGap = 15

// A branchReader recognises one sort of branch at an offset.
type branchReader func(r *Reader, at int) (Form, bool)

// eachOf makes the forms of a kind from its readers.
func eachOf(readers ...branchReader) Forms {
	return func(r *Reader, it *Item, at int) {
		for _, read := range readers {
			if form, ok := read(r, at); ok {
				r.Offer(form)
			}
		}
		r.offerVeneer(it)
	}
}

var (
	jmpForms  = eachOf((*Reader).jump, throughPool(indirectJump))
	callForms = eachOf(
		callOpcodes.direct, throughRegister(indirectCall), (*Reader).callThenPointer, (*Reader).pointerThenCall, throughPool(indirectCall),
	)
)

func conditionForms(condition int) Forms {
	same, opposite := conditionOpcodes(condition), conditionOpcodes(condition^1)
	return eachOf(same.direct, opposite.overJump, same.toJump)
}

// counterForms are those of LOOP or JCXZ, which have neither a near form nor an opposite.
func counterForms(opcode string) Forms {
	same := opcodes{short: opcode}
	return eachOf(same.direct, same.toJump)
}

// pinnedForms has just the one instruction, in the mode's own operand size.
func pinnedForms(o opcodes) Forms {
	return eachOf(func(r *Reader, at int) (Form, bool) { return o.sized(r, at, "", int(r.Mode)) })
}

// direct reads a branch of one instruction. Outside 64-bit mode, 66 gives it the other operand size.
func (o opcodes) direct(r *Reader, at int) (Form, bool) {
	if r.Mode == oracle.Mode64 || bytes.IndexByte(r.prefixesAt(at), 0x66) < 0 {
		return o.sized(r, at, "", int(r.Mode))
	}
	otherSize := 16 + 32 - int(r.Mode)
	if o == callOpcodes { // It would push an address of the wrong size, so for a call the 66 counts as an added prefix.
		return o.sized(r, at, "", otherSize)
	}
	return o.sized(r, at, "\x66", otherSize)
}

// sized reads a direct branch that has this prefix and cuts its target to so many bits.
func (o opcodes) sized(r *Reader, at int, prefix string, bits int) (Form, bool) {
	opcode, size, reach := o.near, min(bits/8, 4), Near
	if o.short != "" && r.Has(at+len(r.prefixesAt(at)), o.short) {
		opcode, size, reach = o.short, 1, Short
	}
	if opcode == "" {
		return Form{}, false
	}
	form, ok := r.instruction(at, prefix+opcode, size)
	if !ok {
		return Form{}, false
	}
	displacement := signExtend(r.Number(form.End-size, size), 8*size)
	form.Holds, form.Range = lowBits(r.Address+uint64(form.End)+displacement, bits), reach
	return form, true
}

// jump reads any form of a jump that is always taken, and has its target among its own bytes.
func (r *Reader) jump(at int) (Form, bool) {
	if form, ok := jmpOpcodes.direct(r, at); ok {
		return form, true
	}
	if form, ok := r.jumpThenPointer(at); ok {
		return form, true
	}
	return throughRegister(indirectJump)(r, at)
}

// goesTo reports whether a branch goes to an offset in the code.
func (r *Reader) goesTo(branch Form, offset int) bool {
	return branch.Holds == (r.Address+uint64(offset))&LastAddress(r.Mode)
}

// skippedJump reads the jump of any form that lies between a branch's end and its target.
func (r *Reader) skippedJump(skip Form) (Form, bool) {
	jump, ok := r.jump(skip.End)
	if !ok || !r.goesTo(skip, jump.End) {
		jump, ok = throughPool(indirectJump)(r, skip.End)
	}
	return jump, ok && r.goesTo(skip, jump.End)
}

// thenJump makes one form of a first instruction and the jump that ends its sequence.
// Only the first instruction of a sequence may have gained prefixes.
func thenJump(first, jump Form) (Form, bool) {
	ok := jump.Unprefixed == nil
	jump.Unprefixed, jump.Range = first.Unprefixed, max(jump.Range, Near)
	return jump, ok
}

// overJump reads this branch where it skips a jump.
func (o opcodes) overJump(r *Reader, at int) (Form, bool) {
	skip, ok := o.direct(r, at)
	if !ok {
		return Form{}, false
	}
	jump, ok := r.skippedJump(skip)
	if !ok {
		return Form{}, false
	}
	return thenJump(skip, jump)
}

// toJump reads this branch where it goes to a jump, which a short jump skips otherwise.
func (o opcodes) toJump(r *Reader, at int) (Form, bool) {
	taken, ok := o.direct(r, at)
	if !ok {
		return Form{}, false
	}
	skip, ok := jmpOpcodes.direct(r, taken.End)
	if !ok || skip.Unprefixed != nil || !r.goesTo(taken, skip.End) {
		return Form{}, false
	}
	jump, ok := r.skippedJump(skip)
	if !ok {
		return Form{}, false
	}
	return thenJump(taken, jump)
}

// indirect recognises an indirect jump or call that has no prefix but a REX.
func (r *Reader) indirect(at int, operation byte) (model.Inst, bool) {
	if !r.Has(at, "\xff") && !r.Has(at+1, "\xff") { // Most branches are direct, and this spares them the decoding.
		return model.Inst{}, false
	}
	inst := r.decode(at)
	return inst, isLegacy(&inst, 0xff) && inst.ModRM>>3&7 == operation && inst.Prefixes&^model.ActiveREX == 0
}

// throughRegister reads a load of the target into any register but the stack pointer, and a jump or call through that.
func throughRegister(operation byte) branchReader {
	return func(r *Reader, at int) (Form, bool) {
		const stackPointer = 4
		form, register, ok := r.load(at)
		if !ok || register == stackPointer {
			return Form{}, false
		}
		inst, ok := r.indirect(form.End, operation)
		if !ok || inst.ModRM < 0xc0 || registerOf(inst.ModRM, &inst, rexB) != register {
			return Form{}, false
		}
		form.End += int(inst.Length)
		form.Holds, form.Range = form.Holds&LastAddress(r.Mode), Far
		return form, true
	}
}

// throughPointer reads a jump or call through a pointer in the code. The form's data is just that pointer, wherever it lies.
func (r *Reader) throughPointer(at int, operation byte) (Form, bool) {
	inst, ok := r.indirect(at, operation)
	if !ok {
		return Form{}, false
	}
	address, ok := r.fixedAddress(&inst, at)
	offset, size := address-r.Address, int(r.Mode)/8
	if !ok || offset > uint64(len(r.Code)) || int(offset)+size > len(r.Code) {
		return Form{}, false
	}
	pointer := int(offset)
	return Form{End: at + int(inst.Length), Holds: r.Number(pointer, size), Range: Far, DataAt: pointer, DataEnd: pointer + size}, true
}

// dataFrom makes the data of a form begin at an offset, if its pointer is there or just after.
func dataFrom(form Form, at int) (Form, bool) {
	gap := form.DataAt - at
	form.DataAt = at
	return form, 0 <= gap && gap <= mostPointerGap
}

func (r *Reader) jumpThenPointer(at int) (Form, bool) {
	form, ok := r.throughPointer(at, indirectJump)
	if !ok {
		return Form{}, false
	}
	afterJump := form.End
	form.End = form.DataEnd
	return dataFrom(form, afterJump)
}

func (r *Reader) callThenPointer(at int) (Form, bool) {
	form, ok := r.throughPointer(at, indirectCall)
	if !ok {
		return Form{}, false
	}
	skip, ok := jmpOpcodes.direct(r, form.End)
	if !ok || skip.Unprefixed != nil || !r.goesTo(skip, form.DataEnd) {
		return Form{}, false
	}
	form.End = form.DataEnd
	return dataFrom(form, skip.End)
}

func (r *Reader) pointerThenCall(at int) (Form, bool) {
	skip, ok := jmpOpcodes.direct(r, at)
	call := skip.Holds - r.Address
	if !ok || skip.Unprefixed != nil || call > uint64(len(r.Code)) {
		return Form{}, false
	}
	form, ok := r.throughPointer(int(call), indirectCall)
	if !ok || form.DataEnd != int(call) {
		return Form{}, false
	}
	return dataFrom(form, skip.End)
}
