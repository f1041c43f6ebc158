package fuzz

import (
	"math/rand/v2"
	"sync"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/internal/vectors/seeds"
	"github.com/nopdiff/nopdiff/oracle"
)

// A record is the corpus's answers, by their question.
type record struct {
	encodings map[encoded]*corpus.Vector
	styles    map[styled]*corpus.Vector
}

type encoded struct {
	mode oracle.Mode
	code string
}

type styled struct {
	encoder.Style
	layout.Key
}

var recorded = sync.OnceValue(func() record {
	r, vectors := record{map[encoded]*corpus.Vector{}, map[styled]*corpus.Vector{}}, corpus.BuiltIn()
	for i := range vectors {
		if v := &vectors[i]; v.Kind.IsEncoding() {
			r.encodings[encoded{v.Mode, string(v.Bytes)}] = v
		} else if v.Kind == corpus.Style {
			r.styles[styled{encoder.Style(v.Style), replay.Request(v).Key()}] = v
		}
	}
	return r
})

// A seedbed is each target's arguments.
type seedbed map[string][][]any

func (s seedbed) add(target string, args []any) { s[target] = append(s[target], args) }

// allSeeds are the corpus, and the families that it only samples.
var allSeeds = sync.OnceValue(func() seedbed {
	s := seedbed{}
	seeds.Each(corpus.BuiltIn(), s.add)
	random := rand.New(rand.NewPCG(1, 1))
	for _, mode := range []oracle.Mode{oracle.Mode64, oracle.Mode32, oracle.Mode16} {
		s.paddings(mode, random)
		s.runs(mode)
		add := func(code ...byte) { s.add(fuzzcase.DecodersTarget, fuzzcase.DecodersSeed(mode, code)) }
		fillers(mode, add)
		opcodes(mode, add)
		if mode == oracle.Mode64 {
			apx(add)
		}
	}
	s.marks()
	s.arguments()
	return s
})

func (s seedbed) paddings(mode oracle.Mode, random *rand.Rand) {
	for i, style := range fuzzcase.Styles(mode) {
		for _, r := range []layout.Request{
			{Op: layout.Nop, Length: 31 + i},
			{Op: layout.Nop, Length: 60 + i},
			{Op: layout.Nop, Length: 40 << i},
			{Op: layout.Align, Boundary: 16 << i, Pos: 1<<31 + 1},
			{Op: layout.Align, Boundary: 1 << (20 - i), Pos: 0xffff_ffff_8000_0000 - 3},
			{Op: layout.Trap, Boundary: 16 << i, Pos: 1<<47 + 5},
			{Op: layout.Bundle, Boundary: 16, Pos: 1<<32 + 9, Length: 7},
			{Op: layout.Bundle, Boundary: 128 << i, Pos: 1<<63 - 4, Length: 8},
			{Op: layout.BundleEnd, Boundary: 32, Pos: 30, Length: 7},
			{Op: layout.JCC, Pos: 26, Length: 6},
		} {
			r.Mode = mode
			s.add(fuzzcase.Seed(gen.Fit(r), style))
		}
		data := make([]byte, 60)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		s.add(fuzzcase.ProgramTarget, fuzzcase.ProgramSeed(mode, style, data))
		for range 24 {
			s.add(fuzzcase.Seed(gen.RandomLayout(random, mode), style))
		}
	}
}

// runs adds NOPs and then each byte that might be taken for one more, and the hard cases of IsNop.
func (s seedbed) runs(mode oracle.Mode) {
	for b := range 256 {
		if mode == oracle.Mode64 || b>>4 == 4 || b>>4 == 9 {
			s.add(fuzzcase.IsNopTarget, fuzzcase.IsNopSeed(mode, []byte{0x66, 0x90, 0x90, byte(b), 0x90}))
		}
	}
	for i, code := range gen.HardIsNop(mode) {
		if i%8 == 0 {
			s.add(fuzzcase.IsNopTarget, fuzzcase.IsNopSeed(mode, []byte(code)))
		}
	}
}

// fillers adds each way to load each register with itself, and its near misses:
// a scale, a displacement, a REX bit too few or too many, and another width.
func fillers(mode oracle.Mode, add func(...byte)) {
	prefixes := [][]byte{nil, {0x66}, {0x67}, {0x66, 0x67}}
	if mode == oracle.Mode64 {
		prefixes = [][]byte{nil, {0x40}, {0x45}, {0x66, 0x47}, {0x67, 0x48}, {0x48}, {0x49}, {0x4a}, {0x4c}, {0x4d}, {0x4e}, {0x4f}}
	}
	add(0x8d, 0xc0)
	for _, prefix := range prefixes {
		for r := range byte(8) {
			with := func(body ...byte) { add(append(append(prefix[:len(prefix):len(prefix)], body...), 0, 0, 0, 0)...) }
			for opcode := byte(0x86); opcode <= 0x8b; opcode++ {
				with(opcode, 0xc0|r<<3|r)
			}
			with(0x88+r%4, 0xc0|r<<3|(r+1)%8)
			with(0x8d, r<<3|r)
			with(0x8d, r<<3|4, 0x20|r)                                  // as the base
			with(0x8d, 0x44|r<<3, 0xe0|r)                               // with a scale and no index
			with(0x8d, r<<3|4, r<<3|5)                                  // as the index
			with(0x8d, r<<3|4, (1+r%3)<<6|r<<3|5)                       // scaled
			with(0x8d, 0x44|r<<3, r<<3|r)                               // as both
			with(0x8d, 0x80|r<<3|r, 0, 0, 1)                            // plus 65,536
			with(0x8d, 0x40|r<<3|"\x00\x01\x02\x07\x03\x06\x04\x05"[r]) // in 16-bit addresses
		}
	}
}

// opcodes adds every opcode of the legacy maps, those of the vector maps that differ in form, and the hints.
func opcodes(mode oracle.Mode, add func(...byte)) {
	with := func(head ...byte) { add(append(head, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8d)...) }
	for op := range 256 {
		with(byte(op), 0x05)
		if mode == oracle.Mode64 {
			with(0x0f, byte(op), 0xc1)
			with(0xc5, 0xf9, byte(op), 0xc1)
		}
	}
	for reg := range byte(8) {
		for _, op := range []byte{0x00, 0x8f, 0xc4, 0xf6, 0xf7, 0xff} {
			with(op, reg<<3)
			with(op, 0xc0|reg<<3)
		}
		for _, hint := range []string{"\x0f\x0d", "\x0f\x18", "\x0f\x1a", "\x66\x0f\x1b", "\xf3\x0f\x1a", "\xf3\x0f\x1b", "\xf0\x66\x0f\x1b"} {
			for _, modrm := range []byte{reg << 3, reg<<3 | 5, 0xc0 | reg} {
				with(append([]byte(hint), modrm)...)
			}
		}
	}
	for _, prefix := range []string{"", "\x66", "\x67", "\xf2", "\xf3", "\xf3\x48", "\x66\x48"} {
		for _, head := range []string{
			"\xe9", "\xe8", "\xeb", "\x0f\x84", "\xa1", "\xbb", "\x41\xbb", "\x41\x90", "\xf7\xc0", "\x0f\x78\xc0", "\x0f\x20", "\x0f\x38\x00", "\x0f\x3a\x0f",
			"\x0f\x0d\x08", "\x0f\x0d\xc0", "\x0f\x18\x00", "\x0f\x18\x28", "\x0f\x18\xc0", "\x0f\x19\x00", "\x0f\x1a\x00", "\x0f\x1a\xc0", "\x0f\x1b\x00", "\x0f\x1b\xc0",
			"\x0f\xff\xc0", "\x0f\x1c\x00", "\x0f\x1c\x08", "\x0f\x1c\xc0", "\x0f\x1e\x08", "\x0f\x1e\xc0", "\x0f\x1e\xc8", "\x0f\x1e\xf8", "\x0f\x1e\xfa", "\x0f\x1e\xfb",
		} {
			with([]byte(prefix + head)...)
		}
	}
	for _, head := range []string{
		"\xc5\xf8\x77", "\xc5\xf8\x85", "\xc4\xe0\x78\x74", "\xc4\xe0\x78\x75", "\xc4\xe1\x78\x10", "\xc4\xe2\x79\x00", "\xc4\xe3\x79\x0f", "\xc5\xc0\x58",
		"\x62\xf1\x7c\x48\x10", "\x62\xf1\x7d\x48\x70", "\x62\xf2\x7d\x48\x00", "\x62\xf3\x7d\x48\x0f", "\x62\xf5\x7c\x48\x58", "\x62\xf6\x7d\x48\x2c",
		"\x8f\xe8\x78\xc0", "\x8f\xe9\x78\x80", "\x8f\xea\x78\x10",
	} {
		with([]byte(head)...)
		for end := range head {
			add([]byte(head[:end+1])...)
		}
	}
}

// marks adds bodies in which marks, and parts of marks, touch and overlap.
func (s seedbed) marks() {
	parts := append([]string{
		"", layout.MarkUD2, layout.MarkNop, layout.MarkStore, layout.MarkMove, msvcStart[:8], layout.MarkMove + layout.MarkStore + layout.MarkNop,
	}, iacaMarks...)
	for i, first := range parts {
		for j, second := range parts {
			s.add(fuzzcase.IACATarget, []any{uint8(i), uint8(j), []byte{1, 2, 3, 4}, []byte(first + second)})
		}
	}
}

func (s seedbed) arguments() {
	names := []string{"", "V8", "Lea", "single", "llvm", "ud2", "PLAIN", "msvc"}
	for i, size := range []int{-16, -1, 0, 1, 2, 3, 16, 24} {
		for j, length := range []int{-1, 0, 1, 2, 3, 16, 17, 31, 32} {
			s.add(fuzzcase.ArgumentsTarget, fuzzcase.ArgumentsSeed([]oracle.Mode{64, 32, 16, 0, 48}[(i+j)%5], names[i], size, length))
		}
	}
}
