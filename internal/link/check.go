package link

import (
	"cmp"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Fault is how linked bytes fail to do what their sequence did.
type Fault struct {
	Cause   string // what the sequences share that one fault of a linker breaks
	At      int    // the offset in the sequence of the instruction at fault
	Message string

	// Arguable says that the code is right until another module defines a symbol of the same name as a protected one.
	Arguable bool
}

// Check compares what the length bytes at an address of the link do with what the sequence must do. The program must not lack its symbols.
func (s *Sequence) Check(p *Program, address uint64, length int) *Fault {
	code := p.Bytes(address, length)
	before := s.start(p)
	m := machine{Program: p, state: before}
	if at, err := m.run(code, address, s.Needs == apx); err != nil {
		shown := code[at:]
		if inst := model.Decode(shown, s.Mode); inst.Length != 0 && inst.Flaw == model.Sound {
			shown = shown[:inst.Length]
		}
		return &Fault{Cause: s.Family, At: at, Message: fmt.Sprintf("% X %v", shown, err)}
	}

	given, ok := s.given(&m)
	target, _ := p.target(s)
	want := s.wanted(p, target)
	isBranch := s.does.operation == opCall || s.does.operation == opJmp
	switch {
	case s.Symbol == Weak && want == 0 && isBranch: // a program never takes it, so it may go anywhere
		want = given
	case (s.Symbol == Indirect || s.Symbol == Imported) && m.throughStub(given) == want: // a PLT entry may stand for a function
		want = given
	}
	if m.unset != 0 {
		return &Fault{Cause: "read-only slot", Message: fmt.Sprintf("it needs the word at %#x, which the loader must set but may not write to", m.unset)}
	}
	difference := s.compare(m.state, s.after(before, &m, want))
	if difference == "" && (s.does.value != slotAddress || ok && given == want) {
		return nil
	}
	target.Public = true
	cause, kept := s.cause(code)
	switch {
	case kept && s.TLS && m.events != before.events:
		return &Fault{Cause: cause, Message: "its instructions are unchanged, but the GOT or the PLT does not lead its call to the function that finds the variable"}
	case s.compare(m.state, s.after(before, &m, given)) != "":
		return &Fault{Cause: cause, Message: "it " + difference}
	case !ok:
		return &Fault{Cause: s.Family, Message: "it gives an address outside the file"}
	case s.Symbol == Protected && given == s.wanted(p, target):
		return &Fault{Arguable: true, Message: "its dynamic relocation names a symbol that is not marked as protected, so another module can take the place of that symbol"}
	default:
		return &Fault{Cause: cmp.Or(s.specialSymbol(p), cause),
			Message: fmt.Sprintf("for %s it has %s, not %s", valueNames[s.does.value], p.show(given, s.bits()), p.show(want, s.bits()))}
	}
}

// cause is that of linked code which runs, but to a wrong result. If the linker has rewritten the instructions, it is their family.
// If not, the fault is in the entry of the GOT that they use, and all the forms of one model share that.
func (s *Sequence) cause(code []byte) (cause string, kept bool) {
	if _, same := s.code.with(s.On).matchAt(code, 0, s.Mode); same {
		return entryNames[s.Model()], true
	}
	return s.Family, false
}

var entryNames = map[string]string{"": "slot", "gd": "general dynamic slots", "ld": "local dynamic slots", "ie": "initial exec slot", "desc": "descriptor slots"}

func (s *Sequence) bits() int { return cmp.Or(s.does.bits, int(s.Mode)) }

func (s *Sequence) start(p *Program) (start state) {
	for r := range start.registers {
		start.registers[r] = p.wrap(mix(uint64(r)))
	}
	if s.does.got != none {
		start.registers[s.register(s.does.got)] = p.got()
	}
	if s.does.zero != none {
		start.registers[s.register(s.does.zero)] = 0
	}
	return start
}

// wanted is the value that the linker must supply. For a slot's address it is what the slot holds.
func (s *Sequence) wanted(p *Program, target Target) uint64 {
	if !s.TLS {
		if s.does.value == addressTopHalf {
			return p.address(target) >> 32
		}
		return cut(p.address(target), s.bits())
	}
	module, offset := p.variable(target)
	variable := p.block(module) + offset + uint64(s.Addend)
	switch s.does.value {
	case threadOffset:
		return p.wrap(variable - threadPointer)
	case negatedOffset:
		return p.wrap(threadPointer - variable)
	}
	return p.wrap(variable)
}

// given is the value that the linker did supply, if the code has the right shape. A slot that is not there has none.
func (s *Sequence) given(m *machine) (uint64, bool) {
	result := m.registers[s.register(s.does.to)]
	switch {
	case s.does.value == slotAddress: // of a 32-bit result, the rest of the address is the file's
		slot := m.base + cut(result-uint64(s.Addend)-m.base, s.bits())
		word, ok := m.fetch(m.wrap(slot), m.wordSize())
		return cut(word, s.bits()), ok
	case s.does.operation == opMov:
		return result, true
	}
	return cut(m.supplied, s.bits()), true
}

// after is the state that the sequence must leave, if the linker supplies a value. Which slot holds that is the linker's choice.
func (s *Sequence) after(before state, m *machine, supplied uint64) state {
	to := s.register(s.does.to)
	var left uint64
	if s.does.with != none {
		left = before.registers[s.register(s.does.with)]
	}
	right := supplied
	if s.does.value == slotAddress {
		right = m.registers[to]
	}
	if s.does.reversed {
		left, right = right, left
	}
	before.compute(s.does.operation, s.bits(), to, left, right, s.does.noFlags)
	return before
}

// compare says how a state differs from the right one, or returns "".
func (s *Sequence) compare(got, want state) string {
	if s.does.scratch&scratchFlags != 0 {
		got.flags = want.flags
	}
	if s.does.scratch&scratchA != 0 {
		got.registers[s.On[0]] = want.registers[s.On[0]]
	}
	if s.does.scratch&scratchByCall != 0 {
		for _, r := range clobberedByCall[s.Mode] {
			got.registers[r] = want.registers[r]
		}
	}
	if got == want {
		return ""
	}
	writes := s.does.operation < opPush && s.does.operation != opCmp && s.does.operation != opTest
	for r := range Register(registerCount) {
		if isResult := writes && r == s.register(s.does.to); got.registers[r] != want.registers[r] && !isResult {
			return "changes %" + r.Name(s.Mode)
		}
	}
	switch {
	case got.events != want.events && s.does.operation >= opPush:
		return "does not do the " + s.does.operation.String() + ", or does more"
	case got.events != want.events:
		return "pushes, calls or jumps where it must not"
	case got.registers != want.registers:
		return "leaves the wrong value in %" + s.register(s.does.to).Name(oracle.Mode(s.bits()))
	}
	return "leaves the wrong flags"
}

// specialSymbol names a kind of symbol that has a rule of its own in a linker, whatever instruction refers to it.
func (s *Sequence) specialSymbol(p *Program) string {
	switch {
	case s.Symbol == Protected && p.product == Shared:
		return "protected symbol"
	case s.TLS:
		return ""
	case s.Symbol.IsAbsolute():
		return "absolute symbol"
	case s.Symbol == Weak, s.Symbol == Indirect:
		return s.Symbol.String() + " symbol"
	case s.Symbol == Imported, s.Symbol == Global && p.product == Shared:
		return "symbol of another module"
	}
	return ""
}

var valueNames = [...]string{
	address:        "the address of the symbol",
	slotAddress:    "the content of the slot",
	threadOffset:   "the offset from the thread pointer",
	negatedOffset:  "the negated offset from the thread pointer",
	addressTopHalf: "the top half of the address",
}
