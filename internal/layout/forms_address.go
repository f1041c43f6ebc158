package layout

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// This file reads the instructions that hold an address. They have many encodings, so it goes by what they do.

// addrForms takes any one MOV or LEA that leaves an address in RAX.
func addrForms(r *Reader, _ *Item, at int) {
	if form, register, ok := r.load(at); ok && register == 0 {
		r.Offer(form)
	}
}

// storeForms takes a MOV of the item's 32-bit value to a fixed address.
func storeForms(r *Reader, it *Item, at int) {
	inst := r.decode(at)
	if !isLegacy(&inst, 0xc7) || inst.ModRM>>3&7 != 0 || inst.OperandBits() != 32 || r.immediate(&inst, at) != it.Value {
		return
	}
	if address, ok := r.fixedAddress(&inst, at); ok {
		r.Offer(r.formOf(&inst, at, address))
	}
}

// The bits of a REX that extend the number of a register.
const (
	rexB = 1 << iota
	rexX
	rexR
)

func registerOf(field byte, inst *model.Inst, rexBit byte) int {
	if inst.REX&rexBit != 0 {
		return 8 + int(field&7)
	}
	return int(field & 7)
}

// load recognises a MOV or LEA that gives a whole register a fixed value.
func (r *Reader) load(at int) (form Form, register int, ok bool) {
	inst := r.decode(at)
	var value uint64
	switch {
	case inst.OperandBits() == 16 && r.Mode != oracle.Mode16: // It would keep the top of the register.
		return Form{}, 0, false
	case isLegacy(&inst, 0xb8|inst.Opcode&7):
		register, value = registerOf(inst.Opcode, &inst, rexB), r.immediate(&inst, at)
	case isLegacy(&inst, 0xc7) && inst.ModRM&0xf8 == 0xc0:
		register, value = registerOf(inst.ModRM, &inst, rexB), signExtend(r.immediate(&inst, at), 32)
	case isLegacy(&inst, 0x8d):
		register = registerOf(inst.ModRM>>3, &inst, rexR)
		value, ok = r.fixedAddress(&inst, at)
		if !ok {
			return Form{}, 0, false
		}
	default:
		return Form{}, 0, false
	}
	return r.formOf(&inst, at, lowBits(value, inst.OperandBits())), register, true
}

// isLegacy reports a whole instruction with a one-byte opcode that needs no APX.
func isLegacy(inst *model.Inst, opcode byte) bool {
	return inst.Length != 0 && inst.Is(0, opcode) && inst.Prefixes&model.REX2 == 0
}

func (r *Reader) immediate(inst *model.Inst, at int) uint64 {
	return r.Number(at+int(inst.ImmAt), int(inst.Length-inst.ImmAt))
}

// fixedAddress returns the address of a memory operand that names no register but the instruction pointer.
func (r *Reader) fixedAddress(inst *model.Inst, at int) (address uint64, ok bool) {
	const displacementOnly16, displacementOnly, hasSIB, noBaseOrIndex = 0x06, 0x05, 0x04, 0x25
	address = uint64(int64(inst.Disp))
	switch operand := inst.ModRM & 0xc7; {
	case inst.AddressBits() == 16:
		ok = operand == displacementOnly16
	case operand == displacementOnly && r.Mode == oracle.Mode64:
		address, ok = address+r.Address+uint64(at)+uint64(inst.Length), true
	default:
		ok = operand == displacementOnly || operand == hasSIB && inst.SIB&0x3f == noBaseOrIndex && inst.REX&rexX == 0
	}
	return lowBits(address, inst.AddressBits()), ok
}

// formOf makes the form of one instruction. Its value already follows from its sizes and its REX, so any other prefix was added.
func (r *Reader) formOf(inst *model.Inst, at int, value uint64) Form {
	form := Form{End: at + int(inst.Length), Holds: value}
	if inst.Prefixes&^(model.OperandSize|model.AddressSize|model.ActiveREX) == 0 {
		return form
	}
	form.Unprefixed = slices.DeleteFunc(slices.Clone(r.prefixesAt(at)), func(prefix byte) bool { return prefix != 0x66 && prefix != 0x67 })
	if inst.REX != 0 {
		form.Unprefixed = append(form.Unprefixed, inst.REX)
	}
	form.Unprefixed = append(form.Unprefixed, r.Code[at+int(inst.OpcodeAt):form.End]...)
	return form
}
