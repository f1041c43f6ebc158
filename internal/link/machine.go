package link

// This file works out what linked code would do, on paper, from one state in which every register holds a different
// number. Only ADD, SUB, NEG and XOR are really computed, since linkers use those to put a value together.
// Any other result is a hash of the operation and its operands, so two agree only if those do.

import (
	"errors"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A state is all that a sequence can change.
type state struct {
	registers [registerCount]uint64
	flags     uint64 // a hash of what set them
	events    uint64 // a hash of each push, call and jump, in order
}

func mix(values ...uint64) uint64 {
	hash := uint64(0x9e3779b97f4a7c15)
	for _, value := range values {
		hash = (hash ^ value) * 0xbf58476d1ce4e5b9
		hash ^= hash >> 29
	}
	return hash
}

// compute applies an operation, and writes its result to a register, if it has one.
func (s *state) compute(op operation, bits int, to Register, left, right uint64, noFlags bool) {
	left, right = cut(left, bits), cut(right, bits)
	if commutes := op != opSub && op != opSbb && op <= opImul && op != opCmp; commutes && left > right {
		left, right = right, left
	}
	result := mix(uint64(op), uint64(bits), left, right)
	if op == opAdc || op == opSbb || op == opCmove {
		result = mix(result, s.flags)
	}
	if (op <= opImul || op == opNeg) && !noFlags {
		s.flags = result
	}
	switch op {
	case opCmp, opTest:
		return
	case opPush, opCall, opJmp:
		s.events = mix(s.events, uint64(op), right)
		return
	case opAdd:
		result = left + right
	case opSub:
		result = left - right
	case opNeg:
		result = -left
	case opXor:
		result = left ^ right
	case opMov, opLea:
		result = right
	}
	s.registers[to] = cut(result, bits)
}

// A machine steps through the linked bytes of one sequence.
type machine struct {
	*Program
	state
	supplied uint64 // the last operand that came from an immediate, an address or memory
	gone     bool   // it has jumped away
	unset    uint64 // the address in the link of a word that it has read, and that the loader could not write; or 0
}

// fetch reads memory at an address of the loaded program.
func (m *machine) fetch(address uint64, size int) (uint64, bool) {
	if at, found := m.ReadOnly(m.wrap(address-m.base), size); found {
		m.unset = at
	}
	return m.read(address, size)
}

var (
	errStore   = errors.New("writes to memory")
	errSegment = errors.New("reads through the wrong segment register")
	errAPX     = errors.New("needs APX, which the sequence did not")
)

// run returns the offset of the first instruction that is wrong in itself, and why.
func (m *machine) run(code []byte, address uint64, mayUseAPX bool) (int, error) {
	var inst model.Inst
	for at := 0; at < len(code); {
		inst.Decode(code[at:], m.Mode)
		next := at + int(inst.Length)
		end := m.wrap(m.base + address + uint64(next))
		skips := inst.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps && inst.Disp >= 0 && next+int(inst.Disp) <= len(code)
		switch {
		case inst.Flaw == model.CutOff:
			return at, errors.New("is cut off by the end of the sequence")
		case inst.Flaw != model.Sound || inst.Length == 0:
			return at, errors.New("is no valid instruction")
		case inst.NeedsAPX() && !mayUseAPX:
			return at, errAPX
		case inst.Class.Pads(), m.gone && inst.Class == oracle.Trap:
		case m.gone:
			return at, errors.New("follows the jump, and is no padding")
		case skips:
			next += int(inst.Disp)
		default:
			in, err := takeApart(&inst, code[at:next])
			if err == nil {
				err = m.step(&in, end)
			}
			if err != nil {
				return at, err
			}
		}
		at = next
	}
	return 0, nil
}

// step does one instruction, which ends at an address.
func (m *machine) step(in *instruction, end uint64) error {
	right, err := m.operand(in, in.from, end)
	if err != nil {
		return err
	}
	leftAt := in.to
	if in.left != nowhere {
		leftAt = in.left
	}
	left, err := m.operand(in, leftAt, end)
	if err != nil {
		return err
	}
	to := in.register(in.to)
	switch {
	case in.newDestination:
		to = in.destination
	case in.to == inRM && in.inMemory() && in.operation != opCmp && in.operation != opTest:
		return errStore
	case in.operation == opCall && m.callsRuntime(m.throughStub(right)):
		return nil
	}
	if in.operation == opCall || in.operation == opJmp {
		right = m.throughStub(right)
		m.supplied = right
	}
	m.compute(in.operation, in.bits, to, left, right, in.noFlags)
	m.gone = in.operation == opJmp
	return nil
}

func (in *instruction) register(at location) Register {
	switch at {
	case inReg:
		return in.reg | Register(in.ModRM>>3&7)
	case inRM:
		return in.base | Register(in.ModRM&7)
	case inOpcode:
		return in.base | Register(in.Opcode&7)
	}
	return rax
}

func (m *machine) operand(in *instruction, at location, end uint64) (uint64, error) {
	switch {
	case at == nowhere:
		return 0, nil
	case at == inImmediate:
		m.supplied = number(in.code[in.ImmAt:])
	case at == inDistance:
		m.supplied = m.wrap(end + uint64(int64(in.Disp)))
	case at == inRM && in.operation == opLea:
		m.supplied = m.effectiveAddress(in, end)
	case at == inOffset, at == inRM && in.inMemory():
		word, err := m.load(in, end)
		m.supplied = word
		return word, err
	default:
		return m.registers[in.register(at)], nil
	}
	return m.supplied, nil
}

func (m *machine) load(in *instruction, end uint64) (uint64, error) {
	address := m.effectiveAddress(in, end)
	switch segment := in.segment(); {
	case segment == fs && m.Mode == oracle.Mode64, segment == gs && m.Mode == oracle.Mode32:
		address = m.wrap(address + threadPointer)
	case segment == fs, segment == gs:
		return 0, errSegment
	}
	word, ok := m.fetch(address, in.bits/8)
	if !ok {
		return 0, errors.New("reads outside the file, so its base register, segment or displacement is wrong")
	}
	return word, nil
}

func (m *machine) effectiveAddress(in *instruction, end uint64) uint64 {
	if in.from == inOffset {
		return cut(number(in.code[in.DispAt:]), in.AddressBits())
	}
	const noBase = 5
	address, hasSIB := uint64(int64(in.Disp)), in.DispAt > in.SIBAt
	base := in.ModRM & 7
	if hasSIB {
		base = in.SIB & 7
		if index := in.index | Register(in.SIB>>3&7); index != rsp {
			address += m.registers[index] << (in.SIB >> 6)
		}
	}
	if base != noBase || in.ModRM >= 0x40 {
		address += m.registers[in.base|Register(base)]
	} else if !hasSIB && m.Mode == oracle.Mode64 {
		address += end
	}
	return cut(address, in.AddressBits())
}

// callsRuntime does what __tls_get_addr or a descriptor's function would, if the address is one of those.
func (m *machine) callsRuntime(address uint64) bool {
	name := getAddrName(m.Mode)
	own, defined := m.Symbols[name]
	word := func(pointer Register, n int) uint64 {
		value, _ := m.fetch(m.registers[pointer]+uint64(n*m.wordSize()), m.wordSize()) // a stray pointer gives 0, and so a wrong result
		return value
	}
	switch {
	case address == m.wrap(descriptorFunction):
		m.registers[rax] = word(rax, 1)
	case defined && address == m.address(Target{Name: name, Value: own, Public: true}):
		argument := rdi
		if m.Mode == oracle.Mode32 {
			argument = rax
		}
		result := m.wrap(m.block(word(argument, 0)) + word(argument, 1))
		for _, r := range clobberedByCall[m.Mode] {
			m.registers[r] = m.wrap(mix(m.registers[r]))
		}
		m.registers[rax] = result
	default:
		return false
	}
	m.flags = mix(m.flags)
	return true
}

var clobberedByCall = map[oracle.Mode][]Register{
	oracle.Mode32: {rcx, rdx},
	oracle.Mode64: append([]Register{rcx, rdx, rsi, rdi, 8, 9, 10, 11}, firstRegisters(registerCount)[16:]...),
}

func (p *Program) show(value uint64, bits int) string {
	const near = 1 << 24
	if offset := cut(value-p.base, bits); p.base != 0 && offset < near {
		return fmt.Sprintf("the address %#x in the file", offset)
	} else if below := cut(threadPointer-value, bits); below < near {
		return fmt.Sprintf("the thread pointer less %#x", below)
	} else if cut(value-foreignCode, bits) < near {
		return "an address in another module"
	}
	return fmt.Sprintf("%#x", cut(value, bits))
}
