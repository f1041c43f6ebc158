package feature

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/oracle"
)

func checkInput(t *testing.T, input oracle.Input, mode oracle.Mode) {
	t.Helper()
	if p, _, whole := split(input.Code(), mode); whole {
		// Where CPUs differ on the size of a jump, the parts may join to the longer one.
		if joined := p.join(); !bytes.HasPrefix(joined.Code(), input.Code()) {
			t.Fatalf("%d-bit % x is put together as % x", mode, input.Code(), joined.Code())
		}
	}
	for i, step := range Steps {
		for _, trial := range step(nil, &input, mode) {
			if trial.Input != oracle.NewInput(trial.Input.Code()) {
				t.Fatalf("%d-bit % x: step %d leaves bytes past the end of %v", mode, input.Code(), i, trial.Input)
			}
		}
	}
	if Name(&input, mode, false) == "" || Name(&input, mode, true) == "" {
		t.Fatalf("%d-bit % x has no name", mode, input.Code())
	}
}

func TestAnyInputComesApartAndHasAName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, mode := range []oracle.Mode{16, 32, 64} {
		for _, input := range new(gen.Mutator).Append(nil, 5000, random, mode, nil) {
			checkInput(t, input, mode)
		}
	}
}

func FuzzSteps(f *testing.F) {
	f.Add(uint8(2), []byte("\xf0\xd5\xf0\x1f\x00"))
	f.Add(uint8(2), []byte("\xf0\x40\x66\xe9\x00\x00"))
	f.Fuzz(func(t *testing.T, mode uint8, code []byte) {
		if len(code) > 0 {
			checkInput(t, oracle.NewInput(code), oracle.Mode16<<(mode%3))
		}
	})
}
