package link

import "fmt"

// A gotInstruction takes a register and a GOT slot. Each is a form in each encoding.
type gotInstruction struct {
	operation operation
	family    string
	twoByte   bool // its opcode follows 0F
	opcode    byte
	emittedBy string
}

var gotInstructions = []gotInstruction{
	{opMov, "mov", false, 0x8b, "gcc -fPIC"},
	{opAdd, "arithmetic", false, 0x03, "clang -O2 -fPIC"},
	{opOr, "arithmetic", false, 0x0b, "clang -O2 -fPIC"},
	{opAdc, "arithmetic", false, 0x13, ""},
	{opSbb, "arithmetic", false, 0x1b, ""},
	{opAnd, "arithmetic", false, 0x23, "clang -O2 -fPIC"},
	{opSub, "arithmetic", false, 0x2b, "gcc -O2 -fPIC"},
	{opXor, "arithmetic", false, 0x33, "clang -O2 -fPIC"},
	{opCmp, "arithmetic", false, 0x3b, "gcc -O2 -fPIC"},
	{opTest, "test", false, 0x85, ""},
	{opLea, "lea", false, 0x8d, ""},
	{opImul, "imul", true, 0xaf, ""},
	{opCmove, "cmov", true, 0x44, ""},
}

// form has all that does not depend on the encoding. Slot is the text of the memory operand.
func (in gotInstruction) form(suffix, slot, register string) *Form {
	f := &Form{Name: in.operation.String() + suffix, Family: in.family, text: fmt.Sprintf("%s %s,%s", in.operation, slot, register),
		does: action{operation: in.operation, to: regA, with: regA}}
	switch in.operation {
	case opTest:
		f.text = fmt.Sprintf("test %s,%s", register, slot)
	case opLea:
		f.does = action{operation: opMov, value: slotAddress, to: regA}
		f.addends = []int{8, -8}
	}
	return f
}

// opcodes is the opcode with its escape.
func (in gotInstruction) opcodes() string {
	if in.twoByte {
		return fmt.Sprintf("0f %02x", in.opcode)
	}
	return fmt.Sprintf("%02x", in.opcode)
}

// immediate is the opcode, ModRM and operand of the same instruction with the address as an immediate, or "" if the psABI has none.
func (in gotInstruction) immediate() string {
	switch {
	case in.operation == opMov:
		return "c7 c0^rm.A <address>"
	case in.operation == opTest:
		return "f7 c0^rm.A <address>"
	case in.operation <= opCmp:
		return fmt.Sprintf("81 %02x^rm.A <address>", 0xc0|byte(in.operation)<<3)
	}
	return ""
}

func patternf(format string, args ...any) pattern { return pattern(fmt.Sprintf(format, args...)) }

const ripSlot = "SYM@GOTPCREL+N(%rip)"

func gotForms64() (all []*Form) {
	for _, in := range gotInstructions {
		all = append(all, in.withREX("", "%A", "48"), in.withREX("32", "%A32", "40?"))
	}
	all = append(all, branchForms64()...)
	all = append(all,
		&Form{Name: "push", Family: "push", EmittedBy: "gcc -O2 -fPIC", text: "push " + ripSlot, code: "ff 35 <slot>", does: action{operation: opPush},
			Outputs: []Output{{"immediate", seenInLd, "2e 68 <address>"}}},
		&Form{Name: "cmp-reversed", Family: "arithmetic", Registers: choices(firstRegisters(16)),
			text: "cmp %A," + ripSlot, code: "48^R.A 39 05^reg.A <slot>", does: action{operation: opCmp, with: regA, reversed: true}},
		// An immediate follows the field, so the relocation's addend is not the usual -4.
		&Form{Name: "cmp-zero", Family: "addend", EmittedBy: "gcc -O2 -fPIC",
			text: "cmpq $0," + ripSlot, code: "48 83 3d <slot> 00", does: action{operation: opCmp, reversed: true}},
		&Form{Name: "mov-top", Family: "addend", Registers: choices(firstRegisters(16)), addends: []int{4}, onlyAddend: true,
			text: "mov " + ripSlot + ",%A32", code: "40?^R.A 8b 05^reg.A <slot>", does: action{operation: opMov, value: addressTopHalf, bits: 32, to: regA}},
		&Form{Name: "movrs", Family: "movrs", Needs: "MOVRS", Registers: choices(firstRegisters(16)),
			text: "movrs " + ripSlot + ",%A", code: "48^R.A 0f 38 8b 05^reg.A <slot>", does: action{operation: opMov, to: regA}},
	)
	return append(all, apxForms()...)
}

func (in gotInstruction) withREX(suffix, register, rex string) *Form {
	f := in.form(suffix, ripSlot, register)
	f.Registers = choices(firstRegisters(16))
	f.code = patternf("%s^R.A %s 05^reg.A <slot>", rex, in.opcodes())
	if suffix == "" {
		f.EmittedBy = in.emittedBy
	} else {
		f.does.bits = 32
	}
	if in.operation == opMov {
		f.Outputs = []Output{{"lea", amd64GOT, patternf("%s^R.A 8d 05^reg.A <relative>", rex)}}
	}
	if in.immediate() != "" {
		f.Outputs = append(f.Outputs, Output{"immediate", amd64GOT, patternf("%s^B.A %s", rex, in.immediate())})
	}
	return f
}

func callOutputs(source string) []Output {
	return []Output{{"addr32 call", source, "67 e8 <relative>"}, {"nop, call", source, "90 ; e8 <relative>"}, {"call, nop", source, "e8 <relative> ; 90"}}
}

func jmpOutputs(source string) []Output { return []Output{{"jmp, nop", source, "e9 <relative> ; 90"}} }

func branchForms64() []*Form {
	call, jmp := action{operation: opCall}, action{operation: opJmp}
	return []*Form{
		{Name: "call", Family: "indirect call", EmittedBy: "gcc -fno-plt", text: "call *" + ripSlot, code: "ff 15 <slot>", does: call, Outputs: callOutputs(amd64GOT)},
		{Name: "jmp", Family: "indirect jump", EmittedBy: "gcc -O2 -fno-plt", text: "jmp *" + ripSlot, code: "ff 25 <slot>", does: jmp, Outputs: jmpOutputs(amd64GOT)},
		{Name: "call-notrack", Family: "indirect call", text: "notrack call *" + ripSlot, code: "3e ff 15 <slot>", does: call},
		{Name: "jmp-notrack", Family: "indirect jump", text: "notrack jmp *" + ripSlot, code: "3e ff 25 <slot>", does: jmp},
		{Name: "call-rex", Family: "rex branch", text: "rex64 call *" + ripSlot, code: "48 ff 15 <slot>", does: call},
		{Name: "jmp-rex", Family: "rex branch", text: "rex64 jmp *" + ripSlot, code: "48 ff 25 <slot>", does: jmp},
	}
}

func apxForms() (all []*Form) {
	for _, in := range gotInstructions {
		all = append(all, in.withREX2("-rex2", "%A", 0x08), in.withREX2("32-rex2", "%A32", 0))
	}
	for _, in := range gotInstructions {
		if in.operation >= opCmp && in.operation != opImul {
			continue
		}
		all = append(all, in.withEVEX(ripSlot, true, false))
		if in.operation != opAdc && in.operation != opSbb {
			all = append(all, in.withEVEX(ripSlot, false, true), in.withEVEX(ripSlot, true, true))
		}
	}
	all = append(all,
		&Form{Name: "call-rex2", Family: "rex2 branch", text: "{rex2} call *" + ripSlot, code: "d5 00 ff 15 <slot>", does: action{operation: opCall}},
		&Form{Name: "jmp-rex2", Family: "rex2 branch", text: "{rex2} jmp *" + ripSlot, code: "d5 00 ff 25 <slot>", does: action{operation: opJmp}},
		&Form{Name: "push-rex2", Family: "push", text: "{rex2} push " + ripSlot, code: "d5 00 ff 35 <slot>", does: action{operation: opPush}},
	)
	for _, f := range all {
		f.Needs = apx
	}
	return all
}

const apx = "APX"

func (in gotInstruction) withREX2(suffix, register string, w byte) *Form {
	f := in.form(suffix, ripSlot, register)
	f.text = "{rex2} " + f.text
	f.Registers = choices(firstRegisters(registerCount))
	if w == 0 {
		f.does.bits = 32
	}
	if in.twoByte {
		w |= 0x80
	}
	f.code = patternf("d5 %02x^R.A %02x 05^reg.A <slot>", w, in.opcode)
	if in.immediate() != "" {
		f.Outputs = []Output{{"immediate", seenInLd, patternf("d5 %02x^B.A %s", w, in.immediate())}}
	}
	return f
}

// withEVEX gives the instruction APX's new destination, which is B, or its promise to leave the flags alone, or both.
func (in gotInstruction) withEVEX(slot string, newDestination, noFlags bool) *Form {
	f := in.form("", slot, "%A")
	f.Family = "evex " + in.family
	f.Registers = choices(firstRegisters(registerCount))
	second, third, destination := "fc", byte(0x08), ""
	if newDestination {
		f.Name += "-ndd"
		f.text += ",%B"
		f.Registers = append(f.Registers, firstRegisters(registerCount))
		f.does.to = regB
		second, destination = "fc^v.B", "^V.B"
		third |= 0x10
	}
	if noFlags {
		f.Name += "-nf"
		f.text = "{nf} " + f.text
		f.does.noFlags = true
		third |= 0x04
	}
	rest := fmt.Sprintf("%s %02x%s", second, third, destination)
	f.code = patternf("62 f4^eR.A %s %02x 05^reg.A <slot>", rest, in.opcode)
	if in.immediate() != "" {
		f.Outputs = []Output{{"immediate", seenInLd, patternf("62 f4^eB.A %s %s", rest, in.immediate())}}
	}
	return f
}

// An addressing is a way for 32-bit code to name a GOT slot.
type addressing struct {
	suffix, slot string
	mod          byte   // ModRM without its register
	rest         string // of the pattern, from there
	registers    [][]Register
	got, zero    operand
}

// addressings has them for a form whose first free register is base.
func addressings(base operand) []addressing {
	b, c := string("?ABC"[base]), string("?ABC"[base+1])
	return []addressing{
		{"", "SYM@GOT+N(%" + b + ")", 0x80, "^rm." + b + " <got-slot>", choices(gotBases), base, none},
		{"-absolute", "SYM@GOT+N", 0x05, " <slot-address>", nil, none, none},
		{"-indexed", "SYM@GOT+N(%" + b + ",%" + c + ")", 0x84, " 00^rm." + b + "^reg." + c + " <got-slot>", choices(gotBases, firstRegisters(8, rsp)), base, base + 1},
	}
}

// apply gives a form its way to name the slot. One with an index is a byte longer, and the psABI has no outputs for it.
func (a addressing) apply(f *Form, emittedBy string, outputs []Output) *Form {
	f.Registers = append(f.Registers, a.registers...)
	f.does.got, f.does.zero = a.got, a.zero
	f.fixedAddress = a.got == none
	switch {
	case a.zero != none:
		f.Family = "indexed"
		return f
	case a.got == none:
		f.Family = "no base register"
		if f.does.operation >= opCall {
			f.EmittedBy = "gcc -O2 -fno-pie -fno-plt -m32"
		}
	case emittedBy != "":
		f.EmittedBy = emittedBy + " -m32"
	}
	f.Outputs = outputs
	return f
}

func gotForms32() (all []*Form) {
	for _, a := range addressings(regB) {
		for _, in := range gotInstructions {
			if in.operation == opLea && a.got == none { // linkers differ on whether that is the slot's address or its offset
				continue
			}
			f := in.form(a.suffix, a.slot, "%A")
			f.Registers = choices(firstRegisters(8))
			f.code = patternf("%s %02x^reg.A%s", in.opcodes(), a.mod, a.rest)
			var outputs []Output
			if in.operation == opMov && a.got != none {
				outputs = []Output{{"lea", i386GOT, "8d 80^reg.A^rm.B <from-got>"}}
			}
			if in.immediate() != "" {
				outputs = append(outputs, Output{"immediate", i386GOT, pattern(in.immediate())})
			}
			all = append(all, a.apply(f, in.emittedBy, outputs))
		}
	}
	for _, a := range addressings(regA) {
		form := func(op operation, family, star string, extension byte) *Form {
			return &Form{Name: op.String() + a.suffix, Family: family, text: op.String() + " " + star + a.slot,
				code: patternf("ff %02x%s", a.mod|extension<<3, a.rest), does: action{operation: op}}
		}
		all = append(all,
			a.apply(form(opCall, "indirect call", "*", 2), "gcc -fPIC -fno-plt", callOutputs(i386GOT)),
			a.apply(form(opJmp, "indirect jump", "*", 4), "gcc -O2 -fPIC -fno-plt", jmpOutputs(i386GOT)),
			a.apply(form(opPush, "push", "", 6), "gcc -O2 -fPIC", []Output{{"immediate", seenInLd, "2e 68 <address>"}}))
	}
	return all
}
