package codemap

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// standing is how sure it is that a place holds code, before looking at it.
type standing uint8

const (
	certain  standing = iota // a function starts there, or known code jumps there, perhaps through a table
	likely                   // named, pointed at, after a call, or inside a function
	possible                 // it follows other code
)

type finder struct {
	*file
	pending [likely + 1]worklist
	known   worklist        // places that are proven to hold code
	trial   trial           // its memory serves each
	budget  int             // bytes that failed trials may still read, which keeps the time linear
	tables  map[uint64]bool // the addresses that were tried as jump tables

	jumps          []jump // of the last sweep, if it was no longer than longestListed
	plain          plainTable
	hasRelocations bool // so that no jump is plain
}

// Find maps every section of an object. The evidence is taken strongest first.
func Find(o *object.Object) []*Map {
	f := &finder{file: &file{Object: o}, budget: 1 << 16, tables: map[uint64]bool{}}
	for _, s := range o.Sections {
		f.addMap(s)
	}
	defer f.borrowTable()()
	for _, m := range f.maps {
		for _, function := range m.Functions {
			f.sweep(m, function)
		}
	}
	f.followEntry()
	for _, m := range f.maps {
		f.noteLeads(m)
	}
	f.pending[certain].reverse()
	f.pending[likely].reverse()
	f.drain()
	for _, m := range f.maps {
		f.searchGaps(m)
	}
	for _, m := range f.maps {
		for _, data := range m.Data {
			m.covered.fill(data.Start, data.End, false)
		}
	}
	f.prove()
	for _, m := range f.maps {
		clear(m.named)
		m.named.setAll(m.Starts)
	}
	return f.maps
}

// noteLeads lists the places to follow once the sweeps are done: their targets, the listed starts and the labels.
func (f *finder) noteLeads(m *Map) {
	size := len(m.Code)
	for at := m.targets.nextOutside(m.covered, 0, size); at < size; at = m.targets.nextOutside(m.covered, at+1, size) {
		f.pending[certain].add(place{m, at})
		f.known.add(place{m, at})
	}
	f.label(place{m, 0})
	for _, at := range m.Labels {
		f.label(place{m, at})
	}
}

func (f *finder) addMap(s *object.Section) {
	size := len(s.Code)
	if f.Linked && isPieced(s) {
		s.Functions = []object.Span{{End: size}}
	}
	m := &Map{
		Section: s, Mode: f.Mode, file: f.file,
		covered: newBitset(size).touched(), starts: newBitset(size).touched(), notable: newBitset(size).touched(), proven: newBitset(size).touched(),
		targets: newBitset(size).touched(), entries: newBitset(size).touched(), named: newBitset(size, s.Starts...),
	}
	m.targets.setAll(s.Starts)
	m.entries.setAll(s.Starts)
	if len(s.Relocations) > 0 {
		m.relocated = newBitset(size, s.Relocations...)
		f.hasRelocations = true
	}
	// Until the map is complete data counts as covered, so that nothing claims it.
	for _, data := range s.Data {
		m.covered.fill(data.Start, data.End, true)
	}
	f.maps = append(f.maps, m)
	f.budget += 8 * size
}

// isPieced reports a section in which the linker joins pieces of many objects into one function.
func isPieced(s *object.Section) bool { return s.Name == ".init" || s.Name == ".fini" }

// label notes a place at which execution may enter.
func (f *finder) label(p place) {
	p.m.named.set(p.at)
	f.pending[likely].add(p)
}

// followEntry notes a program's entry point, and the addresses that its first
// instructions load. In a stripped program nothing else may lead to main.
func (f *finder) followEntry() {
	entry, ok := f.locate(f.Entry)
	if !ok || f.Entry == 0 {
		return
	}
	m := entry.m
	m.targets.set(entry.at)
	const startupInstructions = 32
	for at, i := entry.at, 0; i < startupInstructions; i++ {
		in := model.Decode(m.Code[at:], m.Mode)
		if in.Length == 0 || PassageOf(&in) == Stops {
			return
		}
		at += int(in.Length)
		var loaded place
		if in.Is(0, 0x8d) && in.ModRM&0xc7 == 5 && m.Mode == oracle.Mode64 {
			loaded, _ = m.resolve(at + int(in.Disp))
		} else if in.Length-in.ImmAt == 4 && in.Flow() == model.Straight {
			loaded, _ = f.locate(uint64(binary.LittleEndian.Uint32(m.Code[at-4:])))
		}
		if loaded.m != nil {
			f.label(loaded)
		}
	}
}

// drain follows every pending place, the certain ones first.
func (f *finder) drain() {
	for {
		if p, ok := f.pending[certain].take(); ok {
			f.follow(p, certain)
		} else if p, ok := f.pending[likely].take(); ok {
			f.follow(p, likely)
		} else {
			return
		}
	}
}

// searchGaps tries what lies between known code: the cases of a switch, landing
// pads, and functions that no table lists and nothing calls directly.
func (f *finder) searchGaps(m *Map) {
	size := len(m.Code)
	for at := m.covered.nextUnset(0, size); at < size; at = m.covered.nextUnset(at, size) {
		bounds, inside := m.Function(at)
		s := possible
		switch {
		case m.data.has(at):
			at = m.data.nextUnset(at, size)
			continue
		case m.cases.has(at) && (m.isBounded(at) || m.Code[at] != 0 && m.Code[at] != 0xcc):
			s = certain
			m.targets.set(at)
		case m.claimPadding(at, bounds.End, true) > at:
			continue
		case inside && !m.data.has(at-1):
			s = likely
		}
		for !f.follow(place{m, at}, s) || !m.covered.has(at) {
			at = m.nextOpening(at+1, bounds.End)
			s = possible
			if at == bounds.End || m.covered.has(at) {
				break
			}
		}
		f.drain()
	}
}

// nextOpening gives the next offset at which a function could start or known code does.
func (m *Map) nextOpening(at, limit int) int {
	for ; at < limit && !m.covered.has(at); at++ {
		if m.HasPrologue(at) || m.aligned(at, 16) && (m.hasAt(at-1, "\xcc") || m.hasAt(at-1, "\xc3") || m.hasAt(at-2, "\x90\x90")) {
			break
		}
	}
	return at
}

// claimPadding claims the padding that follows code, and returns its end.
// Until all other evidence is in (lastly), it stops at a label, which may name
// a table, and at a lone zero, which may begin an ADD.
func (m *Map) claimPadding(at, limit int, lastly bool) int {
	var in model.Inst
	for at < limit && !m.covered.has(at) && (lastly || !m.named.has(at)) && !m.relocated.has(at) && !m.data.has(at) {
		n := 0
		in.Decode(m.free(at, limit), m.Mode)
		if m.Code[at] == 0 {
			n = m.zeros(at, limit)
			loneFill := lastly && (at+1 == limit || m.covered.has(at+1) || m.aligned(at+1, 16))
			if n == 1 && !loneFill {
				break
			}
		} else if in.Length == 0 {
			n = m.malformedNop(at, m.freeEnd(at, limit))
		} else if m.kindOf(&in, at) != Code {
			n = int(in.Length)
		}
		if n == 0 {
			break
		}
		m.claim(at, at+n, true)
		at += n
	}
	return at
}

// zeros gives the length of the run of zero bytes at an offset, up to anything else that is known.
func (m *Map) zeros(at, limit int) int {
	end := at + 1
	for end < limit && m.Code[end] == 0 && !m.covered.has(end) && !m.named.has(end) && !m.targets.has(end) && !m.relocated.has(end) && !m.data.has(end) {
		end++
	}
	return end - at
}

// free returns the unclaimed bytes that an instruction at an offset could have.
func (m *Map) free(at, limit int) []byte {
	return m.Code[at:m.covered.next(at, min(limit, at+oracle.MaxLength))]
}

// freeEnd is like free, with room for an over-long NOP.
func (m *Map) freeEnd(at, limit int) int {
	return m.covered.next(at, min(limit, at+maxPrefixes+oracle.MaxLength))
}
