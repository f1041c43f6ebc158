package fuzz

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

func FuzzNop(f *testing.F) {
	h := start(f, fuzzcase.NopTarget)
	f.Fuzz(func(t *testing.T, mode, style uint8, length uint32) {
		must(t, h.padding(fuzzcase.Nop(mode, style, length)))
	})
}

func FuzzAlign(f *testing.F) {
	h := start(f, fuzzcase.AlignTarget)
	f.Fuzz(func(t *testing.T, mode, style uint8, trap bool, power uint8, pos []byte) {
		must(t, h.padding(fuzzcase.Align(mode, style, trap, power, pos)))
	})
}

func FuzzBundle(f *testing.F) {
	h := start(f, fuzzcase.BundleTarget)
	f.Fuzz(func(t *testing.T, mode, style, op, size, length uint8, pos []byte) {
		must(t, h.padding(fuzzcase.Bundle(mode, style, op, size, length, pos)))
	})
}

func FuzzIsNop(f *testing.F) {
	h := start(f, fuzzcase.IsNopTarget)
	f.Fuzz(func(t *testing.T, mode uint8, code []byte) {
		must(t, h.predicate(fuzzcase.IsNop(mode, code)))
	})
}

func FuzzIACA(f *testing.F) {
	h := start(f, fuzzcase.IACATarget)
	f.Fuzz(func(t *testing.T, mode, form uint8, tag, body []byte) {
		must(t, h.marks(mode, form, tag, body))
	})
}

// FuzzDecoders compares all the oracles, and IsNop as one more.
func FuzzDecoders(f *testing.F) {
	h := start(f, fuzzcase.DecodersTarget)
	f.Fuzz(func(t *testing.T, code []byte, mode uint8) {
		must(t, h.predicate(fuzzcase.Decoders(code, mode)))
	})
}

func FuzzProgram(f *testing.F) {
	h := start(f, fuzzcase.ProgramTarget)
	f.Fuzz(func(t *testing.T, mode, style uint8, data []byte) {
		must(t, h.program(fuzzcase.NewProgram(mode, style, data)))
	})
}

// started holds the harness of each running target. OSS-Fuzz's go-118-fuzz-build calls a
// Fuzz function for every input and runs no Cleanup, so there a harness lasts for the process.
var started = map[string]*harness{}

// A registrar is what start needs of a testing.F.
type registrar interface {
	Add(args ...any)
	Cleanup(func())
}

func start(f registrar, target string) *harness {
	if h := started[target]; h != nil {
		return h
	}
	for _, args := range seeds()[target] {
		f.Add(args...)
	}
	h := newHarness()
	if target == fuzzcase.IsNopTarget {
		h.jury = newJury(arbiters(h.oracles))
	}
	started[target] = h
	f.Cleanup(func() { delete(started, target) })
	return h
}

// perInput is a testing.F as go-118-fuzz-build has it.
type perInput struct{ added *int }

func (f perInput) Add(...any)   { *f.added++ }
func (perInput) Cleanup(func()) {}

func TestACallForEachInputBuildsNothingAgain(t *testing.T) {
	defer clear(started)
	f := perInput{new(int)}
	first, added := start(f, fuzzcase.NopTarget), *f.added
	if allocations := testing.AllocsPerRun(10, func() {
		if start(f, fuzzcase.NopTarget) != first {
			t.Error("the harness is new")
		}
	}); allocations > 0 || *f.added != added {
		t.Errorf("a later call allocates %v times, and the seeds went from %d to %d", allocations, added, *f.added)
	}
}

func must(t *testing.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// arbiters leaves out the decoders, whose faults on odd bytes are FuzzDecoders' to find.
func arbiters(all []oracle.Oracle) (kept []oracle.Oracle) {
	for _, o := range all {
		if o.Info().Role != oracle.Decoder {
			kept = append(kept, o)
		}
	}
	return kept
}

// seeds gives each target's arguments, for every mode and style.
func seeds() map[string][][]any {
	all := map[string][][]any{}
	add := func(target string, args []any) { all[target] = append(all[target], args) }
	random := rand.New(rand.NewPCG(1, 1))
	for index, mode := range []oracle.Mode{oracle.Mode64, oracle.Mode32, oracle.Mode16} {
		for i, style := range fuzzcase.Styles(mode) {
			for _, r := range []layout.Request{
				{Op: layout.Nop},
				{Op: layout.Nop, Length: 3 + i},
				{Op: layout.Nop, Length: 31},
				{Op: layout.Nop, Length: 255 << i},
				{Op: layout.Align, Boundary: 16, Pos: 3},
				{Op: layout.Align, Boundary: 16 << i, Pos: 1<<31 + 1},
				{Op: layout.Trap, Boundary: 32, Pos: 1<<47 - 5},
				{Op: layout.Bundle, Boundary: 32, Pos: 30, Length: 7},
				{Op: layout.Bundle, Boundary: 16, Pos: 1<<32 + 9, Length: 7},
				{Op: layout.BundleEnd, Boundary: 32, Pos: 30, Length: 7},
				{Op: layout.Align, Boundary: 1 << (20 - i%8), Pos: 0xffff_ffff_8000_0000 - 3},
				{Op: layout.Bundle, Boundary: 128 << (i % 14), Pos: 1<<63 - 4, Length: 8},
				{Op: layout.JCC, Pos: 26, Length: 6},
			} {
				r.Mode = mode
				add(fuzzcase.Seed(gen.Fit(r), style))
			}
			data := make([]byte, 160)
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			add(fuzzcase.ProgramTarget, fuzzcase.ProgramSeed(mode, style, data))
		}
		for i, code := range gen.HardIsNop(mode) {
			if i%8 == 0 {
				add(fuzzcase.IsNopTarget, fuzzcase.IsNopSeed(mode, []byte(code)))
				add(fuzzcase.DecodersTarget, fuzzcase.DecodersSeed(mode, []byte(code)))
			}
		}
		for form := range uint8(3) {
			add(fuzzcase.IACATarget, []any{uint8(index), form, []byte{1, 2, 3, 4}, []byte("\x0f\x0b\xbb\x6f\x00\x00\x00\x64\x67")})
		}
	}
	return all
}
