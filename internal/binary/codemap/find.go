package codemap

import (
	"encoding/binary"
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A place is an offset in a section.
type place struct {
	m  *Map
	at int
}

// standing is how sure it is that a place holds code, before looking at it.
type standing uint8

const (
	certain  standing = iota // a function starts there, or known code jumps there
	likely                   // named, pointed at, or after a call
	enclosed                 // inside a function, though no direct jump leads there
	possible                 // it follows other code
)

type finder struct {
	object  *object.Object
	maps    []*Map
	pending [likely + 1][]place
	budget  int // bytes that failed trials may still read, which keeps the time linear
	plain   plainLengths
	jumps   []int // scratch for sweep
	trial   trial // scratch for follow
}

// Find maps every section of an object. The evidence is taken strongest first.
func Find(o *object.Object) []*Map {
	f := &finder{object: o, budget: 1 << 16}
	for _, s := range o.Sections {
		f.maps = append(f.maps, newMap(s, o.Mode))
		f.budget += 8 * len(s.Code)
	}
	for _, m := range f.maps {
		for _, function := range m.Functions {
			if !f.sweep(m, function) {
				m.starts.fill(function.Start, function.End, false)
				m.notable.fill(function.Start, function.End, false)
			}
		}
	}
	f.followEntry()
	for _, m := range f.maps {
		size := len(m.Code)
		for at := m.targets.next(0, size); at < size; at = m.targets.next(at+1, size) {
			if !m.covered.has(at) {
				f.pending[certain] = append(f.pending[certain], place{m, at})
			}
		}
		f.label(place{m, 0})
		for _, at := range m.Labels {
			f.label(place{m, at})
		}
	}
	slices.Reverse(f.pending[certain])
	slices.Reverse(f.pending[likely])
	f.drain()
	for _, m := range f.maps {
		f.searchGaps(m)
	}
	for _, m := range f.maps {
		for _, data := range m.Data {
			m.covered.fill(data.Start, data.End, false)
		}
		m.named = nil
	}
	return f.maps
}

func newMap(s *object.Section, mode oracle.Mode) *Map {
	size := len(s.Code)
	m := &Map{
		Section: s, Mode: mode,
		covered: newBitset(size), starts: newBitset(size), notable: newBitset(size),
		targets: bitsetOf(size, s.Starts), named: bitsetOf(size, s.Starts),
	}
	if len(s.Relocations) > 0 {
		m.relocated = bitsetOf(size, s.Relocations)
	}
	// Until the map is complete data counts as covered, so that nothing claims it.
	for _, data := range s.Data {
		m.covered.fill(data.Start, data.End, true)
	}
	return m
}

// label notes a place at which execution may enter.
func (f *finder) label(p place) {
	p.m.named.set(p.at)
	f.pending[likely] = append(f.pending[likely], p)
}

// resolve finds an offset that may lie in another section.
func (f *finder) resolve(m *Map, offset int) (place, bool) {
	if uint(offset) < uint(len(m.Code)) {
		return place{m, offset}, true
	}
	return f.locate(m.Address + uint64(offset))
}

func (f *finder) locate(address uint64) (place, bool) {
	i, at, ok := f.object.Locate(address)
	if !ok {
		return place{}, false
	}
	return place{f.maps[i], at}, true
}

// sweep reads a function from end to end, and accepts it if nothing in it is
// doubtful or at fault. This loop takes most of a scan's time.
func (f *finder) sweep(m *Map, function object.Span) bool {
	if m.covered.next(function.Start, function.End) < function.End {
		return false
	}
	code, jumps := m.Code[:function.End], f.jumps[:0]
	var in model.Inst
	stopsAt := -1 // the end of the last instruction that may stop execution, with any padding after it
	for at := function.Start; at < len(code); at += int(in.Length) {
		if at = f.plain.skip(m, code, at); at == len(code) {
			break
		}
		in.Decode(code[at:], m.Mode)
		if in.Length == 0 {
			return false
		}
		m.starts.set(at)
		f.plain.learn(&in, code[at:])
		t := traitsOf(&in)
		if t&^common == 0 {
			continue
		}
		if (t&odd != 0 || in.Opcode == 0 || in.Opcode == 0xff) && m.isOdd(&in, at) {
			return false
		}
		end := at + int(in.Length)
		if t&mayPad != 0 {
			kind := m.kindOf(&in, at)
			if kind == Harmful || (code[at] == 0 || code[at] == 0x8d) && m.swallower(at, len(code)) > 0 {
				return false
			}
			if m.isNotable(&in, at, kind) {
				m.notable.set(at)
			}
			if kind != Code && stopsAt == at {
				stopsAt = end
			}
		}
		if t&mayLeave != 0 {
			if PassageOf(&in) != GoesOn {
				stopsAt = end
			}
			if to, known := m.Destination(&in, at); known && IsDirect(in.Flow()) {
				jumps = append(jumps, to)
			}
		}
	}
	f.jumps = jumps
	if stopsAt != function.End || slices.ContainsFunc(jumps, func(to int) bool {
		return to >= function.Start && to < function.End && !m.starts.has(to)
	}) {
		return false
	}
	m.covered.fill(function.Start, function.End, true)
	for _, to := range jumps {
		if p, ok := f.resolve(m, to); ok {
			p.m.targets.set(p.at)
		}
	}
	return true
}

// followEntry notes a program's entry point, and the addresses that its first
// instructions load. In a stripped program nothing else may lead to main.
func (f *finder) followEntry() {
	entry, ok := f.locate(f.object.Entry)
	if !ok || f.object.Entry == 0 {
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
		switch {
		case in.Is(0, 0x8d) && in.ModRM&0xc7 == 5 && m.Mode == oracle.Mode64:
			loaded, ok = f.resolve(m, at+int(in.Disp))
		case in.Length-in.ImmAt == 4 && in.Flow() == model.Straight:
			loaded, ok = f.locate(uint64(binary.LittleEndian.Uint32(m.Code[at-4:])))
		default:
			ok = false
		}
		if ok {
			f.label(loaded)
		}
	}
}

// drain follows every pending place, the certain ones first.
func (f *finder) drain() {
	for {
		s := certain
		if len(f.pending[s]) == 0 {
			s = likely
		}
		last := len(f.pending[s]) - 1
		if last < 0 {
			return
		}
		p := f.pending[s][last]
		f.pending[s] = f.pending[s][:last]
		f.follow(p, s)
	}
}

// searchGaps tries what lies between known code: the cases of a switch, landing
// pads, and functions that no table lists and nothing calls directly.
func (f *finder) searchGaps(m *Map) {
	size := len(m.Code)
	for at := m.covered.nextUnset(0, size); at < size; at = m.covered.nextUnset(at, size) {
		bounds, inside := m.Function(at)
		if end := m.claimPadding(at, bounds.End, true); end > at {
			at = end
			continue
		}
		s := possible
		if inside {
			s = enclosed
		}
		for !f.follow(place{m, at}, s) {
			if at, s = m.nextOpening(at+1, bounds.End), possible; at == bounds.End || m.covered.has(at) {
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
	for at < limit && !m.covered.has(at) && (lastly || !m.named.has(at)) && !m.isRelocated(at) {
		n := 0
		if m.Code[at] == 0 {
			n = m.zeros(at, limit)
			loneFill := lastly && (at+1 == limit || m.covered.has(at+1) || m.aligned(at+1, 16))
			if n == 1 && !loneFill {
				break
			}
		} else if in.Decode(m.free(at, limit), m.Mode); in.Length == 0 {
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
	for end < limit && m.Code[end] == 0 && !m.covered.has(end) && !m.named.has(end) && !m.targets.has(end) && !m.isRelocated(end) {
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
