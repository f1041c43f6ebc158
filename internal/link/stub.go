package link

// This file follows a call through the procedure linkage table (PLT). An entry jumps to the address in its slot. If the
// file is bound lazily, that address is at first in the PLT again. The code there pushes the number of a relocation and the
// file's handle, and jumps to the loader, which goes on to the symbol of that relocation.

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle/model"
)

// throughStub returns where the first call of an address leads. An address outside the PLT leads to itself, and so does an entry that goes astray.
func (m *machine) throughStub(address uint64) uint64 {
	if m.stubAt(address) == nil {
		return address
	}
	stub := machine{Program: m.Program, unset: m.unset}
	stub.registers[rbx] = m.got()
	end, pushed := stub.leaveStubs(address)
	m.unset = stub.unset
	if end != m.wrap(binderFunction) {
		return end
	}
	if i := slices.Index(pushed, m.wrap(fileHandle)); i > 0 {
		if r, listed := m.Lazy[pushed[i-1]]; listed {
			return m.relocate(r)[0]
		}
	}
	return address
}

// leaveStubs steps through the PLT. It returns the first address outside it, or else the start, and the words that were pushed.
func (m *machine) leaveStubs(start uint64) (end uint64, pushed []uint64) {
	const mostSteps = 32
	var moved uint64
	at := start
	for range mostSteps {
		code := m.stubAt(at)
		if code == nil {
			return at, pushed
		}
		inst := model.Decode(code, m.Mode)
		at += uint64(inst.Length)
		in, err := takeApart(&inst, code[:inst.Length])
		if err != nil && inst.Length != 0 && inst.Flow() == model.Straight { // such as ENDBR64
			continue
		}
		var value uint64
		if err == nil {
			value, err = m.operand(&in, in.from, at)
		}
		switch {
		case err != nil:
			return start, nil
		case in.operation == opPush:
			pushed = append(pushed, m.wrap(value))
		case in.operation == opJmp:
			at = value
		case in.operation == opCall: // a retpoline, which returns to the word that was just loaded
			at = moved
		case in.operation == opMov, in.operation == opLea:
			moved = cut(value, in.bits)
			m.registers[in.register(in.to)] = moved
		}
	}
	return start, nil
}

// stubAt returns the rest of a part of the PLT from an address of the loaded program, or nil if no such code can run there.
func (p *Program) stubAt(address uint64) []byte {
	at := p.wrap(address - p.base)
	for _, stubs := range p.Stubs {
		if size := int(stubs[1] - at); at >= stubs[0] && at < stubs[1] && p.Executable(at, size) {
			return p.Bytes(at, size)
		}
	}
	return nil
}
