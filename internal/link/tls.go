package link

// The four models of TLS. General dynamic calls __tls_get_addr for the address of a variable. Local dynamic calls it for the
// module's block and then adds an offset; a linker changes both at once, so both are in the form. Initial exec loads the
// variable's offset from the thread pointer. A descriptor is called, and gives that offset.

var (
	callsForAddress = action{operation: opMov, to: accumulator, scratch: scratchFlags | scratchByCall}
	callsForOffset  = action{operation: opMov, value: threadOffset, to: accumulator, scratch: scratchFlags}
	loadsOffset     = action{operation: opMov, value: threadOffset, to: regA}
	addsOffset      = action{operation: opAdd, value: threadOffset, to: regA, with: regA, scratch: scratchFlags} // it may become a LEA
)

func (a action) withGOTIn(register operand) action {
	a.got = register
	return a
}

func (a action) spoiling(more scratch) action {
	a.scratch |= more
	return a
}

// localAddends are offsets into a variable.
var localAddends = []int{4}

const (
	threadPointer64 = "64 48 8b 04 25 00 00 00 00 ; "
	threadPointer32 = "65 a1 00 00 00 00 ; "
)

func tlsForms64() []*Form {
	const (
		toLocalExec   = threadPointer64 + "48 8d 80 <tpoff>"
		toInitialExec = threadPointer64 + "48 03 05 <tp-slot>"
		largeText     = "\nmovabs $__tls_get_addr@PLTOFF,%rax\nadd %A,%rax\ncall *%rax"
		largeCode     = " ; 48 b8 <pltoff> ; 48^R.A 01 c0^reg.A ; ff d0"
		offsetText    = "\nlea SYM@dtpoff+N(%rax),%rax"
		offsetCode    = " | 48 8d 80 <dtpoff>"
		offsetAfter   = "48 8d 80 <tpoff>"
		ieSlot        = "SYM@gottpoff(%rip)"
		descCall      = "\ncall *SYM@tlscall(%rax)"
	)
	general := []Output{{"local exec", amd64TLS, toLocalExec}, {"initial exec", amd64TLS, toInitialExec}}
	largeBases := choices([]Register{rbx, r15})
	legacy, extended := choices(firstRegisters(16)), choices(firstRegisters(registerCount))
	all := []*Form{
		{Name: "gd", Family: "general dynamic", EmittedBy: "gcc -fPIC", does: callsForAddress, Outputs: general,
			text: ".byte 0x66\nlea SYM@tlsgd(%rip),%rdi\n.word 0x6666\nrex64\ncall __tls_get_addr@PLT",
			code: "66 48 8d 3d <gd-slot> ; 66 66 48 e8 <get-addr>"},
		{Name: "gd-got", Family: "general dynamic by GOT", EmittedBy: "gcc -fPIC -fno-plt", does: callsForAddress, Outputs: general,
			text: ".byte 0x66\nlea SYM@tlsgd(%rip),%rdi\n.byte 0x66\nrex64\ncall *__tls_get_addr@GOTPCREL(%rip)",
			code: "66 48 8d 3d <gd-slot> ; 66 48 ff 15 <get-addr-slot>"},
		{Name: "gd-large", Family: "large model", EmittedBy: "gcc -fPIC -mcmodel=large", Registers: largeBases, does: callsForAddress.withGOTIn(regA),
			text: "lea SYM@tlsgd(%rip),%rdi" + largeText, code: "48 8d 3d <gd-slot>" + largeCode,
			Outputs: []Output{{"local exec", seenInLd, toLocalExec + " ; 66 0f 1f 44 00 00"}, {"initial exec", seenInLd, toInitialExec + " ; 66 0f 1f 44 00 00"}}},

		{Name: "ld", Family: "local dynamic", EmittedBy: "gcc -O2 -fPIC", does: callsForAddress, ownDefinition: true, addends: localAddends,
			text: "lea SYM@tlsld(%rip),%rdi\ncall __tls_get_addr@PLT" + offsetText, code: "48 8d 3d <ld-slot> ; e8 <get-addr>" + offsetCode,
			Outputs: []Output{{"local exec", amd64TLS, "66 66 66 " + threadPointer64 + offsetAfter}}},
		{Name: "ld-got", Family: "local dynamic by GOT", EmittedBy: "gcc -O2 -fPIC -fno-plt", does: callsForAddress, ownDefinition: true, addends: localAddends,
			text: "lea SYM@tlsld(%rip),%rdi\ncall *__tls_get_addr@GOTPCREL(%rip)" + offsetText, code: "48 8d 3d <ld-slot> ; ff 15 <get-addr-slot>" + offsetCode,
			Outputs: []Output{{"local exec", amd64TLS, "66 66 66 66 " + threadPointer64 + offsetAfter}}},
		{Name: "ld-large", Family: "large model", EmittedBy: "gcc -O2 -fPIC -mcmodel=large", Registers: largeBases, does: callsForAddress.withGOTIn(regA),
			ownDefinition: true, addends: localAddends,
			text: "lea SYM@tlsld(%rip),%rdi" + largeText + offsetText, code: "48 8d 3d <ld-slot>" + largeCode + offsetCode,
			Outputs: []Output{{"local exec", seenInLd, "66 66 66 66 2e 0f 1f 84 00 00 00 00 00 ; " + threadPointer64 + offsetAfter}}},

		{Name: "ie-mov", Family: "initial exec", EmittedBy: "gcc", Registers: legacy, does: loadsOffset,
			text: "mov " + ieSlot + ",%A", code: "48^R.A 8b 05^reg.A <tp-slot>",
			Outputs: []Output{{"local exec", amd64IE, "48^B.A c7 c0^rm.A <tpoff>"}}},
		{Name: "ie-add", Family: "initial exec", EmittedBy: "gcc -O2", Registers: legacy, does: addsOffset,
			text: "add " + ieSlot + ",%A", code: "48^R.A 03 05^reg.A <tp-slot>",
			Outputs: []Output{{"local exec", amd64IE, "48^B.A 81 c0^rm.A <tpoff>"}}},

		{Name: "desc", Family: "descriptor", EmittedBy: "gcc -fPIC -mtls-dialect=gnu2", does: callsForOffset,
			text: "lea SYM@tlsdesc(%rip),%rax" + descCall, code: "48 8d 05 <descriptor> | ff 10",
			Outputs: []Output{{"local exec", descriptors, "48 c7 c0 <tpoff> ; 66 90"}, {"initial exec", descriptors, "48 8b 05 <tp-slot> ; 66 90"}}},
		{Name: "desc-mov", Family: "descriptor in another register", EmittedBy: "gcc -O2 -fPIC -mtls-dialect=gnu2", Registers: choices(firstRegisters(16, rax, rsp)),
			does: callsForOffset.spoiling(scratchA),
			text: "lea SYM@tlsdesc(%rip),%A\nmov %A,%rax" + descCall, code: "48^R.A 8d 05^reg.A <descriptor> | 48^R.A 89 c0^reg.A | ff 10",
			Outputs: []Output{{"local exec", descriptors, "48^B.A c7 c0^rm.A <tpoff> ; 48^R.A 89 c0^reg.A ; 66 90"}}},
		{Name: "desc-module", Family: "descriptor", EmittedBy: "gcc -O2 -fPIC -mtls-dialect=gnu2", does: callsForOffset, ownDefinition: true, addends: localAddends,
			text: "lea _TLS_MODULE_BASE_@tlsdesc(%rip),%rax\ncall *_TLS_MODULE_BASE_@tlscall(%rax)" + offsetText, code: "48 8d 05 <module-descriptor> | ff 10" + offsetCode},

		{Name: "ie-mov-rex2", Family: "rex2 initial exec", Needs: apx, Registers: extended, does: loadsOffset,
			text: "{rex2} mov " + ieSlot + ",%A", code: "d5 08^R.A 8b 05^reg.A <tp-slot>",
			Outputs: []Output{{"local exec", seenInLd, "d5 08^B.A c7 c0^rm.A <tpoff>"}}},
		{Name: "ie-add-rex2", Family: "rex2 initial exec", Needs: apx, Registers: extended, does: addsOffset,
			text: "{rex2} add " + ieSlot + ",%A", code: "d5 08^R.A 03 05^reg.A <tp-slot>",
			Outputs: []Output{{"local exec", seenInLd, "d5 08^B.A 81 c0^rm.A <tpoff>"}}},
		{Name: "desc-rex2", Family: "rex2 descriptor", Needs: apx, Registers: choices(firstRegisters(registerCount)[16:]), does: callsForOffset.spoiling(scratchA),
			text: "lea SYM@tlsdesc(%rip),%A\nmov %A,%rax" + descCall, code: "d5 08^R.A 8d 05^reg.A <descriptor> | d5 08^R.A 89 c0^reg.A | ff 10"},
	}
	return append(all, evexInitialExec(0x03, true, false), evexInitialExec(0x03, false, true), evexInitialExec(0x03, true, true), evexInitialExec(0x01, true, false))
}

// evexInitialExec is APX's ADD of the offset. With the opcode 01, the slot is the left operand.
func evexInitialExec(opcode byte, newDestination, noFlags bool) *Form {
	const slot = "SYM@gottpoff(%rip)"
	f := gotInstruction{operation: opAdd, opcode: opcode}.withEVEX(slot, newDestination, noFlags)
	f.Name, f.Family, f.Needs = "ie-"+f.Name, "evex initial exec", apx
	if opcode == 0x01 {
		f.Name += "-reversed"
		f.text = "add %A," + slot + ",%B"
	}
	f.does.value = threadOffset
	if !noFlags {
		f.does.scratch = scratchFlags
	}
	f.code = f.code.renamed("<slot>", "<tp-slot>")
	f.Outputs = []Output{{"local exec", seenInLd, f.Outputs[0].code.renamed("<address>", "<tpoff>")}}
	return f
}

func tlsForms32() []*Form {
	const (
		toLocalExec = threadPointer32 + "81 e8 <negated-tpoff>"
		offsetText  = "\nlea SYM@dtpoff+N(%eax),%eax"
		offsetCode  = " | 8d 80 <dtpoff>"
		offsetAfter = " ; 8d 80 <tpoff>"
		callByGOT   = "\ncall *___tls_get_addr@GOT(%A)"
		descCall    = "\ncall *SYM@tlscall(%eax)"
	)
	general := []Output{{"local exec", i386TLS, toLocalExec}, {"initial exec", i386TLS, threadPointer32 + "2b 83 <negated-tp-slot>"}}
	callBases := choices(gotBases[:len(gotBases)-1]) // EAX takes the argument
	anyRegister, withBase := choices(firstRegisters(8)), choices(firstRegisters(8), gotBases)
	return []*Form{
		{Name: "gd", Family: "general dynamic", EmittedBy: "gcc -m32 -fPIC", does: callsForAddress.withGOTIn(regEBX), Outputs: general,
			text: "lea SYM@tlsgd(,%ebx,1),%eax\ncall ___tls_get_addr@PLT", code: "8d 04 1d <gd-slot> ; e8 <get-addr>"},
		{Name: "gd-nop", Family: "general dynamic with a NOP", does: callsForAddress.withGOTIn(regEBX), Outputs: general,
			text: "lea SYM@tlsgd(%ebx),%eax\ncall ___tls_get_addr@PLT\nnop", code: "8d 83 <gd-slot> ; e8 <get-addr> ; 90"},
		{Name: "gd-got", Family: "general dynamic by GOT", EmittedBy: "gcc -m32 -fPIC -fno-plt", Registers: callBases, does: callsForAddress.withGOTIn(regA),
			text: "lea SYM@tlsgd(%A),%eax" + callByGOT, code: "8d 80^rm.A <gd-slot> ; ff 90^rm.A <get-addr-slot>",
			Outputs: []Output{general[0], {"initial exec", i386TLS, threadPointer32 + "2b 80^rm.A <negated-tp-slot>"}}},

		{Name: "ld", Family: "local dynamic", EmittedBy: "gcc -m32 -O2 -fPIC", does: callsForAddress.withGOTIn(regEBX), ownDefinition: true, addends: localAddends,
			text: "lea SYM@tlsldm(%ebx),%eax\ncall ___tls_get_addr@PLT" + offsetText, code: "8d 83 <ld-slot> ; e8 <get-addr>" + offsetCode,
			Outputs: []Output{{"local exec", i386TLS, threadPointer32 + "90 ; 8d 74 26 00" + offsetAfter}}},
		{Name: "ld-got", Family: "local dynamic by GOT", EmittedBy: "gcc -m32 -O2 -fPIC -fno-plt", Registers: callBases, does: callsForAddress.withGOTIn(regA),
			ownDefinition: true, addends: localAddends,
			text: "lea SYM@tlsldm(%A),%eax" + callByGOT + offsetText, code: "8d 80^rm.A <ld-slot> ; ff 90^rm.A <get-addr-slot>" + offsetCode,
			Outputs: []Output{{"local exec", i386TLS, threadPointer32 + "8d b6 00 00 00 00" + offsetAfter}}},

		{Name: "ie-mov", Family: "initial exec", EmittedBy: "gcc -m32 -fPIE", Registers: withBase, does: loadsOffset.withGOTIn(regB),
			text: "mov SYM@gotntpoff(%B),%A", code: "8b 80^reg.A^rm.B <tp-slot>", Outputs: []Output{{"local exec", seenInLd, "c7 c0^rm.A <tpoff>"}}},
		{Name: "ie-add", Family: "initial exec", EmittedBy: "gcc -m32 -O2 -fPIE", Registers: withBase, does: addsOffset.withGOTIn(regB),
			text: "add SYM@gotntpoff(%B),%A", code: "03 80^reg.A^rm.B <tp-slot>", Outputs: []Output{{"local exec", seenInLd, "81 c0^rm.A <tpoff>"}}},
		{Name: "ie-mov-eax", Family: "absolute initial exec", EmittedBy: "gcc -m32 -fno-pie", fixedAddress: true,
			does: action{operation: opMov, value: threadOffset, to: accumulator},
			text: "mov SYM@indntpoff,%eax", code: "a1 <tp-slot-address>", Outputs: []Output{{"local exec", seenInLd, "b8 <tpoff>"}}},
		{Name: "ie-mov-absolute", Family: "absolute initial exec", EmittedBy: "gcc -m32 -fno-pie", Registers: choices(firstRegisters(8, rax)), fixedAddress: true, does: loadsOffset,
			text: "mov SYM@indntpoff,%A", code: "8b 05^reg.A <tp-slot-address>", Outputs: []Output{{"local exec", seenInLd, "c7 c0^rm.A <tpoff>"}}},
		{Name: "ie-add-absolute", Family: "absolute initial exec", EmittedBy: "gcc -m32 -O2 -fno-pie", Registers: anyRegister, fixedAddress: true, does: addsOffset,
			text: "add SYM@indntpoff,%A", code: "03 05^reg.A <tp-slot-address>", Outputs: []Output{{"local exec", seenInLd, "81 c0^rm.A <tpoff>"}}},
		{Name: "ie-sub", Family: "negated initial exec", Registers: withBase,
			does: action{operation: opSub, value: negatedOffset, to: regA, with: regA, got: regB, scratch: scratchFlags},
			text: "sub SYM@gottpoff(%B),%A", code: "2b 80^reg.A^rm.B <negated-tp-slot>", Outputs: []Output{{"local exec", seenInLd, "81 e8^rm.A <negated-tpoff>"}}},

		{Name: "desc", Family: "descriptor", EmittedBy: "gcc -m32 -fPIC -mtls-dialect=gnu2", does: callsForOffset.withGOTIn(regEBX),
			text: "lea SYM@tlsdesc(%ebx),%eax" + descCall, code: "8d 83 <descriptor> | ff 10",
			Outputs: []Output{{"local exec", descriptors, "8d 05 <tpoff> ; 66 90"}, {"initial exec", descriptors, "8b 83 <tp-slot> ; 66 90"},
				{"initial exec, negated", descriptors, "8b 83 <negated-tp-slot> ; f7 d8"}}},
		{Name: "desc-mov", Family: "descriptor in another register", Registers: choices(firstRegisters(8, rax, rsp)),
			does: callsForOffset.withGOTIn(regEBX).spoiling(scratchA),
			text: "lea SYM@tlsdesc(%ebx),%A\nmov %A,%eax" + descCall, code: "8d 83^reg.A <descriptor> | 89 c0^reg.A | ff 10"},
		{Name: "desc-module", Family: "descriptor", EmittedBy: "gcc -m32 -O2 -fPIC -mtls-dialect=gnu2", does: callsForOffset.withGOTIn(regEBX),
			ownDefinition: true, addends: localAddends,
			text: "lea _TLS_MODULE_BASE_@tlsdesc(%ebx),%eax\ncall *_TLS_MODULE_BASE_@tlscall(%eax)" + offsetText, code: "8d 83 <module-descriptor> | ff 10" + offsetCode},
	}
}
