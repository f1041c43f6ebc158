package link

import (
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

var modes = []oracle.Mode{oracle.Mode64, oracle.Mode32}

func TestSamplesAreWholeInstructions(t *testing.T) {
	for _, mode := range modes {
		for _, s := range Samples(mode) {
			if inst := model.Decode(s.Code, mode); int(inst.Length) != len(s.Code) {
				t.Errorf("% X from %s has %d bytes in %d-bit mode", s.Code, s.EmittedBy, inst.Length, mode)
			}
		}
	}
}

func TestSamplesHaveThePrefixPadding(t *testing.T) {
	for _, want := range []string{"\x66\x66\x48\xe8\x00\x00\x00\x00", "\x67\xe8\x00\x00\x00\x00", "\x66\x66\x66\x64\x48\x8b\x04\x25\x00\x00\x00\x00"} {
		if !slices.ContainsFunc(Samples(oracle.Mode64), func(s Sample) bool { return string(s.Code) == want }) {
			t.Errorf("% X is missing", want)
		}
	}
}
