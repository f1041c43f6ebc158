package codemap

import (
	"encoding/binary"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An outline is an instruction in one byte: its length, its Passage, and two flags.
type outline uint8

const (
	mayBeFiller outline = 1 << 6 // a LEA whose last byte is its displacement, and plain unless that is 0
	direct      outline = 1 << 7 // a jump or call whose distance is known
)

func outlineOf(in *model.Inst) outline { return outline(in.Length) | outline(PassageOf(in))<<4 }

func (o outline) length() int      { return int(o & 15) }
func (o outline) passage() Passage { return Passage(o >> 4 & 3) }
func (o outline) isDirect() bool   { return o&direct != 0 }

// longestPlain is the length of REX, opcode, ModRM, SIB, displacement and constant.
const longestPlain = 12

// A plainTable has the outlines of instructions that two bytes settle, after any one lead: 0F, or a REX
// with W or without. They are direct jumps and calls, and those that are of no interest but for their length.
type plainTable [256]struct { // by the first byte
	outlines *[1 << 16]outline // by the opcode and the next byte, so that few cache lines are hot; 0 until one is met
	leadBits uint8
}

// plainTables keeps what was learned for the next object of its kind, since most are small.
var plainTables [3][2]sync.Pool

// borrowTable gives the finder a table, until it calls the result.
func (f *finder) borrowTable() (giveBack func()) {
	pool := &plainTables[f.Mode/32][0]
	if f.hasRelocations {
		pool = &plainTables[f.Mode/32][1]
	}
	p, ok := pool.Get().(*plainTable)
	if !ok {
		p = newPlainTable(f.Mode)
	}
	f.plain = *p
	return func() { pool.Put(p) }
}

func newPlainTable(mode oracle.Mode) *plainTable {
	p := new(plainTable)
	var bare, escaped, narrow, wide [1 << 16]outline
	for first := range p {
		switch entry := &p[first]; {
		case first == 0x0f:
			entry.outlines, entry.leadBits = &escaped, 8
		case first&0xf0 == 0x40 && mode == oracle.Mode64:
			entry.outlines, entry.leadBits = [...]*[1 << 16]outline{&narrow, &wide}[first>>3&1], 8
		default:
			entry.outlines = &bare
		}
	}
	return p
}

// of takes apart 4 bytes, without a branch that would be hard to predict.
func (p *plainTable) of(code []byte) *outline {
	entry := &p[code[0]]
	return &entry.outlines[binary.BigEndian.Uint32(code)<<(entry.leadBits&31)>>16]
}

// skipPlain reads on from at for as long as the instructions are remembered, which nine in ten are.
// Whether one is a jump is hard to predict, so each is added to the list, and only a jump stays there.
func (f *finder) skipPlain(m *Map, at, limit int) int {
	code, starts, jumps := m.Code, m.starts, f.jumps
	if len(jumps) > longestListed/2 {
		jumps = jumps[:0] // the list of so long a span is not used
	}
	limit = min(limit, at+longestListed)
	for at >= 4 && at+longestPlain <= len(code) {
		o := *f.plain.of(code[at : at+4])
		end := at + o.length()
		distance := int32(binary.LittleEndian.Uint32(code[end-4 : end]))
		if o == 0 || end > limit || distance == loaderAddend || byte(distance>>24)|byte(^o&mayBeFiller) == 0 {
			break
		}
		if o.length() < 4 {
			distance >>= 24
		}
		starts.set(at)
		jumps = append(jumps, jump{end, distance, o})[:len(jumps)+int(o/direct)]
		at = end
	}
	f.jumps = jumps
	return at
}

// learn remembers an instruction if every one with its first bytes has its length and is as plain.
func (f *finder) learn(in *model.Inst, code []byte) {
	if len(code) < longestPlain || in.Prefixes&^model.ActiveREX != 0 || in.Encoding != model.Legacy {
		return
	}
	mod, reg, rm := in.ModRM>>6, in.ModRM>>3&7, in.ModRM&7
	t := traitsOf(in)
	isPlain, o := t&^common == 0, outlineOf(in)
	switch {
	case t&mayLeave != 0 && IsDirect(in.Flow()):
		isPlain, o = t&odd == 0 && in.Mode != oracle.Mode16 && !f.hasRelocations, o|direct
	case in.SIBAt > 3, mod == 0 && rm == 4: // a later byte decides the length
		return
	case in.Map != 0:
	case in.Opcode >= 0x86 && in.Opcode <= 0x8b:
		isPlain = mod != 3 || reg != rm
	case in.Opcode == 0x8d && (reg == rm || rm == 4):
		isPlain, o = in.Mode != oracle.Mode16 && mod == 1 && code[0] != 0x8d, o|mayBeFiller // without REX it may be a filler of 16-bit code
	case in.Opcode == 0x8d:
		isPlain = in.Mode != oracle.Mode16
	}
	if isPlain {
		*f.plain.of(code) = o
	}
}
