package fuzz

import (
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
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

// FuzzDecoders compares all the oracles, the model among them, and IsNop as one more.
func FuzzDecoders(f *testing.F) {
	h := start(f, fuzzcase.DecodersTarget)
	f.Fuzz(func(t *testing.T, code []byte, mode uint8) {
		must(t, h.decoders(fuzzcase.Decoders(code, mode)))
	})
}

func FuzzProgram(f *testing.F) {
	h := start(f, fuzzcase.ProgramTarget)
	f.Fuzz(func(t *testing.T, mode, style uint8, data []byte) {
		must(t, h.program(fuzzcase.NewProgram(mode, style, data)))
	})
}

func FuzzLayout(f *testing.F) {
	h := start(f, fuzzcase.LayoutTarget)
	f.Fuzz(func(t *testing.T, data []byte, mode, style uint8) {
		must(t, h.layout(fuzzcase.Layout(data, mode, style)))
	})
}

func FuzzArguments(f *testing.F) {
	start(f, fuzzcase.ArgumentsTarget)
	f.Fuzz(func(t *testing.T, mode uint8, name []byte, size, length uint8) {
		must(t, arguments(encoder.Mode(mode), string(name), int(int8(size)), int(int8(length))))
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
	for _, args := range allSeeds()[target] {
		f.Add(args...)
	}
	oracles := openOracles()
	if target == fuzzcase.IsNopTarget {
		oracles = arbiters(oracles)
	}
	h := newHarness(oracles)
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
