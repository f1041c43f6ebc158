package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A table is a guess at a jump table: entries of one size that count from a base.
type table struct {
	address, base uint64
	entrySize     int
}

// noteOperand learns from the address that an instruction of known code names.
// It may be a constant amid the code, or a jump table.
func (f *finder) noteOperand(m *Map, at int) {
	in := model.Decode(m.Code[at:], m.Mode)
	end, scale := at+int(in.Length), 1<<(in.SIB>>6)
	// Dynamic relocations are not applied, so absolute entries serve only where the linker wrote them too.
	absolute := uint64(int64(in.Disp))
	if m.Mode != oracle.Mode64 {
		absolute = uint64(uint32(in.Disp))
	}
	switch relative := in.ModRM&0xc7 == 5; {
	case relative && in.Is(0, 0x8d):
		address := m.Address + uint64(end+int(in.Disp))
		home, inCode := m.placeOf(address)
		// Small numbers in an array amid code point into that code too, so there the jump must be in sight.
		if inCode && !m.dispatches(&in, at) {
			return
		}
		f.readTable(m, table{address, address, 4}, table{address, 0, 8})
		if inCode {
			home.m.data.add(len(home.m.Code), home.at, home.at+4) // even if a dump's address is not known
		}
	case relative:
		if to := end + int(in.Disp); uint(to) < uint(len(m.Code)) && !m.covered.has(to) {
			m.data.add(len(m.Code), to, to+4)
		}
	case in.ModRM < 0x40:
		if _, inCode := m.placeOf(absolute); !inCode || m.nearIndirectJump(at, at+dispatchReach) {
			f.readTable(m, table{absolute, 0, scale})
		}
	case f.TableBase != 0:
		f.readTable(m, table{f.TableBase + uint64(int64(in.Disp)), f.TableBase, scale})
	}
}

// dispatchReach is the most bytes from the naming of a table amid code to the jump through it.
const dispatchReach = 32

// dispatches reports whether the address that a LEA loads is next indexed, on the way to an indirect jump.
func (m *Map) dispatches(lea *model.Inst, at int) bool {
	register, indexed := lea.ModRM>>3&7|lea.REX&4<<1, false
	for limit := at + dispatchReach; at < limit; {
		in := model.Decode(m.Code[at:], m.Mode)
		indexed = indexed || in.SIB >= 0x80 && in.SIB&7|in.REX&1<<3 == register
		if in.Length == 0 || PassageOf(&in) != GoesOn {
			return indexed && in.Flow() == model.IndirectJump
		}
		at += int(in.Length)
	}
	return false
}

// jumpsThroughCode reports whether the indirect jump at an offset has its table amid the code.
func (m *Map) jumpsThroughCode(at int) bool {
	for limit := at - dispatchReach; at > limit; {
		in, ok := m.before(at)
		if !ok {
			break
		}
		table := at + int(in.Disp)
		at -= int(in.Length)
		if in.Is(0, 0x8d) && in.ModRM&0xc7 == 5 && m.namesAddress(&in, at) && uint(table) < uint(len(m.Code)) {
			return m.dispatches(&in, at)
		}
	}
	return false
}

// namesAddress reports an operand that is relative to RIP, or a 32-bit displacement with an index scaled by 4 or 8.
func (m *Map) namesAddress(in *model.Inst, at int) bool {
	if !in.HasModRM() || in.ImmAt-in.DispAt != 4 || m.relocated.has(at+int(in.DispAt)) {
		return false
	}
	return in.ModRM&0xc7 == 5 && m.Mode == oracle.Mode64 || in.SIB >= 0x80 && in.Map == 0
}

// readTable takes the first guess whose entries point at code. Nothing gives a
// table's length, so the last entries may be another's. They are therefore only
// noted, and count once the search of the gaps comes to them.
func (f *finder) readTable(m *Map, guesses ...table) {
	address := guesses[0].address
	home, inCode := m.placeOf(address)
	if f.tables[address] {
		return
	}
	if len(f.tables) == mostRemembered {
		clear(f.tables)
	}
	f.tables[address] = true
	for _, t := range guesses {
		cases := f.entries(m, t)
		if len(cases) < 2 {
			continue
		}
		if inCode {
			home.m.data.add(len(home.m.Code), home.at, home.at+len(cases)*t.entrySize)
		}
		for _, p := range cases {
			p.m.cases.add(len(p.m.Code), p.at, p.at+1)
			// Padding after a jump was claimed as unreached, though a case may begin with it.
			if item, _ := p.m.Holding(p.at); item.Kind.Pads() && item.Kind != Trap && p.m.isBounded(p.at) {
				f.enter(p)
			}
		}
		return
	}
}

// entries reads a table for as long as it points at instructions or at unclaimed bytes.
func (f *finder) entries(m *Map, t table) (cases []place) {
	home, inCode := m.placeOf(t.address)
	var content []byte
	limit := 0 // of a table amid code: what is known, or its own first case
	if inCode {
		content, limit = home.m.Code[home.at:], len(home.m.Code)
	}
	for at := 0; f.budget > 0; at += t.entrySize {
		if !inCode && len(content) == 0 {
			content = f.Peek(t.address+uint64(at), make([]byte, 64))
		}
		end := home.at + at + t.entrySize
		if len(content) < t.entrySize || at > 0 && f.tables[t.address+uint64(at)] ||
			inCode && (end > limit || home.m.covered.has(end-1)) {
			break
		}
		address := t.base + uint64(int32(binary.LittleEndian.Uint32(content)))
		if t.entrySize == 8 {
			address = binary.LittleEndian.Uint64(content)
		} else if m.Mode != oracle.Mode64 {
			address = uint64(uint32(address))
		}
		p, ok := m.placeOf(address)
		if !ok || address == 0 || address-t.address < uint64(at+t.entrySize) || p.m.covered.has(p.at) && !p.m.starts.has(p.at) {
			break
		}
		if p.m == home.m && p.at > home.at {
			limit = min(limit, p.at)
		}
		cases, content = append(cases, p), content[t.entrySize:]
		f.budget--
	}
	return cases
}

// nearIndirectJump reports whether the bytes of JMP with a register or an indexed operand lie in a range.
func (m *Map) nearIndirectJump(from, to int) bool {
	for at := max(from, 0); at+1 < min(to, len(m.Code)); at++ {
		if next := m.Code[at+1]; m.Code[at] == 0xff && (next&0xf8 == 0xe0 || next&0x3f == 0x24) {
			return true
		}
	}
	return false
}
