// Package link describes the instruction sequences that a linker may rewrite: references
// through the global offset table (GOT), and accesses to thread-local storage (TLS).
//
// A Form is one row of the table: a sequence's source, its bytes, what it does, and the outputs
// that the ABI documents. A Sequence is a form with its registers and its symbol chosen.
// Linked bytes are judged by what they do, not by which output they match, so a linker may
// use an output that is not listed. The listed ones test that judgement, and are shown to decoders.
package link

import (
	"slices"
	"strings"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Form is one kind of sequence.
type Form struct {
	Name string
	Mode oracle.Mode
	TLS  bool

	// Family groups the forms that a linker handles with the same code, so that one fault is one finding.
	Family string
	// EmittedBy is a compiler command that gives the form, or "" if it is only written by hand.
	EmittedBy string
	// Needs is an extension that an older assembler lacks, or "".
	Needs string

	// Registers has the choices for each of the registers A, B and C that the form uses.
	Registers [][]Register
	// Outputs are right results of linking, besides the same bytes with their fields filled in.
	Outputs []Output

	// text is GNU assembler source. A register is written %A, or %A32 for its low half. The symbol is SYM, and the addend +N.
	text string
	code pattern
	does action

	addends       []int // besides 0
	onlyAddend    bool  // 0 is not among them
	fixedAddress  bool  // it cannot be in position-independent code
	ownDefinition bool  // the symbol must be defined in the same module
}

// An Output is what a linker may make of a form.
type Output struct {
	Name   string
	Source string // the document that gives it, or the linker that was seen to write it
	code   pattern
}

// The sources of the outputs.
const (
	amd64GOT = "x86-64 psABI, Linker Optimization, Optimize GOTPCRELX Relocations"
	amd64TLS = "x86-64 psABI, Thread-Local Storage without PLT, TLS Linker Optimization"
	amd64IE  = "x86-64 psABI, ILP32 Programming Model, Initial Exec To Local Exec"
	i386GOT  = "i386 psABI, Linker Optimization, Optimize R_386_GOT32X Relocation"
	i386TLS  = "i386 psABI, Thread-Local Storage without PLT, TLS Linker Optimization"

	// The psABI says what a descriptor's call gives, and that it may be relaxed, but not to what.
	descriptors = "x86-64 psABI, Relocation Types, R_X86_64_TLSDESC; the bytes are GNU ld's"
	seenInLd    = "the output of GNU ld"
)

var forms = sync.OnceValue(func() map[oracle.Mode][]*Form {
	return map[oracle.Mode][]*Form{
		oracle.Mode64: inMode(oracle.Mode64, gotForms64(), tlsForms64()),
		oracle.Mode32: inMode(oracle.Mode32, gotForms32(), tlsForms32()),
	}
})

func inMode(mode oracle.Mode, got, tls []*Form) []*Form {
	for _, f := range tls {
		f.TLS = true
	}
	all := slices.Concat(got, tls)
	for _, f := range all {
		f.Mode = mode
	}
	return all
}

// Forms lists the forms of a mode, the plainest first. 16-bit mode has none.
func Forms(mode oracle.Mode) []*Form { return forms()[mode] }

// Model is the model of a form for TLS: "gd", "ld", "ie" or "desc". Any other form has "".
func (f *Form) Model() string {
	if !f.TLS {
		return ""
	}
	model, _, _ := strings.Cut(f.Name, "-")
	return model
}

// Addends lists the numbers that the form may add to what it refers to.
func (f *Form) Addends() []int {
	if f.onlyAddend {
		return f.addends
	}
	return append([]int{0}, f.addends...)
}

// An action is what a sequence does: one operation, on a value that the linker supplies.
type action struct {
	operation operation
	value     value
	bits      int // of the operation, if that is not the mode's width

	to, with operand // the register that it writes, and the one that it combines with the value
	reversed bool    // the value is the left operand
	noFlags  bool    // APX's NF: the flags stay as they are

	got, zero operand // the registers that hold the address of the GOT, and 0, when the sequence starts
	scratch   scratch
}

// A value is what the linker must supply to an action.
type value uint8

const (
	address        value = iota // of the symbol, which for TLS is in the running thread
	slotAddress                 // the address of a word that holds the symbol's address
	threadOffset                // the address less the thread pointer
	negatedOffset               // the thread pointer less the address
	addressTopHalf              // the upper 32 bits of the address
)

// An operand names a register of a sequence.
type operand uint8

const (
	none operand = iota
	regA
	regB
	regC
	accumulator // RAX or EAX
	regEBX
)

// A scratch is what a sequence may leave in any state.
type scratch uint8

const (
	scratchFlags  scratch = 1 << iota
	scratchA              // the register A
	scratchByCall         // the registers that a called function need not keep
)

// An operation is what an instruction does with its operands.
type operation uint8

// The first eight are in the order of their opcodes.
const (
	opAdd operation = iota
	opOr
	opAdc
	opSbb
	opAnd
	opSub
	opXor
	opCmp
	opTest
	opImul
	opCmove
	opMov
	opLea
	opNeg
	opPush
	opCall
	opJmp
)

var operationNames = [...]string{"add", "or", "adc", "sbb", "and", "sub", "xor", "cmp", "test", "imul", "cmove", "mov", "lea", "neg", "push", "call", "jmp"}

func (op operation) String() string { return operationNames[op] }
